#include "postgres/sql.h"

#include <inttypes.h>
#include <poll.h>

enum {
    BYTEA = 17, /* PostgreSQL's numbers for these types. */
    BIGINT = 20,
    TEXT = 25,
    BINARY = 1,

    MAX_VALUES = 8,
    MAX_PREPARED = 1024,
    LEAST_SERVER_VERSION = 130000,
    SILENCE_MS = 60000, /* A server that takes or sends nothing for this long is given up. */
    GLANCE_MS = 100,
};

/* Every statement reaches its rows by key, in tables too young to have statistics. */
#define SESSION_SETTINGS                                                                      \
    "set plan_cache_mode = force_generic_plan; set enable_seqscan = off; set jit = off;"      \
    "set default_transaction_isolation = 'read committed'; set statement_timeout = '60s';"    \
    "set client_min_messages = warning; select set_config('synchronous_commit', 'on', false)" \
    " where current_setting('synchronous_commit') <> 'remote_apply'"

struct hf_sql {
    hf_sql_conf conf;
    PGconn *connection;
    GHashTable *prepared; /* Statements, to their names. */
    hf_rows *early;       /* A result that hf_sql_is_answered has had to take. */
    bool failed;
    hf_err failure;
    bool warned;
};

bool hf_sql_check_url(const char *url, hf_err *err)
{
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    /* libpq takes part of a password with a bare @ or / for a host, which its errors name. */
    bool is_torn = g_regex_match_simple("^postgres(ql)?://[^/@]*[/@][^?]*@", url, 0, 0);
    bool valid = options && *url && !is_torn;
    PQconninfoFree(options);
    return valid || hf_fail(err, HF_E_INVALID,
                            "it is not a URL such as postgresql://user@host:5432/database; "
                            "percent-encode any special character");
}

static bool fail_with(hf_sql *sql, hf_code code, const char *message, hf_err *err)
{
    sql->failed = true;
    hf_err_set(&sql->failure, code, "%.*s", (int)strcspn(message, "\n"), message);
    *err = sql->failure;
    return false;
}

static bool fail_as_connection(hf_sql *sql, hf_err *err)
{
    return fail_with(sql, HF_E_UNAVAILABLE, PQerrorMessage(sql->connection), err);
}

static bool await_socket(hf_sql *sql, short events, hf_err *err)
{
    struct pollfd socket = {PQsocket(sql->connection), events, 0};
    for (int waited_ms = 0; poll(&socket, 1, GLANCE_MS) <= 0; waited_ms += GLANCE_MS) {
        if (waited_ms >= SILENCE_MS || hf_monotonic_us(sql->conf.runtime) >= *sql->conf.until_us)
            return fail_with(sql, HF_E_UNAVAILABLE, "PostgreSQL did not answer in time", err);
    }
    return PQconsumeInput(sql->connection) || fail_as_connection(sql, err);
}

/* queued is libpq's answer to a request, which it may have kept a part of. */
static bool send_all(hf_sql *sql, bool queued, hf_err *err)
{
    for (int unsent; (unsent = queued ? PQflush(sql->connection) : -1) != 0;) {
        if (unsent < 0)
            return fail_as_connection(sql, err);
        if (!await_socket(sql, POLLIN | POLLOUT, err))
            return false;
    }
    return true;
}

static bool await_result(hf_sql *sql, hf_err *err)
{
    while (PQisBusy(sql->connection)) {
        if (!await_socket(sql, POLLIN, err))
            return false;
    }
    return true;
}

static bool check_result(hf_sql *sql, const PGresult *result, hf_err *err)
{
    if (PQresultStatus(result) != PGRES_FATAL_ERROR)
        return true;
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    bool corrupt = g_strcmp0(state, "XX001") == 0 || g_strcmp0(state, "XX002") == 0;
    message = message ? message : PQresultErrorMessage(result);
    return corrupt ? hf_fail(err, HF_E_IO, "%s", message) /* Other rows can still be read. */
                   : fail_with(sql, HF_E_UNAVAILABLE, message, err);
}

/* Reads on until the server is ready again, since only then has it committed. */
hf_rows *hf_sql_finish(hf_sql *sql, hf_err *err)
{
    if (sql->failure.code != HF_OK) {
        *err = sql->failure;
        return NULL;
    }
    if (!send_all(sql, true, err))
        return NULL;
    g_autoptr(hf_rows) last = NULL;
    while (sql->early || await_result(sql, err)) {
        PGresult *next = sql->early ? g_steal_pointer(&sql->early) : PQgetResult(sql->connection);
        if (!next && PQresultStatus(last) == PGRES_FATAL_ERROR) {
            sql->warned = false; /* It was about the corrupt data. */
            return NULL;
        }
        if (!next && sql->warned) {
            fail_with(sql, HF_E_UNAVAILABLE,
                      "PostgreSQL gave a warning, so a commit may not have reached its standby",
                      err);
            return NULL;
        }
        if (!next)
            return g_steal_pointer(&last);
        PQclear(last);
        last = next;
        if (!check_result(sql, last, err) && sql->failed)
            return NULL;
    }
    return NULL;
}

/* libpq reads no further until a result has been taken. */
bool hf_sql_is_answered(hf_sql *sql)
{
    if (!PQconsumeInput(sql->connection)) {
        fail_as_connection(sql, &(hf_err){0});
        return true;
    }
    if (!PQisBusy(sql->connection))
        sql->early = PQgetResult(sql->connection);
    return !PQisBusy(sql->connection) && PQtransactionStatus(sql->connection) == PQTRANS_IDLE;
}

static bool complete(hf_sql *sql, bool queued, hf_err *err)
{
    return send_all(sql, queued, err) && hf_rows_discard(hf_sql_finish(sql, err));
}

/* A commit whose wait for the synchronous standby is cancelled succeeds, with a warning that has no
 * code of its own. Our statements cause no other. */
static void on_notice(void *context, const PGresult *notice)
{
    const char *severity = PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED);
    ((hf_sql *)context)->warned |= g_strcmp0(severity, "WARNING") == 0;
}

static bool check_server(hf_sql *sql, hf_err *err)
{
    if (PQserverVersion(sql->connection) < LEAST_SERVER_VERSION)
        return hf_fail(err, HF_E_UNAVAILABLE, "PostgreSQL must be version 13 or newer");
    g_autoptr(hf_rows) rows = hf_sql_query(sql, err, "select current_setting('fsync')::boolean");
    return rows && (hf_rows_int(rows, 0, 0) || hf_fail(err, HF_E_UNAVAILABLE, HF_SQL_NO_FSYNC));
}

hf_sql *hf_sql_connect(const hf_sql_conf *conf, hf_err *err)
{
    g_autofree char *name = g_strdup_printf(HF_SQL_NAME_PREFIX "%" PRId64, conf->node);
    /* The URL overrides what comes before it, and not what follows. */
    const char *keys[] = {
        "connect_timeout", "target_session_attrs", "tcp_user_timeout", "keepalives_idle",
        "dbname",          "application_name",     "client_encoding",  NULL};
    const char *values[] = {"2", "read-write", "10000", "5", conf->url, name, "UTF8", NULL};
    g_autoptr(hf_sql) sql = g_new(hf_sql, 1);
    *sql = (hf_sql){.conf = *conf,
                    .connection = PQconnectdbParams(keys, values, true),
                    .prepared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    if (PQstatus(sql->connection) != CONNECTION_OK || PQsetnonblocking(sql->connection, true)) {
        fail_as_connection(sql, err);
        return NULL;
    }
    PQsetNoticeReceiver(sql->connection, on_notice, sql);
    return check_server(sql, err) && hf_sql_script(sql, SESSION_SETTINGS, err)
               ? g_steal_pointer(&sql)
               : NULL;
}

void hf_sql_close(hf_sql *sql)
{
    if (!sql)
        return;
    PQclear(sql->early);
    PQfinish(sql->connection);
    g_hash_table_unref(sql->prepared);
    g_free(sql);
}

int64_t hf_sql_node(const hf_sql *sql)
{
    return sql->conf.node;
}

bool hf_sql_has_failed(const hf_sql *sql)
{
    return sql->failed;
}

const hf_err *hf_sql_failure(const hf_sql *sql)
{
    return &sql->failure;
}

/* A server that stops says so first, which takes one read, and hangs up, which takes another. */
bool hf_sql_is_usable(hf_sql *sql)
{
    struct pollfd socket = {PQsocket(sql->connection), POLLIN, 0};
    while (!sql->failed && poll(&socket, 1, 0) > 0)
        sql->failed = !PQconsumeInput(sql->connection);
    return !sql->failed;
}

static bool take_notifications(hf_sql *sql)
{
    bool any = false;
    for (PGnotify *taken; (taken = PQnotifies(sql->connection)); any = true)
        PQfreemem(taken);
    return any;
}

void hf_sql_await_notification(hf_sql *sql, int wake, int timeout_ms)
{
    struct pollfd sources[] = {{PQsocket(sql->connection), POLLIN, 0}, {wake, POLLIN, 0}};
    if (!take_notifications(sql) && poll(sources, G_N_ELEMENTS(sources), timeout_ms) > 0 &&
        hf_sql_is_usable(sql))
        take_notifications(sql);
}

hf_sql_value hf_sql_int(int64_t number)
{
    return (hf_sql_value){.type = BIGINT, .number = GINT64_TO_BE(number)};
}

hf_sql_value hf_sql_offset(uint64_t offset)
{
    return hf_sql_int((int64_t)offset);
}

hf_sql_value hf_sql_text(const char *text)
{
    return (hf_sql_value){.type = TEXT, .bytes = hf_text(text)};
}

hf_sql_value hf_sql_bytes(hf_bytes bytes)
{
    return (hf_sql_value){.type = BYTEA, .bytes = bytes};
}

bool hf_sql_script(hf_sql *sql, const char *statements, hf_err *err)
{
    return complete(sql, PQsendQuery(sql->connection, statements), err);
}

/* Statements name their segments, so old ones pile up. */
static const char *prepare(hf_sql *sql, const char *statement, int count, const Oid *types,
                           hf_err *err)
{
    const char *known = g_hash_table_lookup(sql->prepared, statement);
    if (known)
        return known;
    if (g_hash_table_size(sql->prepared) >= MAX_PREPARED) {
        if (!hf_sql_script(sql, "deallocate all", err))
            return NULL;
        g_hash_table_remove_all(sql->prepared);
    }
    g_autofree char *name = g_strdup_printf("s%u", g_hash_table_size(sql->prepared));
    if (!complete(sql, PQsendPrepare(sql->connection, name, statement, count, types), err))
        return NULL;
    g_hash_table_insert(sql->prepared, g_strdup(statement), name);
    return g_steal_pointer(&name);
}

/* Values, as libpq takes them. */
typedef struct {
    int count;
    Oid types[MAX_VALUES];
    const char *data[MAX_VALUES];
    int sizes[MAX_VALUES], formats[MAX_VALUES];
} parameters;

static parameters parameters_of(const hf_sql_value *values)
{
    parameters made = {0};
    for (const hf_sql_value *value = values; value->type; value++, made.count++) {
        HF_ASSERT(made.count < MAX_VALUES);
        bool is_number = value->type == BIGINT;
        made.types[made.count] = value->type;
        made.data[made.count] = is_number ? (const char *)&value->number : value->bytes.data;
        made.sizes[made.count] = (int)(is_number ? sizeof value->number : value->bytes.size);
        made.formats[made.count] = BINARY;
    }
    return made;
}

static bool enqueue(hf_sql *sql, const char *name, const parameters *given)
{
    return PQsendQueryPrepared(sql->connection, name, given->count, given->data, given->sizes,
                               given->formats, BINARY);
}

bool hf_sql_start(hf_sql *sql, const char *statement, const hf_sql_value *values, hf_err *err)
{
    parameters given = parameters_of(values);
    const char *name = prepare(sql, statement, given.count, given.types, err);
    return name && send_all(sql, enqueue(sql, name, &given), err);
}

bool hf_sql_is_prepared(const hf_sql *sql, const char *statement)
{
    return g_hash_table_contains(sql->prepared, statement);
}

int hf_sql_start_at_once(hf_sql *sql, const char *statement, const hf_sql_value *values)
{
    parameters given = parameters_of(values);
    const char *name = g_hash_table_lookup(sql->prepared, statement);
    int unsent = enqueue(sql, name, &given) ? PQflush(sql->connection) : -1;
    if (unsent < 0)
        fail_as_connection(sql, &(hf_err){0});
    return unsent == 0 ? PQsocket(sql->connection) : -1;
}

hf_rows *hf_sql_run(hf_sql *sql, const char *statement, const hf_sql_value *values, hf_err *err)
{
    return hf_sql_start(sql, statement, values, err) ? hf_sql_finish(sql, err) : NULL;
}

bool hf_rows_discard(hf_rows *rows)
{
    bool succeeded = rows != NULL;
    PQclear(rows);
    return succeeded;
}

int hf_rows_count(const hf_rows *rows)
{
    return PQntuples(rows);
}

hf_bytes hf_rows_bytes(const hf_rows *rows, int row, int column)
{
    return (hf_bytes){PQgetvalue(rows, row, column), (size_t)PQgetlength(rows, row, column)};
}

uint64_t hf_rows_offset(const hf_rows *rows, int row, int column)
{
    hf_bytes bytes = hf_rows_bytes(rows, row, column);
    uint64_t number = 0;
    for (size_t i = 0; i < bytes.size; i++)
        number = number << CHAR_BIT | (uint8_t)bytes.data[i];
    return number;
}

int64_t hf_rows_int(const hf_rows *rows, int row, int column)
{
    return (int64_t)hf_rows_offset(rows, row, column);
}
