/* A blob comes from a batch still in memory, from the page cache, or by a thread while the caller
 * tries again later. The page cache is thus the cache of recent bodies; what threads load is kept
 * only so that the second try is sure to succeed. */
#include "journal/internal.h"

#include <inttypes.h>

enum {
    HEAD_GUESS_BYTES = 512,
    NEARBY_BYTES = 8 * 1024, /* A read this soon after the last one looks like a scan. */
    SCAN_BYTES = 64 * 1024,
    LARGEST_LOOP_READ_BYTES = 1024 * 1024,
    LOAD_BYTES = 32 * 1024,
    SCAN_LOAD_BYTES = 512 * 1024,
    KEPT_LOADS = 64,
    KEPT_LOAD_BYTES = 8 * 1024 * 1024,
    MAX_LOADS_RUNNING = 8,
};

typedef struct {
    hf_work work;
    hf_journal *journal;
    uint64_t offset;
    size_t needed, size; /* It reads ahead of what is needed. */
    bool running;

    char *bytes; /* The thread owns these while running. */
    size_t loaded;
    hf_err failure;
} load;

static void free_load(void *data)
{
    load *self = data;
    g_free(self->bytes);
    g_free(self);
}

/* At the end of a turn, when those who waited for a load have had their try. */
static void evict(hf_task *task)
{
    hf_blob_reader *reader = HF_OWNER(task, hf_blob_reader, evict);
    size_t kept = 0;
    size_t kept_bytes = 0;
    for (GList *link = reader->loads.tail, *older; link; link = older) {
        load *self = link->data;
        older = link->prev;
        if (self->running)
            continue;
        if (self->loaded > 0 && kept < KEPT_LOADS && kept_bytes + self->size <= KEPT_LOAD_BYTES) {
            kept++;
            kept_bytes += self->size;
        } else {
            free_load(self);
            g_queue_delete_link(&reader->loads, link);
        }
    }
}

void hf_reader_init(hf_blob_reader *reader)
{
    *reader = (hf_blob_reader){.window = g_string_new(NULL),
                               .unreadable =
                                   g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
                               .evict.run = evict};
}

void hf_reader_reset(hf_blob_reader *reader)
{
    hf_task_cancel(&reader->evict);
    g_queue_clear_full(&reader->loads, free_load);
    g_string_truncate(reader->window, 0);
}

void hf_reader_clear(hf_blob_reader *reader)
{
    hf_reader_reset(reader);
    g_string_free(reader->window, true);
    g_hash_table_unref(reader->unreadable);
}

static void run_load(hf_work *work)
{
    load *self = HF_OWNER(work, load, work);
    hf_volume *volume = self->journal->volume;
    self->bytes = g_malloc(self->size);
    if (volume->calls->read(volume, self->offset, self->bytes, self->size, &self->failure))
        self->loaded = self->size;
    /* A neighbour's bad sector must not condemn this blob. */
    else if (volume->calls->read(volume, self->offset, self->bytes, self->needed, &self->failure))
        self->loaded = self->needed;
}

static void on_loaded(hf_work *work)
{
    load *self = HF_OWNER(work, load, work);
    hf_journal *journal = self->journal;
    self->running = false;
    self->size = MAX(self->loaded, self->needed);
    journal->reader.loads_running--;
    /* The whole disk may be away. A blob is to blame only if it fails again after a recovery. */
    hf_code code = self->loaded > 0 ? HF_OK : self->failure.code;
    if (code == HF_E_UNAVAILABLE ||
        (code == HF_E_IO && g_hash_table_add(journal->reader.unreadable,
                                             g_memdup2(&self->offset, sizeof self->offset))))
        hf_journal_fail(journal, &self->failure);
    hf_task_last(journal->conf.runtime, &journal->reader.evict);
    hf_journal_progressed(journal);
}

static void start_load(hf_journal *journal, uint64_t offset, size_t size, size_t ahead)
{
    load *self = g_new(load, 1);
    *self = (load){.work = {run_load, on_loaded},
                   .journal = journal,
                   .offset = offset,
                   .needed = size,
                   .size = MAX(size, MIN(journal->commit.synced_end - offset, ahead)),
                   .running = true};
    g_queue_push_tail(&journal->reader.loads, self);
    journal->reader.loads_running++;
    hf_offload(journal->conf.runtime, HF_LANE_READ, &self->work);
}

static bool covers(uint64_t start, size_t length, uint64_t offset, size_t size)
{
    return offset >= start && offset + size <= start + length;
}

static load *find_load(const hf_blob_reader *reader, uint64_t offset, size_t size)
{
    for (GList *link = reader->loads.tail; link; link = link->prev) {
        load *self = link->data;
        if (covers(self->offset, self->size, offset, size))
            return self;
    }
    return NULL;
}

static bool read_window(hf_journal *journal, uint64_t offset, size_t size)
{
    hf_blob_reader *reader = &journal->reader;
    reader->window_offset = offset;
    g_string_set_size(reader->window, size);
    if (journal->volume->calls->read_cached(journal->volume, offset, reader->window->str, size))
        return true;
    g_string_truncate(reader->window, 0);
    return false;
}

const char *hf_reader_fetch(hf_journal *journal, uint64_t offset, size_t size, hf_err *err)
{
    const hf_commit *commit = &journal->commit;
    hf_blob_reader *reader = &journal->reader;
    if (journal->inspected) {
        char *bytes = g_string_set_size(reader->window, size)->str;
        return journal->volume->calls->read(journal->volume, offset, bytes, size, err) ? bytes
                                                                                       : NULL;
    }
    if (offset >= commit->synced_end) {
        const hf_batch *batch = offset >= commit->open.offset ? &commit->open : &commit->sealed;
        HF_ASSERT(covers(batch->offset, batch->bytes->len, offset, size));
        return batch->bytes->str + (offset - batch->offset);
    }

    bool scanning = offset >= reader->previous_end && offset - reader->previous_end <= NEARBY_BYTES;
    reader->previous_end = offset + size;
    if (covers(reader->window_offset, reader->window->len, offset, size))
        return reader->window->str + (offset - reader->window_offset);

    const load *found = find_load(reader, offset, size);
    if (found && !found->running) {
        if (found->loaded > 0)
            return found->bytes + (offset - found->offset);
        *err = found->failure;
        return NULL;
    }
    size_t ahead = scanning ? MIN(commit->synced_end - offset, (size_t)SCAN_BYTES) : 0;
    if (!found && size <= LARGEST_LOOP_READ_BYTES && read_window(journal, offset, MAX(size, ahead)))
        return reader->window->str;

    if (!found && reader->loads_running < MAX_LOADS_RUNNING)
        start_load(journal, offset, size, scanning ? SCAN_LOAD_BYTES : LOAD_BYTES);
    hf_err_set(err, HF_E_AGAIN, "a message is being read from disk");
    return NULL;
}

static bool damaged(hf_blob blob, hf_err *err)
{
    return hf_fail(err, HF_E_DAMAGED, "the %" PRIu32 " bytes at offset %016" PRIx64 " are damaged",
                   blob.size, blob.offset);
}

bool hf_journal_read(hf_journal *journal, hf_blob blob, bool with_body, hf_blob_parts *parts,
                     hf_err *err)
{
    *parts = (hf_blob_parts){0};
    if (blob.size < HF_BLOB_FRAME_BYTES)
        return damaged(blob, err);
    size_t fetched = with_body ? blob.size : MIN(blob.size, (size_t)HEAD_GUESS_BYTES);
    const char *bytes = hf_reader_fetch(journal, blob.offset, fetched, err);
    if (!bytes)
        return false;
    uint64_t head_size = hf_blob_head_size(bytes);
    if (head_size > blob.size - HF_BLOB_FRAME_BYTES)
        return damaged(blob, err);
    size_t body_at = HF_BLOB_FRAME_BYTES + head_size;
    if (body_at > fetched && !(bytes = hf_reader_fetch(journal, blob.offset, body_at, err)))
        return false;
    if (hf_blob_head_size(bytes) != head_size ||
        !hf_blob_head_is_intact(journal->salt, blob.offset, bytes))
        return damaged(blob, err);

    parts->head = (hf_bytes){bytes + HF_BLOB_FRAME_BYTES, head_size};
    parts->body_size = blob.size - body_at;
    if (!with_body)
        return true;
    hf_bytes body = {bytes + body_at, parts->body_size};
    if (!hf_blob_body_is_intact(bytes, body))
        return damaged(blob, err);
    parts->body = body;
    return true;
}
