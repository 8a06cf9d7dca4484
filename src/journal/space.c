/* Only pre-written segments are really ours when a disk fills, so every claim is checked against
 * them, and the last of them are kept for draining and for compaction. */
#include "base/log.h"
#include "journal/internal.h"

enum {
    DEFAULT_SEGMENT_BYTES = 1024 * 1024,
    MOST_DOUBLINGS = 5,   /* Above the least size, for the sake of a fast writer. */
    MOST_SEGMENTS = 1024, /* A longer journal gets larger ones: each holds a descriptor. */
    FAST_FILL_MS = 2000,  /* Segments double when they fill faster than this, */
    SLOW_FILL_MS = 60000, /* and halve when they fill slower than this. */
    LEAST_SEGMENTS_ON_DISK = 64,
    SEGMENTS_AHEAD = 2,
    SPARE_BLOCKS = 8,
    FULL_BATCH_BYTES = 8 * 1024 * 1024, /* Senders then wait for the disk. */
    LEAST_COPY_BATCH_BYTES = 64 * 1024,
    RETRY_FULL_MS = 1000,
};

uint64_t hf_least_segment_bytes(const hf_journal_conf *conf)
{
    return conf->segment_bytes ? conf->segment_bytes : DEFAULT_SEGMENT_BYTES;
}

uint64_t hf_usual_segment_bytes(uint64_t wanted, uint64_t least, uint64_t journal_bytes)
{
    return hf_round_up_to_block(
        MAX(CLAMP(wanted, least, least << MOST_DOUBLINGS), journal_bytes / MOST_SEGMENTS));
}

uint64_t hf_space_copy_batch_bytes(const hf_journal *journal)
{
    return CLAMP(journal->space.extent.largest_bytes / 4, LEAST_COPY_BATCH_BYTES, FULL_BATCH_BYTES);
}

hf_budget hf_space_budget(const hf_journal *journal, size_t bytes)
{
    const hf_extent *extent = &journal->space.extent;
    const hf_spans *spans = &journal->spans;
    uint64_t end = hf_commit_end(&journal->commit, bytes);
    uint64_t segment = MAX(extent->largest_bytes, hf_least_segment_bytes(&journal->conf));
    uint64_t span = MAX(spans->largest_bytes, end - hf_span_at(spans, spans->list->len - 1)->start);
    /* To free a segment, compaction may have to copy it and the span that straddles its end. */
    uint64_t copy_batch = hf_space_copy_batch_bytes(journal);
    uint64_t copy = segment + span + copy_batch;
    /* And on its way to the garbage, all that it copies may come out longer than it was. */
    uint64_t excess = hf_spans_excess(spans, end);
    uint64_t padding = spans->live_bytes / copy_batch * HF_BLOCK_BYTES;
    return (hf_budget){.room = end < extent->manifest.limit ? extent->manifest.limit - end : 0,
                       .compact =
                           copy + copy / 4 + SPARE_BLOCKS * HF_BLOCK_BYTES + excess + padding,
                       .drain = segment,
                       .garbage = end - extent->manifest.start + excess - spans->live_bytes};
}

/* While this is false, draining always leaves enough garbage for compaction to win its room back.
 */
bool hf_journal_is_tight(const hf_journal *journal)
{
    if (!journal->space.reported_full)
        return false;
    hf_budget budget = hf_space_budget(journal, 0);
    return budget.room + budget.garbage <= budget.compact + budget.drain;
}

static bool wait_for_disk(hf_err *err)
{
    return hf_fail(err, HF_E_AGAIN, "the disk has yet to catch up");
}

static size_t full_batch_bytes(const hf_journal *journal, hf_claim claim)
{
    if (claim == HF_CLAIM_COMPACT)
        return hf_space_copy_batch_bytes(journal);
    return claim == HF_CLAIM_DRAIN ? 2 * FULL_BATCH_BYTES : FULL_BATCH_BYTES;
}

bool hf_journal_reserve(hf_journal *journal, hf_claim claim, size_t bytes, hf_err *err)
{
    if (!hf_journal_check(journal, err))
        return false;
    if (journal->state != HF_JOURNAL_SERVING)
        return hf_duty_borrow(journal, err);
    hf_space *space = &journal->space;
    const hf_batch *open = &journal->commit.open;
    if (open->bytes->len + open->records->len > full_batch_bytes(journal, claim) ||
        (claim == HF_CLAIM_COMPACT && hf_commit_declines_copies(journal)))
        return wait_for_disk(err);

    hf_budget budget = hf_space_budget(journal, bytes);
    /* One batch of draining can be larger than its share, so this cannot wait for the commit. */
    if (claim == HF_CLAIM_DRAIN && budget.room <= budget.compact + budget.drain / 2)
        hf_compaction_consider(journal);
    uint64_t kept = 0;
    if (claim == HF_CLAIM_GROW)
        kept = hf_room_kept_from_sends(budget);
    /* Where compaction cannot help, only draining can: it may then take the rest. */
    else if (claim == HF_CLAIM_DRAIN && journal->compaction.phase != HF_RESTING)
        kept = budget.compact;
    if (budget.room > kept) { /* Never all of it: an empty batch must be able to follow. */
        if (claim != HF_CLAIM_COMPACT)
            space->last_change = open->offset;
        return true;
    }

    if (!space->full) {
        space->demand =
            MAX(space->demand, bytes + hf_room_kept_from_sends(budget) + HF_BLOCK_BYTES);
        hf_task_soon(journal->conf.runtime, &space->tend);
        return wait_for_disk(err);
    }
    if (claim == HF_CLAIM_DRAIN && kept > 0)
        return wait_for_disk(err);
    return hf_fail(err, HF_E_DISK_FULL,
                   "the disk of %s is full; receive or delete messages, or free some space",
                   journal->conf.name);
}

static void run_job(hf_work *work)
{
    hf_journal *journal = HF_OWNER(work, hf_journal, space.work);
    hf_space *job = &journal->space;
    job->failure.code = HF_OK;
    if (job->grow_bytes > 0)
        journal->volume->calls->grow(journal->volume, job->grow_bytes, job->confirmed_end,
                                     &job->failure);
    else
        journal->volume->calls->trim(journal->volume, job->trim_to, job->wanted_limit,
                                     job->least_reused_bytes, job->confirmed_end, &job->failure);
}

static void on_disk_full(hf_journal *journal)
{
    hf_space *space = &journal->space;
    if (space->grow_bytes > hf_least_segment_bytes(&journal->conf)) {
        space->segment_bytes = hf_least_segment_bytes(&journal->conf);
        return;
    }
    if (!space->reported_full)
        hf_log(HF_LOG_ERROR,
               "%s: the disk is full, so sends will be refused until there is space: %s",
               journal->conf.name, space->failure.message);
    space->full = space->reported_full = true;
    space->demand = 0;
    hf_journal_tell_owner(journal);
    hf_task_after(journal->conf.runtime, &space->retry, RETRY_FULL_MS);
}

static void on_job_done(hf_work *work)
{
    hf_journal *journal = HF_OWNER(work, hf_journal, space.work);
    hf_space *space = &journal->space;
    bool grew = space->grow_bytes > 0;
    space->busy = false;
    hf_journal_progressed(journal);
    if (space->failure.code != HF_OK && !(grew && space->failure.code == HF_E_DISK_FULL))
        hf_journal_fail(journal, &space->failure);
    if (journal->state != HF_JOURNAL_SERVING)
        return;

    space->extent = journal->volume->calls->extent(journal->volume);
    if (!grew) {
        hf_spans_drop_before(&journal->spans, space->trim_to);
        hf_compaction_stop(&journal->compaction);
        hf_compaction_consider(journal); /* Before anyone takes the room that it needs. */
    } else if (space->failure.code == HF_E_DISK_FULL) {
        on_disk_full(journal);
        hf_compaction_consider(journal);
    } else if (space->reported_full) {
        hf_log(HF_LOG_INFO, "%s: the disk has space again", journal->conf.name);
        space->reported_full = false;
        hf_journal_tell_owner(journal);
    }
}

static void resize_segments(hf_journal *journal, uint64_t bytes)
{
    const hf_label *manifest = &journal->space.extent.manifest;
    uint64_t owned = manifest->limit - manifest->start;
    uint64_t least = hf_least_segment_bytes(&journal->conf);
    uint64_t free_bytes = 0;
    uint64_t total_bytes = 0;
    journal->conf.storage->measure(journal->conf.storage, &free_bytes, &total_bytes);
    /* The reserve is several of the largest segment, so one must stay a small part of the disk. */
    if (total_bytes > 0)
        bytes = MIN(bytes, (owned + free_bytes) / LEAST_SEGMENTS_ON_DISK);
    journal->space.segment_bytes = hf_usual_segment_bytes(bytes, least, owned);
}

static void tend(hf_task *task)
{
    hf_journal *journal = HF_OWNER(task, hf_journal, space.tend);
    hf_space *space = &journal->space;
    hf_compaction_consider(journal);
    if (space->busy)
        return;

    hf_budget budget = hf_space_budget(journal, 0);
    if (budget.room > space->demand)
        space->demand = 0;
    uint64_t ahead = SEGMENTS_AHEAD * space->segment_bytes;
    uint64_t wanted = MAX(hf_room_kept_from_sends(budget) + ahead, space->demand);
    if (journal->compaction.phase == HF_READY_TO_TRIM) {
        space->grow_bytes = 0;
        space->trim_to = journal->compaction.horizon;
        /* Keeps more than it needs now, or it would soon write a new file in place of this one. */
        space->wanted_limit = hf_commit_end(&journal->commit, 0) + wanted + ahead;
        space->least_reused_bytes = space->reported_full ? 0 : space->segment_bytes / 2;
    } else if (budget.room <= wanted && !space->full) {
        space->grow_bytes = space->segment_bytes;
        if (space->demand > budget.room + 2 * ahead && !space->reported_full)
            resize_segments(journal, space->segment_bytes * 2);
    } else {
        return;
    }
    space->confirmed_end = journal->commit.confirmed_end;
    space->busy = true;
    hf_offload(journal->conf.runtime, HF_LANE_SPACE, &space->work);
}

static void retry(hf_task *task)
{
    hf_journal *journal = HF_OWNER(task, hf_journal, space.retry);
    journal->space.full = false;
    hf_journal_progressed(journal);
}

void hf_space_reset(hf_journal *journal)
{
    hf_space *space = &journal->space;
    *space = (hf_space){.extent = journal->volume->calls->extent(journal->volume),
                        .tend.run = tend,
                        .retry.run = retry,
                        .work = {run_job, on_job_done}};
    resize_segments(journal, space->extent.last_bytes);
    hf_spans_reset(&journal->spans, space->extent.manifest.start);
}

void hf_space_start(hf_journal *journal)
{
    hf_space *space = &journal->space;
    space->last_change = space->paced_offset = journal->commit.open.offset;
    space->paced_us = hf_monotonic_us(journal->conf.runtime);
    hf_task_soon(journal->conf.runtime, &space->tend);
}

void hf_space_stop(hf_space *space)
{
    hf_task_cancel(&space->tend);
    hf_task_cancel(&space->retry);
}

void hf_space_keep_pace(hf_journal *journal)
{
    hf_space *space = &journal->space;
    uint64_t offset = journal->commit.open.offset;
    if (offset - space->paced_offset < space->segment_bytes)
        return;

    int64_t now_us = hf_monotonic_us(journal->conf.runtime);
    int64_t fill_ms = (now_us - space->paced_us) / 1000;
    uint64_t bytes = space->segment_bytes;
    if (fill_ms < FAST_FILL_MS && !space->reported_full)
        bytes *= 2;
    else if (fill_ms > SLOW_FILL_MS)
        bytes /= 2;
    resize_segments(journal, bytes);
    space->paced_offset = offset;
    space->paced_us = now_us;
}
