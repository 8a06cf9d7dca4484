/* Group commit: one batch is written while the next fills. */
#include "journal/internal.h"

enum {
    /* Waking the writer and being woken by it costs more than a fast disk's sync, so a small batch
     * is written on the loop for as long as the disk stays this quick. A database may stop
     * answering at any moment, so there the loop only sends it, and goes on with other work. */
    QUICK_WRITE_US = 1000,
    QUICK_BATCH_BYTES = 256 * 1024,
    QUICK_SEND_BYTES = 512 * 1024,

    GATHER_US = 500,
    AMPLE_BATCH_BYTES = 128 * 1024, /* Beside these, the cost of any one sync is small. */
    /* For this long after a caller's batch, copies are kept to about the cost of a sync. */
    CALLERS_ABOUT_US = 100000,
    GENTLE_COPY_BYTES = 64 * 1024,
    RIDE_US = 1000,
    /* See expect_crowd. */
    SLOW_WRITE_US = 2000,
    LEAST_CROWD = 4,
    CROWD_SHARE_OF_SYNC = 4,
    LONGEST_CROWD_US = 2000,
    IDLE_MS = 500,
    BUSY_BUFFER_BYTES = 32 * 1024 * 1024, /* A larger buffer is given back after its write. */
};

static void flush(hf_task *task);
static void on_idle(hf_task *task);
static void write_sealed(hf_work *work);
static void on_written(hf_work *work);

static void empty(GString **buffer, size_t keep_bytes)
{
    if ((*buffer)->allocated_len > keep_bytes) {
        g_string_free(*buffer, true);
        *buffer = g_string_new(NULL);
    }
    g_string_truncate(*buffer, 0);
}

static void begin_batch(hf_batch *batch, uint64_t offset, size_t keep_bytes)
{
    empty(&batch->bytes, keep_bytes);
    empty(&batch->records, keep_bytes);
    g_string_set_size(batch->bytes, HF_MARKER_BYTES);
    batch->offset = offset;
    batch->dirty = batch->gathered = batch->has_enough_copies = false;
    batch->gathered_bytes = batch->copied_bytes = 0;
}

static hf_batch new_batch(void)
{
    return (hf_batch){
        .bytes = g_string_new(NULL), .records = g_string_new(NULL), .waiters = g_queue_new()};
}

static void free_batch(hf_batch *batch)
{
    g_string_free(batch->bytes, true);
    g_string_free(batch->records, true);
    g_queue_free(batch->waiters);
}

void hf_commit_init(hf_commit *commit)
{
    *commit = (hf_commit){.open = new_batch(),
                          .sealed = new_batch(),
                          .usual_write_us = QUICK_WRITE_US,
                          .flush.run = flush,
                          .idle.run = on_idle,
                          .work = {write_sealed, on_written}};
}

void hf_commit_clear(hf_commit *commit)
{
    free_batch(&commit->open);
    free_batch(&commit->sealed);
}

void hf_commit_hurry(hf_journal *journal)
{
    hf_commit *commit = &journal->commit;
    if (commit->open.dirty && !commit->busy && !hf_task_is_scheduled(&commit->flush))
        hf_task_last(journal->conf.runtime, &commit->flush);
}

static void make_dirty(hf_journal *journal)
{
    hf_commit *commit = &journal->commit;
    if (!commit->open.dirty)
        commit->open.dirty_since_us = hf_monotonic_us(journal->conf.runtime);
    commit->open.dirty = true;
    hf_commit_hurry(journal);
}

void hf_commit_start(hf_journal *journal, uint64_t end, bool needs_successor)
{
    hf_commit *commit = &journal->commit;
    commit->synced_end = end;
    begin_batch(&commit->open, end, 0);
    if (needs_successor)
        make_dirty(journal);
}

uint64_t hf_commit_end(const hf_commit *commit, size_t bytes)
{
    const hf_batch *open = &commit->open;
    return open->offset +
           hf_batch_size(open->bytes->len - HF_MARKER_BYTES + bytes, open->records->len);
}

uint64_t hf_journal_position(const hf_journal *journal)
{
    return journal->commit.open.offset;
}

uint64_t hf_journal_next_id_at(hf_journal *journal, int64_t now_ms)
{
    journal->commit.last_id = MAX(journal->commit.last_id + 1, hf_first_id_at(now_ms));
    return journal->commit.last_id;
}

uint64_t hf_journal_next_id(hf_journal *journal)
{
    return hf_journal_next_id_at(journal, hf_now_ms(journal->conf.runtime));
}

uint64_t hf_journal_last_id(const hf_journal *journal)
{
    return journal->commit.last_id;
}

GString *hf_journal_records(hf_journal *journal)
{
    HF_ASSERT(journal->state == HF_JOURNAL_SERVING);
    make_dirty(journal);
    return journal->commit.open.records;
}

size_t hf_blob_size(size_t head_size, size_t body_size)
{
    return HF_BLOB_FRAME_BYTES + head_size + body_size;
}

hf_blob hf_journal_add_blob(hf_journal *journal, hf_bytes head, hf_bytes body)
{
    hf_batch *open = &journal->commit.open;
    return (hf_blob){hf_blob_append(journal->salt, open->offset, open->bytes, head, body),
                     (uint32_t)hf_blob_size(head.size, body.size)};
}

bool hf_journal_copy_blob(hf_journal *journal, hf_blob *blob, hf_err *err)
{
    hf_batch *open = &journal->commit.open;
    hf_blob old = *blob;
    HF_ASSERT(old.offset < open->offset); /* Or appending would move the source. */
    const char *source = hf_reader_fetch(journal, old.offset, old.size, err);
    if (!source)
        return false;
    size_t at = open->bytes->len;
    hf_append(open->bytes, (hf_bytes){source, old.size});
    blob->offset = open->offset + at;
    hf_blob_move(journal->salt, old.offset, blob->offset, open->bytes->str + at, old.size);
    open->copied_bytes += old.size;
    return true;
}

/* Compaction may still copy as much as callers write, so it cannot fall behind them. On a full disk
 * the padding of small batches would cost more than was reserved. */
bool hf_commit_declines_copies(hf_journal *journal)
{
    hf_commit *commit = &journal->commit;
    commit->open.has_enough_copies |=
        commit->open.copied_bytes >= MAX(commit->callers_bytes, (size_t)GENTLE_COPY_BYTES) &&
        !journal->space.reported_full &&
        hf_monotonic_us(journal->conf.runtime) < commit->callers_about_until_us;
    if (commit->open.has_enough_copies)
        hf_commit_hurry(journal);
    return commit->open.has_enough_copies;
}

void hf_journal_stop_gathering(hf_journal *journal)
{
    journal->commit.open.gathered |= journal->commit.open.waiters->length > 0;
}

void hf_journal_await(hf_journal *journal, hf_waiter *waiter)
{
    hf_commit *commit = &journal->commit;
    if (!journal->resumed && journal->state != HF_JOURNAL_FLUSHING) {
        waiter->done(waiter, &journal->reason);
        return;
    }
    /* A process that was frozen reads its sockets before it looks at its timers. */
    hf_storage *storage = journal->conf.storage;
    hf_err lapse;
    if (hf_storage_is_shared(storage) && !storage->check_lease(storage, &lapse)) {
        waiter->done(waiter, &lapse);
        return;
    }
    if (commit->open.records->len > 0) {
        waiter->list = commit->open.waiters;
        if (commit->flush.timer && (waiter->list->length + 1 >= commit->crowd ||
                                    commit->open.bytes->len > QUICK_BATCH_BYTES))
            hf_task_cancel(&commit->flush); /* The batch has what it was held for. */
        hf_commit_hurry(journal);
    } else if (commit->busy && commit->marker.record_bytes > 0) {
        waiter->list = commit->sealed.waiters;
    } else {
        waiter->done(waiter, NULL);
        return;
    }
    waiter->link.data = waiter;
    g_queue_push_tail_link(waiter->list, &waiter->link);
}

static void call_waiters(GQueue *waiters, const hf_err *failure)
{
    while (waiters->head) {
        hf_waiter *waiter = waiters->head->data;
        hf_waiter_cancel(waiter);
        waiter->done(waiter, failure);
    }
}

static void seal(hf_journal *journal)
{
    hf_commit *commit = &journal->commit;
    uint64_t end = hf_commit_end(commit, 0);
    hf_batch batch = commit->open;
    commit->marker = hf_batch_close(batch.offset, commit->last_id, batch.bytes, batch.records);

    if (journal->space.last_change == batch.offset) {
        commit->callers_bytes = batch.bytes->len - batch.copied_bytes;
        commit->callers_about_until_us = hf_monotonic_us(journal->conf.runtime) + CALLERS_ABOUT_US;
    }

    commit->open = commit->sealed;
    commit->sealed = batch;
    commit->busy = true;
    commit->has_checksums = false;
    begin_batch(&commit->open, end, BUSY_BUFFER_BYTES);
    hf_spans_advance(&journal->spans, end, journal->space.segment_bytes);
    hf_space_keep_pace(journal);
}

static bool is_ample(const hf_batch *batch)
{
    return batch->bytes->len + batch->records->len >= AMPLE_BATCH_BYTES;
}

static bool suits_the_loop(const hf_journal *journal)
{
    const hf_commit *commit = &journal->commit;
    return commit->usual_write_us < QUICK_WRITE_US &&
           hf_commit_end(commit, 0) - commit->open.offset <= QUICK_BATCH_BYTES &&
           !hf_journal_is_shared(journal);
}

/* A batch that grew in this turn gives the loop another look for input that is already there.
 * It never waits for input, so a lone sender loses nothing, and a crowd shares one sync. */
static bool is_still_gathering(hf_journal *journal)
{
    hf_batch *open = &journal->commit.open;
    bool grew = open->records->len > open->gathered_bytes;
    open->gathered_bytes = open->records->len;
    return grew && !open->gathered && !is_ample(open) &&
           hf_monotonic_us(journal->conf.runtime) - open->dirty_since_us < GATHER_US;
}

static bool holds_only_copies(const hf_journal *journal)
{
    const hf_batch *open = &journal->commit.open;
    return journal->compaction.phase == HF_COPYING && journal->space.last_change < open->offset &&
           open->waiters->length == 0;
}

/* They would otherwise pad a batch at each pause for a read. */
static bool awaits_more_copies(const hf_journal *journal)
{
    const hf_batch *open = &journal->commit.open;
    return holds_only_copies(journal) && !open->has_enough_copies &&
           open->bytes->len + open->records->len <= hf_space_copy_batch_bytes(journal);
}

/* Clients that each wait for one reply come back together. On a slow disk, starting without them
 * would split them in two crowds, each waiting out the other's sync as well as its own. */
static void expect_crowd(hf_journal *journal)
{
    hf_commit *commit = &journal->commit;
    guint released = commit->sealed.waiters->length;
    int64_t sync_us =
        MIN(commit->usual_write_us, commit->write_us); /* One stall is no slow disk. */
    bool is_worth_it = released >= LEAST_CROWD && sync_us >= SLOW_WRITE_US;
    commit->crowd = is_worth_it ? commit->open.waiters->length + released : 0;
    commit->crowd_due_us = hf_monotonic_us(journal->conf.runtime) +
                           MIN(sync_us / CROWD_SHARE_OF_SYNC, LONGEST_CROWD_US);
}

/* Until when the open batch is worth holding for waiters that are likely to come. Copies ride with
 * the next caller, who would otherwise sit through their sync and then its own. */
static int64_t held_until_us(const hf_journal *journal)
{
    const hf_commit *commit = &journal->commit;
    if (journal->state != HF_JOURNAL_SERVING || commit->open.bytes->len > QUICK_BATCH_BYTES)
        return 0;
    if (holds_only_copies(journal) && commit->open.has_enough_copies)
        return commit->open.dirty_since_us + RIDE_US;
    return commit->open.waiters->length < commit->crowd ? commit->crowd_due_us : 0;
}

/* By the loop or by the writer, whichever begins the write. */
static void add_checksums(hf_journal *journal)
{
    hf_commit *commit = &journal->commit;
    if (commit->has_checksums)
        return;
    commit->started_us = hf_monotonic_us(journal->conf.runtime);
    hf_batch_seal(journal->salt, &commit->marker, commit->sealed.bytes->str);
    commit->has_checksums = true;
}

/* The descriptor that the answer comes by, or -1 if it takes a writer. */
static int send_from_the_loop(hf_journal *journal)
{
    const hf_commit *commit = &journal->commit;
    if (!hf_journal_is_shared(journal) || journal->conf.read_everywhere ||
        commit->sealed.bytes->len > QUICK_SEND_BYTES)
        return -1;
    add_checksums(journal);
    return journal->volume->calls->begin_write(journal->volume, commit->marker.offset,
                                               hf_bytes_of(commit->sealed.bytes));
}

static bool is_answered(hf_work *work)
{
    hf_volume *volume = HF_OWNER(work, hf_journal, commit.work)->volume;
    return volume->calls->is_answered(volume);
}

static void write_off_the_loop(hf_journal *journal)
{
    seal(journal);
    hf_awaited sent = {&journal->commit.work, send_from_the_loop(journal), is_answered};
    if (sent.descriptor >= 0)
        hf_offload_unless_answered(journal->conf.runtime, HF_LANE_COMMIT, sent);
    else
        hf_offload(journal->conf.runtime, HF_LANE_COMMIT, sent.work);
    hf_journal_retry_now(journal); /* The open batch has room again. */
}

static void flush(hf_task *task)
{
    hf_journal *journal = HF_OWNER(task, hf_journal, commit.flush);
    hf_commit *commit = &journal->commit;
    if (awaits_more_copies(journal))
        return;
    int64_t held_us = held_until_us(journal) - hf_monotonic_us(journal->conf.runtime);
    if (held_us > 0) {
        hf_task_after(journal->conf.runtime, task, (held_us + 999) / 1000);
        return;
    }
    if (is_still_gathering(journal)) {
        hf_task_last(journal->conf.runtime, task);
        return;
    }
    if (!suits_the_loop(journal)) {
        write_off_the_loop(journal);
        return;
    }
    seal(journal);
    write_sealed(&commit->work);
    on_written(&commit->work);
}

static void write_sealed(hf_work *work)
{
    hf_journal *journal = HF_OWNER(work, hf_journal, commit.work);
    hf_commit *commit = &journal->commit;
    add_checksums(journal);
    commit->failure.code = HF_OK;
    hf_volume *volume = journal->volume;
    if (volume->calls->write(volume, commit->marker.offset, hf_bytes_of(commit->sealed.bytes),
                             &commit->failure) &&
        journal->conf.read_everywhere && hf_journal_is_shared(journal))
        volume->calls->spread(volume, &commit->failure);
    commit->write_us = hf_monotonic_us(journal->conf.runtime) - commit->started_us;
}

static void watch_for_idleness(hf_journal *journal)
{
    journal->commit.end_when_idle_began = journal->commit.synced_end;
    hf_task_after(journal->conf.runtime, &journal->commit.idle, IDLE_MS);
}

static bool gains_nothing_by_waiting(const hf_journal *journal)
{
    return hf_task_is_scheduled(&journal->commit.flush) && is_ample(&journal->commit.open) &&
           !suits_the_loop(journal) && !awaits_more_copies(journal) &&
           held_until_us(journal) <= hf_monotonic_us(journal->conf.runtime);
}

static void on_written(hf_work *work)
{
    hf_journal *journal = HF_OWNER(work, hf_journal, commit.work);
    hf_commit *commit = &journal->commit;
    commit->busy = false;
    hf_journal_progressed(journal);
    hf_histogram_add(&journal->figures.syncs, commit->write_us);
    if (commit->failure.code != HF_OK) {
        journal->figures.failed_syncs++;
        hf_journal_fail(journal, &commit->failure);
        call_waiters(commit->sealed.waiters, &journal->reason);
        return;
    }

    journal->figures.written_bytes += commit->sealed.bytes->len;
    commit->synced_end = hf_batch_end(&commit->marker);
    if (commit->marker.record_bytes > 0)
        commit->confirmed_end = commit->synced_end;
    /* A large batch may be slow for its size alone, but a quick one does show a quick disk. */
    if (commit->sealed.bytes->len <= QUICK_BATCH_BYTES || commit->write_us < commit->usual_write_us)
        commit->usual_write_us += (commit->write_us - commit->usual_write_us) / 8;
    empty(&commit->sealed.bytes, BUSY_BUFFER_BYTES);
    expect_crowd(journal);
    hf_commit_hurry(journal);
    if (journal->state == HF_JOURNAL_SERVING && !hf_task_is_scheduled(&commit->idle))
        watch_for_idleness(journal);

    if (!gains_nothing_by_waiting(journal)) {
        call_waiters(commit->sealed.waiters, NULL);
        return;
    }
    /* The next batch is written while these are answered. */
    g_autoptr(GQueue) synced = commit->sealed.waiters;
    commit->sealed.waiters = g_queue_new();
    hf_task_cancel(&commit->flush);
    write_off_the_loop(journal);
    call_waiters(synced, NULL);
}

/* Recovery takes a bad last batch for a torn write, so records are not left in the last batch. A
 * database tears nothing. */
bool hf_commit_finish(hf_journal *journal)
{
    hf_commit *commit = &journal->commit;
    hf_task_cancel(&commit->idle);
    hf_task_cancel(&commit->flush); /* It may be held. */
    hf_commit_hurry(journal);
    if (commit->busy || commit->open.dirty)
        return false;
    if (commit->marker.record_bytes == 0 || hf_journal_is_shared(journal))
        return true;
    make_dirty(journal);
    return false;
}

static void on_idle(hf_task *task)
{
    hf_journal *journal = HF_OWNER(task, hf_journal, commit.idle);
    hf_commit *commit = &journal->commit;
    if (commit->synced_end != commit->end_when_idle_began) {
        watch_for_idleness(journal);
    } else if (hf_commit_finish(journal)) {
        begin_batch(&commit->open, commit->open.offset, 0);
        begin_batch(&commit->sealed, 0, 0);
    }
}

void hf_commit_abort(hf_journal *journal, const hf_err *failure)
{
    hf_commit *commit = &journal->commit;
    hf_task_cancel(&commit->flush);
    hf_task_cancel(&commit->idle);
    begin_batch(&commit->open, commit->open.offset, 0);
    call_waiters(commit->open.waiters, failure);
}
