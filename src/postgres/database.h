/* database.h: a node's or a tool's connections to the database that a cluster shares. Any thread.
 */
#pragma once

#include "journal/storage.h"
#include "postgres/cache.h"
#include "postgres/schema.h"

typedef struct hf_database hf_database;

#define HF_NO_LEASE "this node has not been able to renew its lease"

/* The keys of the advisory lock that pins a journal: no trim touches a segment while it is held. */
#define HF_PIN(journal) "hashtext('holdfast'), " journal "::int"

typedef struct {
    hf_runtime *runtime; /* Borrowed, as is url. */
    const char *url;
    size_t connections; /* The most at a time. */
    size_t cache_bytes;
    int64_t lease_ms;
    hf_schema_leave leave;
    /* It has one connection, and so can hold locks. If that fails, so does every later call, and
     * hf_database_check_lease. Only such a one can inspect. */
    bool is_session;
} hf_database_conf;

/* Blocks. */
hf_database *hf_database_open(const hf_database_conf *conf, hf_err *err);
/* Another session, for the same node. */
hf_database *hf_database_open_session(const hf_database *beside, hf_err *err);
hf_database *hf_database_ref(hf_database *database);
/* Drops a reference. Its volumes have their own. */
void hf_database_free(hf_database *database);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_database, hf_database_free)

const hf_database_conf *hf_database_get_conf(const hf_database *database);
hf_cache *hf_database_cache(const hf_database *database);
hf_storage *hf_database_storage(hf_database *database);
hf_database *hf_database_of(hf_storage *storage);

/* From now on it acts for that node, and fails every call from until_us on, by hf_monotonic_us.
 * Before the first of these it acts for no node, and can claim only what none owns. */
void hf_database_set_lease(hf_database *database, int64_t node, int64_t until_us);
int64_t hf_database_node(const hf_database *database);
bool hf_database_check_lease(const hf_database *database, hf_err *err);

/* For a restore or a repair: shuts out others until the session ends. Fails with HF_E_IN_USE. */
bool hf_database_take_turn(hf_database *session, hf_err *err);

/* Whether, since this was last asked, a call has found no connection for a whole lease. */
bool hf_database_was_starved(hf_database *database);

/* A connection for the calling thread, until it is given back. Blocks. */
hf_sql *hf_database_take(hf_database *database, hf_err *err);
/* The same without blocking: NULL unless one is at hand. The last is left to those who can wait. */
hf_sql *hf_database_take_at_once(hf_database *database);
void hf_database_give_back(hf_database *database, hf_sql *sql);

/* The same around one statement, as in sql.h. */
#define hf_database_query(database, err, statement, ...) \
    hf_database_run(database, statement, HF_SQL_VALUES(__VA_ARGS__), err)
#define hf_database_do(...) hf_rows_discard(hf_database_query(__VA_ARGS__))

hf_rows *hf_database_run(hf_database *database, const char *statement, const hf_sql_value *values,
                         hf_err *err);
