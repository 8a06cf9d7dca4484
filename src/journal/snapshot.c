#include "journal/snapshot.h"

#include "journal/internal.h"

enum { STRETCH_BYTES = 64 * HF_SNAPSHOT_PIECE_BYTES };

struct hf_snapshot {
    hf_journal *journal; /* NULL unless it was taken of one that serves. */
    hf_snapshot_extent extent;
    GQueue stretches;       /* The first is being read. */
    uint64_t stretch_bytes; /* Of each but the last. */
    uint64_t read_bytes, released_bytes;
};

hf_snapshot *hf_snapshot_take(hf_journal *journal, hf_err *err)
{
    if (!hf_journal_check(journal, err))
        return NULL;
    /* A trim that is under way is as good as done: what it drops has been copied and synced. */
    const hf_space *space = &journal->space;
    bool is_trimming = space->busy && space->grow_bytes == 0;
    hf_snapshot_extent extent = {journal->salt,
                                 is_trimming ? space->trim_to : space->extent.manifest.start,
                                 journal->commit.synced_end};
    hf_snapshot *self = g_new(hf_snapshot, 1);
    *self = (hf_snapshot){.journal = journal, .extent = extent, .stretch_bytes = STRETCH_BYTES};
    for (uint64_t at = extent.start; at < extent.end; at += STRETCH_BYTES)
        g_queue_push_tail(&self->stretches,
                          journal->volume->calls->hold(
                              journal->volume, at, MIN(extent.end - at, (uint64_t)STRETCH_BYTES)));
    return self;
}

hf_snapshot *hf_snapshot_of_capture(const hf_capture *capture)
{
    hf_snapshot *self = g_new(hf_snapshot, 1);
    *self = (hf_snapshot){.extent = {capture->salt, capture->start, capture->end},
                          .stretch_bytes = capture->end - capture->start};
    g_queue_push_tail(&self->stretches, capture->bytes);
    return self;
}

typedef struct {
    hf_stretch stretch;
    GString *bytes;
} in_memory;

static bool read_memory(hf_stretch *stretch, size_t position, char *out, size_t size,
                        G_GNUC_UNUSED hf_err *err)
{
    memcpy(out, HF_OWNER(stretch, in_memory, stretch)->bytes->str + position, size);
    return true;
}

static void free_memory(hf_stretch *stretch)
{
    in_memory *self = HF_OWNER(stretch, in_memory, stretch);
    g_string_free(self->bytes, true);
    g_free(self);
}

hf_snapshot *hf_snapshot_of_records(uint64_t salt, uint64_t last_id, const GString *records)
{
    GString *batch = g_string_set_size(g_string_new(NULL), HF_MARKER_BYTES);
    hf_marker marker = hf_batch_close(0, last_id, batch, records);
    hf_batch_seal(salt, &marker, batch->str);
    in_memory *held = g_new(in_memory, 1);
    *held = (in_memory){{.read = read_memory, .free = free_memory}, batch};
    return hf_snapshot_of_capture(
        &(hf_capture){.salt = salt, .end = batch->len, .bytes = &held->stretch});
}

static void free_stretch(void *stretch)
{
    ((hf_stretch *)stretch)->free(stretch);
}

void hf_snapshot_let_go(hf_snapshot *snapshot)
{
    g_queue_clear_full(&snapshot->stretches, free_stretch);
}

void hf_snapshot_free(hf_snapshot *snapshot)
{
    hf_snapshot_let_go(snapshot);
    g_free(snapshot);
}

hf_snapshot_extent hf_snapshot_get_extent(const hf_snapshot *snapshot)
{
    return snapshot->extent;
}

bool hf_snapshot_read(hf_snapshot *snapshot, GString *out, hf_err *err)
{
    uint64_t left = snapshot->extent.end - snapshot->extent.start - snapshot->read_bytes;
    size_t size = MIN(left, (uint64_t)HF_SNAPSHOT_PIECE_BYTES);
    if (size == 0) {
        hf_snapshot_let_go(snapshot);
        return true;
    }
    if (snapshot->read_bytes - snapshot->released_bytes == snapshot->stretch_bytes) {
        free_stretch(g_queue_pop_head(&snapshot->stretches));
        snapshot->released_bytes += snapshot->stretch_bytes;
    }
    size_t position = snapshot->read_bytes - snapshot->released_bytes;
    size_t at = out->len;
    snapshot->read_bytes += size;
    hf_stretch *first = snapshot->stretches.head->data;
    return first->read(first, position, g_string_set_size(out, at + size)->str + at, size, err);
}

bool hf_snapshot_confirm(const hf_snapshot *snapshot, hf_err *err)
{
    const hf_journal *journal = snapshot->journal;
    if (journal && !hf_journal_check(journal, err))
        return false;
    if (!journal || !snapshot->stretches.head)
        return true;
    hf_stretch *first = snapshot->stretches.head->data;
    hf_stretch_state state = first->get_state(first);
    if (state == HF_STRETCH_LOST || (state == HF_STRETCH_DROPPED && journal->space.reported_full))
        return hf_fail(err, HF_E_UNAVAILABLE,
                       "%s has taken back space that was yet to be read, since its disk is full or "
                       "has failed",
                       journal->conf.name);
    return true;
}
