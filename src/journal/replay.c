#include "journal/replay.h"

#include "base/log.h"
#include "journal/segment_files.h"

#include <inttypes.h>

typedef struct {
    hf_batch_visitor *visit;
    void *context;
    hf_replayed *result;
} replay;

static bool note_and_visit(void *context, const hf_marker *marker, hf_bytes records, hf_err *err)
{
    replay *self = context;
    self->result->needs_successor = records.size > 0;
    return self->visit(self->context, marker, records, err);
}

static bool keep_torn(hf_batches *from, const char *name, const hf_marker *torn, hf_err *err)
{
    if (!hf_batches_load(from, torn->offset, hf_batch_end(torn), err))
        return false;
    g_autofree char *path =
        hf_segments_keep_torn(from->segments, torn->offset, hf_bytes_of(from->buffer), err);
    if (!path && err->code != HF_E_DISK_FULL)
        return false;
    hf_log(HF_LOG_WARNING, "%s: left out a last write that a crash cut short; its %zu bytes %s%s",
           name, from->buffer->len,
           path ? "are kept in " : "could not be kept: ", path ? path : err->message);
    return true;
}

bool hf_replay_judge_end(hf_batches *from, uint64_t end, hf_run_end *ending, hf_err *err)
{
    *ending = (hf_run_end){0};
    if (!hf_batches_find(from, end, &ending->next, &ending->has_next, err))
        return false;
    bool has_later = ending->has_next && ending->next.offset > end;
    hf_marker later;
    /* From its second block on, since a torn batch may be shorter than an earlier try at it. */
    if (ending->has_next && !has_later &&
        !hf_batches_find(from, end + HF_BLOCK_BYTES, &later, &has_later, err))
        return false;
    ending->is_damage = has_later || end < from->manifest.synced;
    return true;
}

bool hf_replay(hf_segments *segments, const char *name, hf_batch_visitor *visit, void *context,
               hf_replayed *result, hf_err *err)
{
    g_autoptr(GString) buffer = g_string_new(NULL);
    hf_batches from = {&segments->volume, segments, hf_segments_extent(segments).manifest,
                       .buffer = buffer};
    *result = (hf_replayed){.end = from.manifest.start};
    hf_run_end ending;
    if (!hf_batches_visit(&from, &result->end, note_and_visit, &(replay){visit, context, result},
                          err) ||
        !hf_replay_judge_end(&from, result->end, &ending, err))
        return false;

    if (ending.is_damage)
        return hf_fail(err, HF_E_DAMAGED, "the confirmed batch at offset %016" PRIx64 " is damaged",
                       result->end);
    result->needs_successor |= ending.has_next;
    return !ending.has_next || keep_torn(&from, name, &ending.next, err);
}
