/* Reading journals that others may be writing and trimming, for a backup or a check.
 *
 * Batches never change, so a journal's start, end and segments at one moment say all there is to
 * know of that moment. A pin keeps those segments until the volume is freed. No snapshot is held:
 * one would stop PostgreSQL from pruning the rows that every batch updates. */
#include "journal/survey.h"
#include "postgres/volume.h"

#include <inttypes.h>

enum { NEARBY_BYTES = 64 * HF_KIB, AHEAD_BYTES = 512 * HF_KIB };

enum {
    PATH,
    ID,
    IS_PINNED,
    SALT,
    START,
    FINISH,
    SEGMENT,
    SEGMENT_START,
    LACKS_BATCHES,
    LACKS_BLOBS
};

#define CHOSEN " where $1 in ('', path)"
#define PIN_EACH "pg_advisory_lock_shared(" HF_PIN("id") ")"

/* The pins come first, since a statement sees what was there before it took its locks. A journal
 * that is made in between goes without: at worst, reading it fails. */
static hf_rows *pin_and_outline(hf_database *database, const char *path, hf_err *err)
{
    hf_sql_value chosen = hf_sql_text(path ? path : "");
    g_autoptr(hf_rows) pinned =
        hf_database_query(database, err,
                          "select coalesce(array_agg(id), '{}')::text from (select id, " PIN_EACH
                          " from holdfast.journals" CHOSEN ") each_one",
                          chosen);
    if (!pinned)
        return NULL;
    return hf_database_query(
        database, err,
        "select path, j.id, j.id = any($2::bigint[]), salt, j.start, finish, s.id, s.start,"
        " to_regclass('holdfast.batches_' || s.id) is null,"
        " to_regclass('holdfast.blobs_' || s.id) is null "
        "from holdfast.journals j left join holdfast.segments s on s.journal = j.id" CHOSEN
        " order by path collate \"C\", s.start",
        chosen, hf_sql_text(hf_rows_bytes(pinned, 0, 0).data));
}

/* That of the journal whose rows begin at *row, which it moves past them. */
static hf_pg_volume *take_volume(hf_database *database, const hf_rows *rows, int *row)
{
    hf_pg_volume *self =
        hf_pg_volume_new(database, hf_rows_int(rows, *row, ID), hf_rows_offset(rows, *row, SALT),
                         hf_rows_offset(rows, *row, START));
    self->is_pinned = hf_rows_int(rows, *row, IS_PINNED);
    self->limit = hf_rows_offset(rows, *row, FINISH);
    hf_pg_segment before_all = {.lacks_batches = true, .lacks_blobs = true};
    g_array_append_val(self->segments, before_all);
    for (; *row < hf_rows_count(rows) && hf_rows_int(rows, *row, ID) == self->id; ++*row) {
        hf_pg_segment segment = {
            hf_rows_int(rows, *row, SEGMENT), hf_rows_offset(rows, *row, SEGMENT_START),
            hf_rows_int(rows, *row, LACKS_BATCHES), hf_rows_int(rows, *row, LACKS_BLOBS)};
        if (segment.id)
            g_array_append_val(self->segments, segment);
    }
    return self;
}

GArray *hf_pg_capture(hf_database *database, const char *path, hf_err *err)
{
    g_autoptr(hf_rows) rows = pin_and_outline(database, path, err);
    GArray *captures = rows ? g_array_new(false, false, sizeof(hf_capture)) : NULL;
    for (int row = 0; rows && row < hf_rows_count(rows);) {
        char *found = g_strdup(hf_rows_bytes(rows, row, PATH).data);
        hf_pg_volume *self = take_volume(database, rows, &row);
        hf_capture capture = {found, self->salt, self->start, self->limit,
                              hf_pg_hold(&self->volume, self->start, self->limit - self->start)};
        g_array_append_val(captures, capture);
        hf_pg_volume_unref(self);
    }
    return captures;
}

/* Inspection: the rows as the bytes that files would hold, for the one survey that there is. */

typedef struct {
    hf_volume volume;
    hf_pg_volume *pinned;
    hf_label manifest;
    bool has_bad_row;
    GString *window;
    uint64_t window_offset;
} inspected;

static inspected *inspected_of(hf_volume *volume)
{
    return HF_OWNER(volume, inspected, volume);
}

static bool load_window(inspected *self, uint64_t offset, size_t size, hf_err *err)
{
    self->window_offset = offset;
    char *out = g_string_set_size(self->window, size)->str;
    if (hf_pg_read_whole(self->pinned, offset, out, size, &self->has_bad_row, err))
        return true;
    g_string_truncate(self->window, 0);
    return false;
}

static bool read_bytes(hf_volume *volume, uint64_t offset, char *out, size_t size, hf_err *err)
{
    inspected *self = inspected_of(volume);
    uint64_t limit = self->manifest.limit;
    if (offset > limit || size > limit - offset)
        return hf_fail(err, HF_E_DAMAGED, "the database has no offset %016" PRIx64, offset);
    uint64_t window_end = self->window_offset + self->window->len;
    if (offset < self->window_offset || offset + size > window_end) {
        bool is_scan = offset >= self->window_offset && offset <= window_end + NEARBY_BYTES;
        size_t ahead = is_scan ? MIN(limit - offset, (uint64_t)AHEAD_BYTES) : 0;
        /* A neighbour's corrupt page must not condemn these bytes. */
        if (!(ahead > size && load_window(self, offset, ahead, err)) &&
            !load_window(self, offset, size, err))
            return false;
    }
    memcpy(out, self->window->str + (offset - self->window_offset), size);
    return true;
}

static void survey(hf_volume *volume, hf_batch_visitor *visit, void *context,
                   hf_inspection *inspection)
{
    hf_survey(volume, NULL, visit, context, inspection);
    if (inspected_of(volume)->has_bad_row)
        hf_found(inspection->damage, "not every row of its batches is as it was written");
}

static hf_extent get_extent(hf_volume *volume)
{
    return (hf_extent){.manifest = inspected_of(volume)->manifest};
}

static void free_inspected(hf_volume *volume)
{
    inspected *self = inspected_of(volume);
    hf_pg_volume_unref(self->pinned);
    g_string_free(self->window, true);
    g_free(self);
}

static void check_tables(hf_pg_volume *pinned, GPtrArray *damage)
{
    hf_pg_segment segment;
    for (uint64_t at = pinned->start;
         at != UINT64_MAX && hf_pg_segment_at(pinned, at, &segment, &at);) {
        if (segment.id && (segment.lacks_batches || segment.lacks_blobs))
            hf_found(damage, "the table holdfast.%s_%" PRId64 " is missing",
                     segment.lacks_batches ? "batches" : "blobs", segment.id);
    }
}

/* The journal's end has no checksum, so it is held against the last batch, as of one moment. */
static bool check_end(inspected *self, GPtrArray *damage, hf_err *err)
{
    hf_pg_volume *pinned = self->pinned;
    hf_pg_segment last = g_array_index(pinned->segments, hf_pg_segment, pinned->segments->len - 1);
    hf_label *manifest = &self->manifest;
    /* No segment goes on for longer after it was full. */
    manifest->limit =
        MIN(manifest->limit, MAX(last.start, manifest->start) + UINT64_C(2) * HF_BATCH_MAX_BYTES);
    if (last.lacks_batches)
        return true;
    g_autofree char *statement =
        g_strdup_printf("select b.start, marker, finish from holdfast.batches_%" PRId64
                        " b, holdfast.journals where id = $1 and b." HF_PG_IS_BATCH
                        " order by b.start desc limit 1",
                        last.id);
    g_autoptr(hf_rows) rows =
        hf_database_query(pinned->database, err, statement, hf_sql_int(pinned->id));
    if (!rows)
        return err->code == HF_E_IO; /* The survey will come to it. */
    hf_marker marker;
    if (hf_rows_count(rows) == 0 || !hf_pg_decode_marker(pinned, rows, 0, &marker))
        return true;
    if (hf_batch_end(&marker) <= hf_rows_offset(rows, 0, 2)) {
        manifest->limit = MIN(manifest->limit, hf_batch_end(&marker));
        return true;
    }
    hf_found(damage, "it is said to end at offset %016" PRIx64 ", before its last batch does",
             manifest->synced);
    manifest->limit = hf_batch_end(&marker);
    return true;
}

hf_volume *hf_pg_inspect(hf_database *database, const char *path, GPtrArray *damage, hf_err *err)
{
    static const hf_volume_calls calls = {
        .survey = survey, .free = free_inspected, .read = read_bytes, .extent = get_extent};
    g_autoptr(hf_rows) rows = pin_and_outline(database, path, err);
    if (!rows)
        return NULL;
    inspected *self = g_new(inspected, 1);
    *self = (inspected){{&calls}, .window = g_string_new(NULL)};
    if (hf_rows_count(rows) == 0) {
        hf_found(damage, "the database has no journal '%s'", path);
        self->pinned = hf_pg_volume_new(database, 0, 0, 0);
        self->manifest.synced = UINT64_MAX;
        return &self->volume;
    }
    hf_pg_volume *pinned = self->pinned = take_volume(database, rows, &(int){0});
    self->manifest = (hf_label){pinned->salt, pinned->start, pinned->limit, pinned->limit};
    check_tables(pinned, damage);
    if (check_end(self, damage, err))
        return &self->volume;
    free_inspected(&self->volume);
    return NULL;
}
