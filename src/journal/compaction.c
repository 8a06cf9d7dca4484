/* A pass picks a horizon past the oldest segment, has the owner append anew whatever it retains
 * before it, waits for that to be synced, and then lets space.c trim. */
#include "base/log.h"
#include "journal/internal.h"

enum {
    CHEAP_SHARE = 16, /* Copying one part in this many of what it frees is always worth it. */
    PASS_SHARE = 8,   /* A pass may have to scan the owner's whole index, so it takes this share. */
    TRIFLING_SHARE = 256, /* Of a segment: too little to wait for. */
    REST_AFTER_FAILURE_MS = 60000,
};

/* Whether copying even a segment that is all live is called for, to reach the garbage behind it. */
static bool is_pressing(const hf_journal *journal, hf_budget budget)
{
    const hf_space *space = &journal->space;
    uint64_t start = space->extent.manifest.start;
    uint64_t length = journal->commit.open.offset - start;
    if (length > 2 * journal->spans.live_bytes + 2 * space->extent.largest_bytes)
        return true;
    /* Once all has been copied since the last change, what looks like garbage is padding. */
    if (!space->reported_full || space->last_change < start)
        return false;
    if (budget.room <= budget.compact + budget.drain / 2)
        return budget.garbage >= budget.drain / 2;
    return budget.room <= hf_room_kept_from_sends(budget) &&
           budget.garbage >= MAX(length / PASS_SHARE, budget.drain);
}

/* Consumers that are a little behind would take what it holds a moment after it was copied. */
static bool is_being_drained(const hf_journal *journal, const hf_span *span)
{
    uint64_t segment_bytes = journal->space.segment_bytes;
    return span->live_bytes > segment_bytes / TRIFLING_SHARE && !journal->space.reported_full &&
           span->released_by + segment_bytes / CHEAP_SHARE > journal->commit.synced_end;
}

/* 0 if no pass is worth making, or fits. */
static uint64_t choose_horizon(const hf_journal *journal)
{
    const hf_spans *spans = &journal->spans;
    const hf_extent *extent = &journal->space.extent;
    hf_budget budget = hf_space_budget(journal, 0);
    bool pressing = is_pressing(journal, budget);
    uint64_t share = (journal->commit.open.offset - extent->manifest.start) / PASS_SHARE;

    uint64_t horizon = 0;
    uint64_t live = 0;
    bool draining = false;
    /* A synced batch must remain: it carries the last id. */
    for (guint i = 1; i < spans->list->len; i++) {
        uint64_t candidate = hf_span_at(spans, i)->start;
        uint64_t freed = candidate - extent->manifest.start;
        live += hf_span_at(spans, i - 1)->live_bytes;
        draining |= is_being_drained(journal, hf_span_at(spans, i - 1));
        if (candidate >= journal->commit.synced_end || (live > 0 && live + live / 8 >= budget.room))
            break;
        if (candidate < extent->first_limit)
            continue;
        bool cheap = live <= freed / CHEAP_SHARE && !draining;
        bool affordable = horizon == 0 || (freed <= share && live <= budget.room / 2);
        if (!cheap && !(pressing && affordable))
            break;
        horizon = candidate;
    }
    return horizon;
}

static void on_copied(hf_waiter *waiter, const hf_err *failure)
{
    hf_journal *journal = HF_OWNER(waiter, hf_journal, compaction.copied);
    if (failure)
        return;
    journal->compaction.phase = HF_READY_TO_TRIM;
    hf_task_soon(journal->conf.runtime, &journal->space.tend);
}

static void give_up(hf_journal *journal, const hf_err *cause)
{
    hf_compaction *compaction = &journal->compaction;
    hf_compaction_stop(compaction);
    hf_commit_hurry(journal);
    if (cause->code != HF_E_DISK_FULL) {
        hf_log(HF_LOG_ERROR, "%s: compaction will try again later: %s", journal->conf.name,
               cause->message);
        compaction->rest_until_us =
            hf_monotonic_us(journal->conf.runtime) + REST_AFTER_FAILURE_MS * 1000;
    }
    hf_journal_retry_now(journal);
}

static void copy_slice(hf_task *task)
{
    hf_journal *journal = HF_OWNER(task, hf_journal, compaction.copy);
    hf_compaction *compaction = &journal->compaction;
    if (hf_spans_live_before(&journal->spans, compaction->horizon) == 0) {
        compaction->phase = HF_SYNCING;
        hf_commit_hurry(journal);
        hf_journal_await(journal, &compaction->copied);
        return;
    }

    hf_journal_owner *owner = journal->conf.owner;
    bool first = compaction->first_slice;
    compaction->first_slice = false;
    hf_err err;
    if (owner->relocate(owner, compaction->horizon, first, &err))
        hf_task_yield(journal->conf.runtime, task);
    else if (err.code == HF_E_AGAIN)
        hf_journal_retry_later(journal, task);
    else
        give_up(journal, &err);
}

void hf_compaction_consider(hf_journal *journal)
{
    hf_compaction *compaction = &journal->compaction;
    if (compaction->phase != HF_RESTING ||
        hf_monotonic_us(journal->conf.runtime) < compaction->rest_until_us)
        return;
    uint64_t horizon = choose_horizon(journal);
    if (horizon == 0)
        return;
    *compaction = (hf_compaction){.phase = HF_COPYING,
                                  .horizon = horizon,
                                  .first_slice = true,
                                  .copy.run = copy_slice,
                                  .copied.done = on_copied};
    hf_task_soon(journal->conf.runtime, &compaction->copy);
}

void hf_compaction_stop(hf_compaction *compaction)
{
    hf_task_cancel(&compaction->copy);
    hf_waiter_cancel(&compaction->copied);
    compaction->phase = HF_RESTING;
}
