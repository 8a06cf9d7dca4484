#include "postgres/volume.h"

#include <inttypes.h>

enum {
    LEAST_SEGMENT_BYTES = 4 * 1024 * 1024, /* Making and dropping tables takes milliseconds. */
    SPREAD_AGAIN_US = 1000,
    /* Within this many leases, a node has either replayed a change or ceased to serve. */
    SPREAD_LEASES = 3,
};

#define DEPOSED "another node has taken it over"

#define APPEND                                                                   \
    "with fence as (update holdfast.journals set finish = $4"                    \
    "               where id = $1 and epoch = $2 and finish = $3 returning id)," \
    "pieces as (insert into holdfast.blobs_%" PRId64                             \
    "           select $3 + %d + at, substring($7 from at + 1 for %d)"           \
    "           from fence, generate_series(0, length($7) - 1, %d) at)"          \
    "insert into holdfast.batches_%" PRId64 " select $3, $2, $5, $6 from fence returning start"

static hf_pg_segment segment_number(const hf_pg_volume *self, guint index)
{
    return g_array_index(self->segments, hf_pg_segment, index);
}

/* Under lock. */
static uint64_t end_of_segment(const hf_pg_volume *self, guint index)
{
    return index + 1 < self->segments->len ? segment_number(self, index + 1).start : UINT64_MAX;
}

bool hf_pg_segment_at(hf_pg_volume *self, uint64_t offset, hf_pg_segment *segment, uint64_t *end)
{
    pthread_mutex_lock(&self->lock);
    guint count = self->segments->len;
    while (count > 0 && segment_number(self, count - 1).start > offset)
        count--;
    if (count > 0) {
        *segment = segment_number(self, count - 1);
        *end = end_of_segment(self, count - 1);
    }
    pthread_mutex_unlock(&self->lock);
    return count > 0;
}

static hf_extent get_extent(hf_volume *volume)
{
    hf_pg_volume *self = hf_pg_volume_of(volume);
    pthread_mutex_lock(&self->lock);
    hf_extent extent = {.manifest = {self->salt, self->start, self->limit, self->start},
                        .first_limit = self->limit,
                        .largest_bytes = self->segment_bytes};
    for (guint i = self->segments->len; i-- > 1 && segment_number(self, i).start > self->start;) {
        extent.first_limit = segment_number(self, i).start;
        extent.largest_bytes =
            MAX(extent.largest_bytes, extent.first_limit - segment_number(self, i - 1).start);
    }
    pthread_mutex_unlock(&self->lock);
    return extent;
}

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

static bool find_room(hf_pg_volume *self, uint64_t offset, hf_pg_segment *segment, hf_err *err)
{
    uint64_t end = 0;
    if (hf_pg_segment_at(self, offset, segment, &end) &&
        offset - segment->start < self->segment_bytes)
        return true;
    g_autoptr(hf_rows) rows =
        hf_database_query(self->database, err, "select holdfast.add_segment($1, $2)",
                          hf_sql_int(self->id), hf_sql_int(self->epoch));
    if (!rows)
        return false;
    *segment = (hf_pg_segment){hf_rows_int(rows, 0, 0), .start = offset};
    if (segment->id == 0)
        return hf_fail(err, HF_E_UNAVAILABLE, DEPOSED);
    pthread_mutex_lock(&self->lock);
    g_array_append_vals(self->segments, segment, 1);
    pthread_mutex_unlock(&self->lock);
    return true;
}

static bool write_batch(hf_volume *volume, uint64_t offset, hf_bytes batch, hf_err *err)
{
    hf_pg_volume *self = hf_pg_volume_of(volume);
    hf_marker marker;
    hf_pg_segment segment;
    bool is_sealed = hf_marker_decode(self->salt, batch.data, &marker);
    HF_ASSERT(is_sealed && marker.offset == offset);
    if (!find_room(self, offset, &segment, err))
        return false;

    g_autofree char *statement = g_strdup_printf(
        APPEND, segment.id, HF_MARKER_BYTES, HF_BLOB_PIECE_BYTES, HF_BLOB_PIECE_BYTES, segment.id);
    hf_bytes blobs = {batch.data + HF_MARKER_BYTES, marker.blob_bytes};
    g_autoptr(hf_rows) stored = hf_database_query(
        self->database, err, statement, hf_sql_int(self->id), hf_sql_int(self->epoch),
        hf_sql_offset(offset), hf_sql_offset(offset + batch.size),
        hf_sql_bytes((hf_bytes){batch.data, HF_MARKER_BYTES}),
        hf_sql_bytes((hf_bytes){blobs.data + blobs.size, marker.record_bytes}),
        hf_sql_bytes(blobs));
    if (!stored)
        return false;
    if (hf_rows_count(stored) == 0)
        return hf_fail(err, HF_E_UNAVAILABLE, DEPOSED);
    self->last = (hf_pg_batch){offset, offset + batch.size, self->epoch};
    hf_shelf_add(self->shelf, offset, batch);
    return true;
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

/* The id of the first segment if it lies before the start and nothing holds it; otherwise 0. */
static int64_t first_if_passed(hf_pg_volume *self)
{
    pthread_mutex_lock(&self->lock);
    bool passed = end_of_segment(self, 0) <= MIN(self->start, hf_pg_least_held(self));
    int64_t id = passed ? segment_number(self, 0).id : 0;
    pthread_mutex_unlock(&self->lock);
    return id;
}

static bool drop_passed(hf_pg_volume *self, hf_err *err)
{
    for (int64_t id; (id = first_if_passed(self));) {
        g_autoptr(hf_rows) dropped =
            hf_database_query(self->database, err,
                              "select case when pg_try_advisory_xact_lock(" HF_PIN(
                                  "$2") ") then holdfast.drop_segment($1) end",
                              hf_sql_int(id), hf_sql_int(self->id));
        if (!dropped || !hf_rows_int(dropped, 0, 0))
            return dropped != NULL;
        pthread_mutex_lock(&self->lock);
        g_array_remove_index(self->segments, 0);
        pthread_mutex_unlock(&self->lock);
    }
    return true;
}

static bool trim(hf_volume *volume, uint64_t start, G_GNUC_UNUSED uint64_t wanted_limit,
                 G_GNUC_UNUSED uint64_t least_bytes, G_GNUC_UNUSED uint64_t synced, hf_err *err)
{
    hf_pg_volume *self = hf_pg_volume_of(volume);
    g_autoptr(hf_rows) rows = hf_database_query(
        self->database, err,
        "update holdfast.journals set start = $3 where id = $1 and epoch = $2 returning id",
        hf_sql_int(self->id), hf_sql_int(self->epoch), hf_sql_offset(start));
    if (!rows)
        return false;
    if (hf_rows_count(rows) == 0)
        return hf_fail(err, HF_E_UNAVAILABLE, DEPOSED);
    pthread_mutex_lock(&self->lock);
    self->start = start;
    pthread_mutex_unlock(&self->lock);
    return drop_passed(self, err);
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
                                          .write = write_batch,
                                          .spread = spread,
                                          .grow = grow,
                                          .trim = trim,
                                          .read = hf_pg_read,
                                          .read_cached = hf_pg_read_cached,
                                          .extent = get_extent,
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
