#include "postgres/volume.h"

enum {
    LEAST_SEGMENT_BYTES = 4 * 1024 * 1024, /* Making and dropping tables takes milliseconds. */
    SPREAD_AGAIN_US = 1000,
    /* Within this many leases, a node has either replayed a change or ceased to serve. */
    SPREAD_LEASES = 3,
};

/* Epochs follow the clock, so that none comes twice even if the database loses its last commits.
 * A tool is no node, and there may be none left to give a dead owner up. */
static bool claim(hf_volume *volume, hf_err *err)
{
    hf_pg_volume *self = hf_pg_volume_of(volume);
    g_autoptr(hf_rows) rows = hf_database_query(
        self->database, err,
        "update holdfast.journals set owner = nullif($2, 0), epoch = greatest(epoch + 1,"
        " (extract(epoch from clock_timestamp()) * 1000)::bigint) "
        "where id = $1 and (coalesce(owner, $2) = $2 or $2 = 0 and owner in"
        " (select id from holdfast.nodes where expires < clock_timestamp())) returning epoch",
        hf_sql_int(self->id), hf_sql_int(hf_database_node(self->database)));
    if (!rows)
        return false;
    if (hf_rows_count(rows) == 0)
        return hf_fail(err, HF_E_IN_USE, "another node has it");
    self->epoch = hf_rows_int(rows, 0, 0);
    return true;
}

/* A write whose outcome is unknown may still be on its way, so this raises the epoch too. */
static bool finish(hf_volume *volume, G_GNUC_UNUSED uint64_t synced, hf_err *err)
{
    hf_pg_volume *self = hf_pg_volume_of(volume);
    return hf_database_do(self->database, err,
                          "update holdfast.journals set owner = null, epoch = epoch + 1 "
                          "where id = $1 and (owner = $2 or epoch = $3)",
                          hf_sql_int(self->id), hf_sql_int(hf_database_node(self->database)),
                          hf_sql_int(self->epoch ? self->epoch : -1));
}

static bool spread(hf_volume *volume, hf_err *err)
{
    hf_pg_volume *self = hf_pg_volume_of(volume);
    const hf_database_conf *conf = hf_database_get_conf(self->database);
    int64_t until_us = hf_monotonic_us(conf->runtime) + SPREAD_LEASES * conf->lease_ms * 1000;
    if (!hf_database_do(self->database, err, "notify holdfast"))
        return false;
    for (gulong pause_us = SPREAD_AGAIN_US; hf_monotonic_us(conf->runtime) < until_us;
         pause_us += pause_us / 8) {
        g_autoptr(hf_rows) behind = hf_database_query(
            self->database, err,
            "select from holdfast.nodes where id <> $1 and seen < $2 and expires > "
            "clock_timestamp()",
            hf_sql_int(hf_database_node(self->database)), hf_sql_offset(self->last.end));
        if (!behind || hf_rows_count(behind) == 0)
            return behind != NULL;
        g_usleep(pause_us);
    }
    return true;
}

/* Nothing is written ahead, so this only says how fast the journal grows. */
static bool grow(hf_volume *volume, uint64_t size, G_GNUC_UNUSED uint64_t synced,
                 G_GNUC_UNUSED hf_err *err)
{
    hf_pg_volume *self = hf_pg_volume_of(volume);
    pthread_mutex_lock(&self->lock);
    self->limit += size;
    self->segment_bytes = MAX(size, (uint64_t)LEAST_SEGMENT_BYTES);
    pthread_mutex_unlock(&self->lock);
    return true;
}

/* A database that has gone back in time may have lost the copies of what lies before start. */
static bool trim(hf_volume *volume, uint64_t start, G_GNUC_UNUSED uint64_t wanted_limit,
                 G_GNUC_UNUSED uint64_t least_bytes, uint64_t synced, hf_err *err)
{
    hf_pg_volume *self = hf_pg_volume_of(volume);
    g_autoptr(hf_rows) rows = hf_database_query(
        self->database, err,
        "update holdfast.journals set start = $3 "
        "where id = $1 and epoch = $2 and finish > $3 and finish >= $4 returning id",
        hf_sql_int(self->id), hf_sql_int(self->epoch), hf_sql_offset(start), hf_sql_offset(synced));
    if (!rows)
        return false;
    if (hf_rows_count(rows) == 0)
        return hf_fail(err, HF_E_UNAVAILABLE, HF_PG_DEPOSED);
    pthread_mutex_lock(&self->lock);
    self->start = start;
    pthread_mutex_unlock(&self->lock);
    return hf_pg_drop_passed(self, err);
}

static void destroy(void *data)
{
    hf_pg_volume *self = data;
    hf_err ignored; /* A session that fails loses its locks. */
    if (self->is_pinned)
        hf_database_do(self->database, &ignored,
                       "select pg_advisory_unlock_shared(" HF_PIN("$1") ")", hf_sql_int(self->id));
    hf_shelf_free(self->shelf);
    hf_database_free(self->database);
    g_array_unref(self->segments);
    pthread_mutex_destroy(&self->lock);
}

void hf_pg_volume_unref(hf_pg_volume *self)
{
    g_atomic_rc_box_release_full(self, destroy);
}

static void close_volume(hf_volume *volume)
{
    hf_pg_volume *self = hf_pg_volume_of(volume);
    pthread_mutex_lock(&self->lock);
    self->closed = true;
    pthread_mutex_unlock(&self->lock);
    hf_pg_volume_unref(self);
}

hf_pg_volume *hf_pg_volume_new(hf_database *database, int64_t id, uint64_t salt, uint64_t start)
{
    static const hf_volume_calls calls = {.replay = hf_pg_replay,
                                          .claim = claim,
                                          .finish = finish,
                                          .free = close_volume,
                                          .write = hf_pg_write,
                                          .begin_write = hf_pg_begin_write,
                                          .is_answered = hf_pg_is_answered,
                                          .spread = spread,
                                          .grow = grow,
                                          .trim = trim,
                                          .read = hf_pg_read,
                                          .read_cached = hf_pg_read_cached,
                                          .extent = hf_pg_extent,
                                          .hold = hf_pg_hold};
    hf_pg_volume *self = g_atomic_rc_box_new(hf_pg_volume);
    *self = (hf_pg_volume){.volume = {&calls},
                           .database = hf_database_ref(database),
                           .shelf = hf_shelf_new(hf_database_cache(database)),
                           .id = id,
                           .salt = salt,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .segments = g_array_new(false, false, sizeof(hf_pg_segment)),
                           .start = start,
                           .limit = start,
                           .segment_bytes = LEAST_SEGMENT_BYTES};
    return self;
}

hf_volume *hf_pg_volume_open(hf_database *database, const char *path, hf_err *err)
{
    g_autoptr(hf_rows) rows = hf_database_query(
        database, err, "select id, salt, start from holdfast.journals where path = $1",
        hf_sql_text(path));
    if (!rows)
        return NULL;
    if (hf_rows_count(rows) == 0) {
        hf_err_set(err, HF_E_DAMAGED, "the database has no journal '%s'", path);
        return NULL;
    }
    hf_pg_volume *self = hf_pg_volume_new(database, hf_rows_int(rows, 0, 0),
                                          hf_rows_offset(rows, 0, 1), hf_rows_offset(rows, 0, 2));
    return &self->volume;
}
