#include "postgres/schema.h"

#include "base/embed.h"
#include "journal/format.h"

#include <inttypes.h>

enum { SCHEMA_VERSION = 1 };

extern const char hf_schema_text[];
HF_EMBED(hf_schema_text, "postgres/schema.sql");

static bool create_if_missing(hf_sql *sql, bool may_create, hf_err *err)
{
    g_autoptr(hf_rows) found = hf_sql_query(
        sql, err,
        "select from pg_catalog.pg_tables where schemaname = 'holdfast' and tablename = 'version'");
    if (!found || hf_rows_count(found) > 0)
        return found != NULL;
    if (!may_create)
        return hf_fail(err, HF_E_DAMAGED, "it has no tables of Holdfast; is it the right one?");
    return hf_sql_script(sql, hf_schema_text, err) &&
           hf_sql_do(sql, err, "insert into holdfast.version values ($1, $2)",
                     hf_sql_int(SCHEMA_VERSION), hf_sql_int(HF_FORMAT_VERSION));
}

static bool check_version(hf_sql *sql, hf_err *err)
{
    g_autoptr(hf_rows) rows = hf_sql_query(sql, err, "select schema, format from holdfast.version");
    if (!rows)
        return false;
    if (hf_rows_count(rows) != 1)
        return hf_fail(err, HF_E_DAMAGED, "the table holdfast.version must have one row");
    int64_t version = hf_rows_int(rows, 0, 0);
    if (version != SCHEMA_VERSION)
        return hf_fail(err, HF_E_CONFLICT,
                       "its schema has version %" PRId64
                       ", and this Holdfast knows only %d; use a newer Holdfast",
                       version, SCHEMA_VERSION);
    return hf_check_format_version((uint64_t)hf_rows_int(rows, 0, 1), err);
}

bool hf_schema_ensure(hf_sql *sql, bool may_create, hf_err *err)
{
    return hf_sql_script(sql, "begin; select pg_advisory_xact_lock(hashtext('holdfast'))", err) &&
           create_if_missing(sql, may_create, err) && check_version(sql, err) &&
           hf_sql_script(sql, "commit", err);
}
