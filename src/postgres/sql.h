/* sql.h: one connection to PostgreSQL, whose commits are durable and whose calls end in time.
 * Calls block, on one thread at a time.
 *
 * They fail with HF_E_IO if PostgreSQL reports corrupt data, and otherwise with HF_E_UNAVAILABLE.
 * What a failed statement did may or may not have been committed. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/runtime.h"

#include <libpq-fe.h>

typedef struct hf_sql hf_sql;

typedef struct {
    hf_runtime *runtime;
    const char *url;
    int64_t node; /* Whose connection it is; 0 for none's. */
    /* Calls are given up at that time, by hf_monotonic_us. Borrowed. */
    const _Atomic int64_t *until_us;
} hf_sql_conf;

/* A connection's application_name is this and its node. */
#define HF_SQL_NAME_PREFIX "holdfast "

#define HF_SQL_NO_FSYNC \
    "PostgreSQL runs with fsync=off, so it could lose confirmed messages; turn fsync on"

/* The error does not repeat url, which may hold a password. */
bool hf_sql_check_url(const char *url, hf_err *err);

hf_sql *hf_sql_connect(const hf_sql_conf *conf, hf_err *err);
/* Accepts NULL. */
void hf_sql_close(hf_sql *sql);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_sql, hf_sql_close)

int64_t hf_sql_node(const hf_sql *sql);
/* Then close it. Corrupt data does not count. */
bool hf_sql_has_failed(const hf_sql *sql);
/* How a call has failed, if one has. */
const hf_err *hf_sql_failure(const hf_sql *sql);
/* Does not block. False after that, or once the server has hung up. */
bool hf_sql_is_usable(hf_sql *sql);
/* Returns once there is a notification, or something to read from wake, or time is up. */
void hf_sql_await_notification(hf_sql *sql, int wake, int timeout_ms);

typedef struct {
    Oid type;
    int64_t number;
    hf_bytes bytes;
} hf_sql_value;

hf_sql_value hf_sql_int(int64_t number);
hf_sql_value hf_sql_offset(uint64_t offset);
hf_sql_value hf_sql_text(const char *text);
hf_sql_value hf_sql_bytes(hf_bytes bytes);

typedef PGresult hf_rows;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_rows, PQclear)

/* One statement, which stays prepared, and then the values of $1 and so on. The first gives its
 * rows, and the second only whether it succeeded. */
#define hf_sql_query(sql, err, statement, ...) \
    hf_sql_run(sql, statement, HF_SQL_VALUES(__VA_ARGS__), err)
#define hf_sql_do(...) hf_rows_discard(hf_sql_query(__VA_ARGS__))

#define HF_SQL_VALUES(...) ((const hf_sql_value[]){__VA_ARGS__ __VA_OPT__(, ){0}})

/* values ends with a zeroed one. */
hf_rows *hf_sql_run(hf_sql *sql, const char *statement, const hf_sql_value *values, hf_err *err);
/* The same in two steps, for a caller that has other work while the server does its own. */
bool hf_sql_start(hf_sql *sql, const char *statement, const hf_sql_value *values, hf_err *err);
hf_rows *hf_sql_finish(hf_sql *sql, hf_err *err);
/* These three do not block. The second starts a statement that is prepared, and leaves any failure
 * to hf_sql_finish. It gives the socket if all has been sent, and otherwise -1. After that, the
 * third may be asked once whether hf_sql_finish would return at once. */
bool hf_sql_is_prepared(const hf_sql *sql, const char *statement);
int hf_sql_start_at_once(hf_sql *sql, const char *statement, const hf_sql_value *values);
bool hf_sql_is_answered(hf_sql *sql);
bool hf_rows_discard(hf_rows *rows);
/* Several statements with no values. */
bool hf_sql_script(hf_sql *sql, const char *statements, hf_err *err);

int hf_rows_count(const hf_rows *rows);
/* Of a bigint or a boolean; 0 for null. */
int64_t hf_rows_int(const hf_rows *rows, int row, int column);
uint64_t hf_rows_offset(const hf_rows *rows, int row, int column);
/* Of a bytea or a text, borrowed, and followed by a NUL. */
hf_bytes hf_rows_bytes(const hf_rows *rows, int row, int column);
