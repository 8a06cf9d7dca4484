#include "journal/survey.h"

#include "journal/replay.h"

#include <inttypes.h>

enum {
    SCAN_BYTES = 1024 * 1024,
    LONGEST_HEAD_BYTES = 256 * 1024, /* Of a stray blob that is looked for. */
};

/* No call on its batches can fail: they have a list for the damage. */
typedef struct {
    hf_batches batches;
    hf_inspection *inspection;
    hf_batch_visitor *visit;
    void *context;
    uint64_t last_id; /* Of the last good batch. */
    bool in_gap;
    uint64_t gap_start;
} survey;

static void append_id(GString *text, const char *relation, uint64_t id)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(hf_id_time_ms(id) / 1000);
    g_autofree char *shown = g_date_time_format_iso8601(time);
    if (id > 0)
        g_string_append_printf(text, ", %s id %" PRIu64 " (%s)", relation, id, shown);
}

/* next is the good batch that ends the gap, or NULL if none does. */
static void report_gap(survey *self, const hf_marker *next)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "the records from offset %016" PRIx64, self->gap_start);
    if (next)
        g_string_append_printf(text, " to %016" PRIx64, next->offset);
    else
        g_string_append(text, " on");
    g_string_append(text, " are lost, and with them what was sent, acknowledged or changed there");
    append_id(text, "after", self->last_id);
    append_id(text, "up to", next ? next->last_id : 0);
    hf_found(self->inspection->damage, "%s%s", text->str,
             self->batches.manifest.start > 0 ? ", and anything older that compaction had put there"
                                              : "");
    self->inspection->has_gaps = true;
    self->inspection->doubtful_id = next ? next->last_id : UINT64_MAX;
    self->in_gap = false;
}

static void begin_gap(survey *self, uint64_t offset)
{
    if (!self->in_gap)
        self->gap_start = offset;
    self->in_gap = true;
}

static bool visit_good(void *context, const hf_marker *marker, hf_bytes records, hf_err *err)
{
    survey *self = context;
    hf_inspection *inspection = self->inspection;
    if (self->in_gap)
        report_gap(self, marker);
    if (inspection->preview)
        inspection->preview(inspection, records);
    if (self->visit(self->context, marker, records, err)) {
        self->last_id = marker->last_id;
    } else {
        hf_found(inspection->damage, "the batch at offset %016" PRIx64 ": %s", marker->offset,
                 err->message);
        begin_gap(self, marker->offset);
    }
    return true;
}

static bool begins_blob(const survey *self, uint64_t offset, hf_bytes rest)
{
    static const char no_checksum[sizeof(uint64_t)];
    return rest.size >= HF_BLOB_FRAME_BYTES &&
           hf_blob_head_size(rest.data) <=
               MIN(rest.size - HF_BLOB_FRAME_BYTES, (size_t)LONGEST_HEAD_BYTES) &&
           memcmp(rest.data, no_checksum, sizeof no_checksum) != 0 &&
           hf_blob_head_is_intact(self->batches.manifest.salt, offset, rest.data);
}

static void add_stray(survey *self, uint64_t offset, uint64_t end)
{
    hf_blob blob = {offset, (uint32_t)MIN(end - offset, (uint64_t)HF_BATCH_MAX_BYTES)};
    g_tree_insert(self->inspection->strays, g_memdup2(&blob, sizeof blob), NULL);
}

/* Only a record says how long a blob is, so each is taken to end where the next begins. */
static void find_strays(survey *self, uint64_t start, uint64_t end)
{
    uint64_t latest = 0; /* No blob is at 0. */
    for (uint64_t at = start; at < end; at += SCAN_BYTES) {
        hf_err never;
        hf_batches_load(&self->batches, at,
                        MIN(end, at + SCAN_BYTES + HF_BLOB_FRAME_BYTES + LONGEST_HEAD_BYTES),
                        &never);
        hf_bytes bytes = hf_bytes_of(self->batches.buffer);
        for (size_t i = 0; i < MIN(bytes.size, (size_t)SCAN_BYTES); i++) {
            if (!begins_blob(self, at + i, hf_after(bytes, i)))
                continue;
            if (latest)
                add_stray(self, latest, at + i);
            latest = at + i;
        }
    }
    if (latest)
        add_stray(self, latest, end);
}

/* A batch that did not pass, but of which a marker is left. Its records may still be whole. */
static void pass_batch(survey *self, const hf_marker *marker)
{
    hf_err err;
    uint64_t records_at = hf_records_offset(marker);
    hf_batches_load(&self->batches, records_at, records_at + marker->record_bytes, &err);
    hf_bytes records = hf_batches_loaded_records(&self->batches, marker);
    if (records.data) {
        visit_good(self, marker, records, &err);
        hf_found(self->inspection->damage,
                 "the batch at offset %016" PRIx64 " is damaged, but its records are whole",
                 marker->offset);
    } else {
        begin_gap(self, marker->offset);
        find_strays(self, marker->offset + HF_MARKER_BYTES, records_at);
    }
}

/* Whether the place where a batch after this offset would begin is there to be looked at. */
static bool shows_end(const survey *self, uint64_t offset)
{
    hf_volume *volume = self->batches.volume;
    char block[HF_BLOCK_BYTES];
    hf_err err;
    return offset == self->batches.manifest.limit ||
           volume->calls->read(volume, offset, block, sizeof block, &err);
}

/* Returns where the next run of good batches may begin, or 0 at the end of the journal. */
static uint64_t pass_break(survey *self, uint64_t offset)
{
    hf_run_end run;
    hf_err never;
    hf_replay_judge_end(&self->batches, offset, &run, &never);
    if (run.has_next && run.next.offset > offset) {
        begin_gap(self, offset);
        find_strays(self, offset, run.next.offset);
        return run.next.offset;
    }
    uint64_t end = run.has_next ? hf_batch_end(&run.next) : offset;
    bool is_damage = run.is_damage || self->in_gap || !shows_end(self, end);
    if (run.has_next && is_damage) {
        pass_batch(self, &run.next);
        return end;
    }
    if (is_damage)
        begin_gap(self, offset);
    else if (run.has_next)
        hf_found(self->inspection->notes,
                 "a crash cut short the last write, at offset %016" PRIx64
                 "; it was never confirmed, and is left out",
                 offset);
    return 0;
}

void hf_survey(hf_volume *volume, hf_segments *segments, hf_batch_visitor *visit, void *context,
               hf_inspection *inspection)
{
    g_autoptr(GString) buffer = g_string_new(NULL);
    survey self = {.batches = {volume, segments, volume->calls->extent(volume).manifest, buffer,
                               .damage = inspection->damage},
                   .inspection = inspection,
                   .visit = visit,
                   .context = context};
    inspection->confirmed_end = self.batches.manifest.synced;
    uint64_t offset = self.batches.manifest.start;
    do {
        hf_err never;
        hf_batches_visit(&self.batches, &offset, visit_good, &self, &never);
    } while ((offset = pass_break(&self, offset)) != 0);
    if (self.in_gap)
        report_gap(&self, NULL);
}
