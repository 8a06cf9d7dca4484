/* Putting a range of the journal's bytes together again from its rows. */
#include "postgres/volume.h"

#include <inttypes.h>

typedef struct {
    uint64_t start, end;
    char *out;
} range;

/* Copies as much of bytes, which lie at offset, as falls within the range. */
static void place(range into, uint64_t offset, hf_bytes bytes)
{
    uint64_t start = MAX(offset, into.start);
    uint64_t end = MIN(offset + bytes.size, into.end);
    if (start < end)
        memcpy(into.out + (start - into.start), bytes.data + (start - offset), end - start);
}

static bool read_blobs(hf_pg_volume *self, hf_pg_segment segment, range into, hf_err *err)
{
    g_autofree char *statement = g_strdup_printf("select start, bytes from holdfast.blobs_%" PRId64
                                                 " where start > $1 - %d and start < $2",
                                                 segment.id, HF_PIECE_BYTES);
    g_autoptr(hf_rows) rows = hf_database_query(self->database, err, statement,
                                                hf_sql_offset(into.start), hf_sql_offset(into.end));
    for (int row = 0; rows && row < hf_rows_count(rows); row++)
        place(into, hf_rows_offset(rows, row, 0), hf_rows_bytes(rows, row, 1));
    return rows != NULL;
}

static bool place_batches(const hf_pg_volume *self, const hf_rows *rows, range into,
                          bool *has_bad_row, hf_err *err)
{
    uint64_t covered = into.start;
    for (int row = 0; row < hf_rows_count(rows); row++) {
        hf_marker marker;
        if (!hf_pg_decode_batch(self, rows, row, &marker, err)) {
            if (!has_bad_row)
                return false;
            *has_bad_row = true;
            if (!hf_pg_decode_marker(self, rows, row, &marker))
                continue;
        }
        hf_bytes records = hf_rows_bytes(rows, row, 2);
        records.size = MIN(records.size, marker.record_bytes);
        place(into, marker.offset, hf_rows_bytes(rows, row, 1));
        place(into, hf_records_offset(&marker), records);
        place(into, hf_batch_end(&marker) - HF_MARKER_BYTES, hf_rows_bytes(rows, row, 1));
        if (marker.offset <= covered)
            covered = MAX(covered, hf_batch_end(&marker));
    }
    return has_bad_row || covered >= into.end || hf_pg_fail_at(covered, err);
}

static bool read_batches(hf_pg_volume *self, hf_pg_segment segment, range into, bool *has_bad_row,
                         hf_err *err)
{
    if (segment.lacks_batches)
        return has_bad_row || hf_pg_fail_at(into.start, err);
    g_autofree char *overlaps = g_strdup_printf(
        "start < $2 and start >= coalesce((select start from holdfast.batches_%" PRId64
        " where start <= $1 and " HF_PG_IS_BATCH " order by start desc limit 1), 0)",
        segment.id);
    g_autofree char *statement = hf_pg_select_batches(segment, overlaps);
    g_autoptr(hf_rows) rows = hf_database_query(self->database, err, statement,
                                                hf_sql_offset(into.start), hf_sql_offset(into.end));
    return rows && place_batches(self, rows, into, has_bad_row, err);
}

static bool read_range(hf_pg_volume *self, range into, bool whole, bool *has_bad_row, hf_err *err)
{
    memset(into.out, 0, into.end - into.start);
    for (uint64_t at = into.start, next = 0; at < into.end; at = next) {
        hf_pg_segment segment;
        if (!hf_pg_segment_at(self, at, &segment, &next))
            return hf_fail(err, HF_E_DAMAGED, "the database has no offset %016" PRIx64, at);
        range part = {at, MIN(next, into.end), into.out + (at - into.start)};
        if ((!segment.lacks_blobs && !read_blobs(self, segment, part, err)) ||
            (whole && !read_batches(self, segment, part, has_bad_row, err)))
            return false;
    }
    return true;
}

bool hf_pg_read(hf_volume *volume, uint64_t offset, char *out, size_t size, hf_err *err)
{
    return hf_pg_read_cached(volume, offset, out, size) ||
           read_range(hf_pg_volume_of(volume), (range){offset, offset + size, out}, false, NULL,
                      err);
}

bool hf_pg_read_whole(hf_pg_volume *self, uint64_t offset, char *out, size_t size,
                      bool *has_bad_row, hf_err *err)
{
    return read_range(self, (range){offset, offset + size, out}, true, has_bad_row, err);
}

bool hf_pg_read_cached(hf_volume *volume, uint64_t offset, char *out, size_t size)
{
    return hf_shelf_read(hf_pg_volume_of(volume)->shelf, offset, out, size);
}

/* Only this node knows of it, so it is lost once the volume is closed. */
typedef struct {
    hf_stretch stretch;
    hf_pg_volume *volume;
    uint64_t offset;
    GList link;
} held_range;

static held_range *held_range_of(hf_stretch *stretch)
{
    return HF_OWNER(stretch, held_range, stretch);
}

static bool read_held(hf_stretch *stretch, size_t position, char *out, size_t size, hf_err *err)
{
    const held_range *held = held_range_of(stretch);
    return hf_pg_read_whole(held->volume, held->offset + position, out, size, NULL, err);
}

static bool read_held_cached(hf_stretch *stretch, size_t position, char *out, size_t size)
{
    const held_range *held = held_range_of(stretch);
    return hf_shelf_read(held->volume->shelf, held->offset + position, out, size);
}

static hf_stretch_state state_of_held(hf_stretch *stretch)
{
    const held_range *held = held_range_of(stretch);
    hf_pg_volume *self = held->volume;
    pthread_mutex_lock(&self->lock);
    hf_stretch_state state = self->closed                 ? HF_STRETCH_LOST
                             : held->offset < self->start ? HF_STRETCH_DROPPED
                                                          : HF_STRETCH_KEPT;
    pthread_mutex_unlock(&self->lock);
    return state;
}

static void free_held(hf_stretch *stretch)
{
    held_range *held = held_range_of(stretch);
    pthread_mutex_lock(&held->volume->lock);
    g_queue_unlink(&held->volume->stretches, &held->link);
    pthread_mutex_unlock(&held->volume->lock);
    hf_pg_volume_unref(held->volume);
    g_free(held);
}

hf_stretch *hf_pg_hold(hf_volume *volume, uint64_t offset, G_GNUC_UNUSED size_t size)
{
    hf_pg_volume *self = hf_pg_volume_of(volume);
    held_range *held = g_new(held_range, 1);
    *held = (held_range){{read_held, read_held_cached, state_of_held, free_held},
                         g_atomic_rc_box_acquire(self),
                         offset,
                         {.data = held}};
    pthread_mutex_lock(&self->lock);
    g_queue_push_tail_link(&self->stretches, &held->link);
    pthread_mutex_unlock(&self->lock);
    return &held->stretch;
}

uint64_t hf_pg_least_held(const hf_pg_volume *self)
{
    uint64_t least = UINT64_MAX;
    for (const GList *link = self->stretches.head; link; link = link->next)
        least = MIN(least, ((const held_range *)link->data)->offset);
    return least;
}
