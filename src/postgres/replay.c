/* Reading a journal's records while its owner may be writing and trimming it: a segment at a time,
 * and without the blobs. */
#include "postgres/volume.h"

#include <inttypes.h>

/* The low half of a marker's fifth word. */
#define RECORD_BYTES                                                   \
    "(get_byte(b.marker, 32) + 256 * (get_byte(b.marker, 33) + 256 * " \
    "(get_byte(b.marker, 34) + 256::bigint * get_byte(b.marker, 35))))"

/* The marker says where the pieces end, so the next batch's page is not read: it may be corrupt. */
char *hf_pg_select_batches(hf_pg_segment segment, const char *condition)
{
    return g_strdup_printf(
        "select start, marker, case when length(records) = %2$d and length(marker) = %3$d then"
        " (select string_agg(records, '' order by start) from holdfast.batches_%1$" PRId64
        "  where start >= b.start and start < b.start + " RECORD_BYTES ") else records end,"
        " epoch from holdfast.batches_%1$" PRId64 " b where " HF_PG_IS_BATCH
        " and %4$s order by start",
        segment.id, HF_PIECE_BYTES, HF_MARKER_BYTES, condition);
}

bool hf_pg_fail_at(uint64_t offset, hf_err *err)
{
    return hf_fail(err, HF_E_DAMAGED,
                   "the confirmed batch at offset %016" PRIx64 " is damaged or missing", offset);
}

bool hf_pg_decode_marker(const hf_pg_volume *self, const hf_rows *rows, int row, hf_marker *marker)
{
    hf_bytes bytes = hf_rows_bytes(rows, row, 1);
    return bytes.size == HF_MARKER_BYTES && hf_marker_decode(self->salt, bytes.data, marker) &&
           marker->offset == hf_rows_offset(rows, row, 0);
}

bool hf_pg_decode_batch(const hf_pg_volume *self, const hf_rows *rows, int row, hf_marker *marker,
                        hf_err *err)
{
    uint64_t start = hf_rows_offset(rows, row, 0);
    hf_bytes records = hf_rows_bytes(rows, row, 2);
    return (hf_pg_decode_marker(self, rows, row, marker) && marker->record_bytes == records.size &&
            marker->record_checksum == hf_checksum(self->salt, start, records)) ||
           hf_pg_fail_at(start, err);
}

/* Learns where the journal starts and ends, and its segments, as of one moment. */
static bool read_outline(hf_pg_volume *self, hf_sql *sql, uint64_t *finish, hf_err *err)
{
    g_autoptr(hf_rows) rows =
        hf_sql_query(sql, err,
                     "select j.start, j.finish, s.id, s.start from holdfast.journals j left join "
                     "holdfast.segments s on s.journal = j.id where j.id = $1 order by s.start",
                     hf_sql_int(self->id));
    if (!rows)
        return false;
    if (hf_rows_count(rows) == 0)
        return hf_fail(err, HF_E_CONFLICT, "the journal is gone");
    *finish = hf_rows_offset(rows, 0, 1);
    pthread_mutex_lock(&self->lock);
    self->start = hf_rows_offset(rows, 0, 0);
    self->limit = MAX(self->limit, *finish);
    self->spare = 0;
    g_array_set_size(self->segments, 0);
    for (int row = 0; row < hf_rows_count(rows) && hf_rows_int(rows, row, 2); row++)
        g_array_append_vals(
            self->segments,
            &(hf_pg_segment){hf_rows_int(rows, row, 2), .start = hf_rows_offset(rows, row, 3)}, 1);
    pthread_mutex_unlock(&self->lock);
    return true;
}

static bool fail_as_overtaken(hf_err *err)
{
    return hf_fail(err, HF_E_CONFLICT, "the journal no longer has what was last read of it");
}

/* The last batch is gone if the owner has trimmed it, or if the database has gone back in time. One
 * epoch writes one history, so a batch with the same place and epoch has the same past. */
static bool check_continuity(hf_pg_volume *self, hf_sql *sql, hf_err *err)
{
    hf_pg_segment segment;
    uint64_t end = 0;
    if (self->last.start >= self->start &&
        hf_pg_segment_at(self, self->last.start, &segment, &end)) {
        g_autofree char *statement = g_strdup_printf(
            "select from holdfast.batches_%" PRId64 " where start = $1 and epoch = $2", segment.id);
        g_autoptr(hf_rows) rows = hf_sql_query(sql, err, statement, hf_sql_offset(self->last.start),
                                               hf_sql_int(self->last.epoch));
        if (!rows || hf_rows_count(rows) > 0)
            return rows != NULL;
    }
    return fail_as_overtaken(err);
}

/* Those from start to where its segment or the journal ends, which it stores in *end. */
static hf_rows *fetch_batches(hf_pg_volume *self, hf_sql *sql, uint64_t start, uint64_t *end,
                              hf_err *err)
{
    hf_pg_segment segment;
    uint64_t segment_end = 0;
    if (!hf_pg_segment_at(self, start, &segment, &segment_end)) {
        hf_pg_fail_at(start, err);
        return NULL;
    }
    *end = MIN(*end, segment_end);
    g_autofree char *statement = hf_pg_select_batches(segment, "start >= $1 and start < $2");
    return hf_sql_query(sql, err, statement, hf_sql_offset(start), hf_sql_offset(*end));
}

/* A missing batch is no damage if the owner has since passed it, and emptied its segment. */
static bool fail_as_missing(hf_pg_volume *self, hf_sql *sql, uint64_t offset, hf_err *err)
{
    return read_outline(self, sql, &(uint64_t){0}, err) &&
           (offset < self->start ? fail_as_overtaken(err) : hf_pg_fail_at(offset, err));
}

static bool replay_part(hf_pg_volume *self, hf_sql *sql, hf_batch_visitor *visit, void *context,
                        hf_replayed *result, hf_err *err)
{
    uint64_t finish = 0;
    if (!read_outline(self, sql, &finish, err) ||
        (self->last.epoch && !check_continuity(self, sql, err)))
        return false;
    *result = (hf_replayed){.end = self->last.epoch ? self->last.end : self->start};
    if (result->end == finish)
        return true;

    uint64_t end = finish;
    g_autoptr(hf_rows) rows = fetch_batches(self, sql, result->end, &end, err);
    if (!rows)
        return false;
    for (int row = 0; row < hf_rows_count(rows); row++) {
        hf_marker marker;
        if (hf_rows_offset(rows, row, 0) != result->end)
            break;
        if (!hf_pg_decode_batch(self, rows, row, &marker, err) ||
            !visit(context, &marker, hf_rows_bytes(rows, row, 2), err))
            return false;
        result->end = hf_batch_end(&marker);
        self->last = (hf_pg_batch){marker.offset, result->end, hf_rows_int(rows, row, 3)};
    }
    result->has_more = end < finish;
    return result->end == end || fail_as_missing(self, sql, result->end, err);
}

/* The journal's end has no checksum. Were it too low, the last batches would be missed. */
static bool check_nothing_follows(hf_pg_volume *self, hf_sql *sql, uint64_t end, hf_err *err)
{
    hf_pg_segment last;
    if (!hf_pg_segment_at(self, UINT64_MAX, &last, &(uint64_t){0}))
        return true;
    g_autofree char *statement =
        g_strdup_printf("select from holdfast.batches_%" PRId64 " where start >= "
                        "(select finish from holdfast.journals where id = $1) limit 1",
                        last.id);
    g_autoptr(hf_rows) rows = hf_sql_query(sql, err, statement, hf_sql_int(self->id));
    return rows && (hf_rows_count(rows) == 0 || hf_pg_fail_at(end, err));
}

/* One connection does it all, so that every answer comes from the same server. */
bool hf_pg_replay(hf_volume *volume, G_GNUC_UNUSED const char *name, hf_batch_visitor *visit,
                  void *context, hf_replayed *result, hf_err *err)
{
    hf_pg_volume *self = hf_pg_volume_of(volume);
    hf_sql *sql = hf_database_take(self->database, err);
    if (!sql)
        return false;
    bool replayed =
        replay_part(self, sql, visit, context, result, err) &&
        (result->has_more || !self->epoch || check_nothing_follows(self, sql, result->end, err));
    hf_database_give_back(self->database, sql);
    return replayed;
}
