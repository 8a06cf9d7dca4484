#include "postgres/schema.h"

#include "base/embed.h"
#include "journal/format.h"

#include <inttypes.h>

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
                     hf_sql_int(HF_SCHEMA_VERSION), hf_sql_int(HF_FORMAT_VERSION));
}

/* Version 1 kept a batch's records in one row, which reads as it is. Its nodes would take the
 * pieces of version 2 for damage, so one that comes back must find that it cannot join. */
static bool upgrade(hf_sql *sql, hf_err *err)
{
    if (!hf_sql_script(sql, "lock table holdfast.nodes in exclusive mode", err))
        return false;
    g_autoptr(hf_rows) live =
        hf_sql_query(sql, err, "select from holdfast.nodes where expires > clock_timestamp()");
    if (!live)
        return false;
    if (hf_rows_count(live) > 0)
        return hf_fail(err, HF_E_IN_USE,
                       "its schema has version 1, and nodes of an older Holdfast are using it; "
                       "stop them all, and this one will upgrade it");
    return hf_sql_script(
        sql,
        "delete from holdfast.nodes; alter table holdfast.nodes add schema bigint not null;"
        "alter table holdfast.batches alter marker set storage plain,"
        " alter records set storage plain; update holdfast.version set schema = 2",
        err);
}

static bool check_version(hf_sql *sql, bool may_upgrade, hf_err *err)
{
    g_autoptr(hf_rows) rows = hf_sql_query(sql, err, "select schema, format from holdfast.version");
    if (!rows)
        return false;
    if (hf_rows_count(rows) != 1)
        return hf_fail(err, HF_E_DAMAGED, "the table holdfast.version must have one row");
    int64_t version = hf_rows_int(rows, 0, 0);
    if (version < 1 || version > HF_SCHEMA_VERSION)
        return hf_fail(err, HF_E_CONFLICT,
                       "its schema has version %" PRId64
                       ", and this Holdfast knows 1 to %d; use a newer Holdfast",
                       version, HF_SCHEMA_VERSION);
    return hf_check_format_version((uint64_t)hf_rows_int(rows, 0, 1), err) &&
           (version == HF_SCHEMA_VERSION || !may_upgrade || upgrade(sql, err));
}

bool hf_schema_ensure(hf_sql *sql, hf_schema_leave leave, hf_err *err)
{
    return hf_sql_script(sql, "begin; select pg_advisory_xact_lock(hashtext('holdfast'))", err) &&
           create_if_missing(sql, leave == HF_MAY_CREATE, err) &&
           check_version(sql, leave != HF_MAY_READ, err) && hf_sql_script(sql, "commit", err);
}
