#include "postgres/database.h"

#include "postgres/storage.h"

#include <pthread.h>
#include <stdatomic.h>

enum { FIRST_PAUSE_US = 5000, LONGEST_PAUSE_US = 200000 };

struct hf_database {
    hf_storage storage;
    hf_database_conf conf;
    hf_cache *cache;
    _Atomic int64_t node, until_us;
    _Atomic bool starved;
    hf_err lost; /* How its session ended, if it is one. */

    pthread_mutex_t lock; /* Over all below. */
    pthread_cond_t given_back;
    GPtrArray *idle;
    size_t taken;
};

hf_database *hf_database_of(hf_storage *storage)
{
    return HF_OWNER(storage, hf_database, storage);
}

bool hf_database_check_lease(const hf_database *database, hf_err *err)
{
    if (database->lost.code != HF_OK)
        return hf_fail(err, HF_E_UNAVAILABLE, "%s", database->lost.message);
    return hf_monotonic_us(database->conf.runtime) < database->until_us ||
           hf_fail(err, HF_E_UNAVAILABLE, HF_NO_LEASE);
}

static hf_sql *take_idle(hf_database *database)
{
    pthread_mutex_lock(&database->lock);
    GPtrArray *idle = database->idle;
    hf_sql *sql = idle->len > 0 ? g_ptr_array_steal_index(idle, idle->len - 1) : NULL;
    pthread_mutex_unlock(&database->lock);
    return sql;
}

static hf_sql *connect_anew(hf_database *database, hf_err *err)
{
    return hf_sql_connect(&(hf_sql_conf){database->conf.runtime, database->conf.url, database->node,
                                         &database->until_us},
                          err);
}

static hf_sql *find_usable(hf_database *database)
{
    for (hf_sql *sql; (sql = take_idle(database)); hf_sql_close(sql)) {
        if (hf_sql_node(sql) == database->node && hf_sql_is_usable(sql))
            return sql;
    }
    return NULL;
}

static hf_sql *find_or_connect(hf_database *database, hf_err *err)
{
    if (database->conf.is_session)
        return take_idle(database);
    hf_sql *sql = find_usable(database);
    return sql ? sql : connect_anew(database, err);
}

/* PostgreSQL may be restarting, or have no room for another connection while one of ours is about
 * to be given back. Nothing has been sent yet, so waiting is better than failing. */
static hf_sql *find_patiently(hf_database *database, hf_err *err)
{
    hf_runtime *runtime = database->conf.runtime;
    int64_t until_us = hf_monotonic_us(runtime) + database->conf.lease_ms * 1000;
    for (gulong pause_us = FIRST_PAUSE_US; hf_database_check_lease(database, err);
         pause_us = MIN(2 * pause_us, LONGEST_PAUSE_US)) {
        hf_sql *sql = find_or_connect(database, err);
        if (sql)
            return sql;
        if (hf_monotonic_us(runtime) >= until_us) {
            database->starved = true;
            break;
        }
        g_usleep(pause_us);
    }
    return NULL;
}

bool hf_database_was_starved(hf_database *database)
{
    return atomic_exchange(&database->starved, false);
}

hf_sql *hf_database_take(hf_database *database, hf_err *err)
{
    pthread_mutex_lock(&database->lock);
    while (database->taken == database->conf.connections)
        pthread_cond_wait(&database->given_back, &database->lock);
    database->taken++;
    pthread_mutex_unlock(&database->lock);

    hf_sql *sql = find_patiently(database, err);
    if (!sql)
        hf_database_give_back(database, NULL);
    return sql;
}

hf_sql *hf_database_take_at_once(hf_database *database)
{
    pthread_mutex_lock(&database->lock);
    bool has_plenty = database->taken + 1 < database->conf.connections;
    database->taken += has_plenty;
    pthread_mutex_unlock(&database->lock);
    if (!has_plenty)
        return NULL;

    hf_err lapse;
    hf_sql *sql = hf_database_check_lease(database, &lapse) ? find_usable(database) : NULL;
    if (!sql)
        hf_database_give_back(database, NULL);
    return sql;
}

void hf_database_give_back(hf_database *database, hf_sql *sql)
{
    if (sql && hf_sql_has_failed(sql)) {
        if (database->conf.is_session)
            database->lost = *hf_sql_failure(sql);
        g_clear_pointer(&sql, hf_sql_close);
    }
    pthread_mutex_lock(&database->lock);
    if (sql)
        g_ptr_array_add(database->idle, sql);
    database->taken--;
    pthread_mutex_unlock(&database->lock);
    pthread_cond_signal(&database->given_back);
}

hf_rows *hf_database_run(hf_database *database, const char *statement, const hf_sql_value *values,
                         hf_err *err)
{
    hf_sql *sql = hf_database_take(database, err);
    if (!sql)
        return NULL;
    hf_rows *rows = hf_sql_run(sql, statement, values, err);
    hf_database_give_back(database, sql);
    return rows;
}

/* After a lapse the idle connections may lead to a server that is gone, or is no longer primary. */
void hf_database_set_lease(hf_database *database, int64_t node, int64_t until_us)
{
    hf_err lapse;
    if (!hf_database_check_lease(database, &lapse)) {
        for (hf_sql *sql; (sql = take_idle(database));)
            hf_sql_close(sql);
    }
    database->node = node;
    database->until_us = until_us;
}

int64_t hf_database_node(const hf_database *database)
{
    return database->node;
}

static hf_database *database_new(const hf_database_conf *conf)
{
    hf_database *database = g_atomic_rc_box_new(hf_database);
    *database = (hf_database){.storage = hf_pg_storage,
                              .conf = *conf,
                              .cache = hf_cache_new(conf->cache_bytes),
                              .until_us = INT64_MAX,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .given_back = PTHREAD_COND_INITIALIZER,
                              .idle = g_ptr_array_new_with_free_func((GDestroyNotify)hf_sql_close)};
    if (conf->is_session)
        database->conf.connections = 1;
    return database;
}

hf_database *hf_database_open(const hf_database_conf *conf, hf_err *err)
{
    g_autoptr(hf_database) database = database_new(conf);
    g_autoptr(hf_sql) sql = connect_anew(database, err);
    if (!sql || !hf_schema_ensure(sql, conf->leave, err))
        return NULL;
    if (conf->is_session)
        g_ptr_array_add(database->idle, g_steal_pointer(&sql));
    return g_steal_pointer(&database);
}

hf_database *hf_database_open_session(const hf_database *beside, hf_err *err)
{
    g_autoptr(hf_database) session = database_new(&(hf_database_conf){
        .runtime = beside->conf.runtime, .url = beside->conf.url, .is_session = true});
    session->node = beside->node;
    hf_sql *sql = connect_anew(session, err);
    if (!sql)
        return NULL;
    g_ptr_array_add(session->idle, sql);
    return g_steal_pointer(&session);
}

/* Its keys are not those of a journal's pin, since no journal has the id 0. */
bool hf_database_take_turn(hf_database *session, hf_err *err)
{
    g_autoptr(hf_rows) taken =
        hf_database_query(session, err, "select pg_try_advisory_lock(" HF_PIN("0") ")");
    return taken && (hf_rows_int(taken, 0, 0) ||
                     hf_fail(err, HF_E_IN_USE, "another restore or repair is using it"));
}

hf_database *hf_database_ref(hf_database *database)
{
    return g_atomic_rc_box_acquire(database);
}

static void clear(void *data)
{
    hf_database *database = data;
    g_ptr_array_unref(database->idle);
    pthread_cond_destroy(&database->given_back);
    pthread_mutex_destroy(&database->lock);
    hf_cache_free(database->cache);
}

void hf_database_free(hf_database *database)
{
    g_atomic_rc_box_release_full(database, clear);
}

const hf_database_conf *hf_database_get_conf(const hf_database *database)
{
    return &database->conf;
}

hf_cache *hf_database_cache(const hf_database *database)
{
    return database->cache;
}

hf_storage *hf_database_storage(hf_database *database)
{
    return &database->storage;
}
