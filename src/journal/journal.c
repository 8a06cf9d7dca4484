#include "base/log.h"
#include "journal/internal.h"
#include "journal/survey.h"

enum {
    RECOVER_AFTER_MS = 1000,
    /* Ids that ran ahead of the clock went up by one each, so no loss holds this many of them. */
    SKIPPED_IDS = 1 << 30,
};

static void supervise(hf_task *task);

bool hf_journal_create(const hf_journal_conf *conf, hf_err *err)
{
    uint64_t salt = 0;
    hf_random(conf->runtime, &salt, sizeof salt);
    return hf_segments_create(conf->disk, conf->path, salt, 0, err);
}

hf_journal *hf_journal_new(const hf_journal_conf *conf)
{
    hf_journal *journal = g_new0(hf_journal, 1);
    journal->conf = *conf;
    journal->conf.path = g_strdup(conf->path);
    journal->conf.name = g_strdup(conf->name);
    journal->supervise.run = supervise;
    hf_err_set(&journal->reason, HF_E_UNAVAILABLE, "%s is starting", conf->name);
    hf_commit_init(&journal->commit);
    hf_reader_init(&journal->reader);
    return journal;
}

void hf_journal_free(hf_journal *journal)
{
    HF_ASSERT(journal->state == HF_JOURNAL_CLOSED || journal->state == HF_JOURNAL_SUSPENDED);
    hf_task_cancel(&journal->supervise);
    hf_segments_free(journal->segments);
    hf_commit_clear(&journal->commit);
    hf_reader_clear(&journal->reader);
    hf_spans_clear(&journal->spans);
    g_free((char *)journal->conf.path);
    g_free((char *)journal->conf.name);
    g_free(journal);
}

bool hf_journal_check(const hf_journal *journal, hf_err *err)
{
    if (journal->state == HF_JOURNAL_SERVING)
        return true;
    *err = journal->reason;
    return false;
}

hf_journal_health hf_journal_get_health(const hf_journal *journal)
{
    bool serving = journal->state == HF_JOURNAL_SERVING;
    hf_journal_health health = {.fault =
                                    serving || journal->closing ? NULL : journal->reason.message,
                                .full = serving && journal->space.reported_full,
                                .closing = journal->closing};
    journal->conf.disk->measure(journal->conf.disk, &health.free_bytes, &health.total_bytes);
    return health;
}

hf_journal_figures hf_journal_get_figures(const hf_journal *journal)
{
    hf_journal_figures figures = journal->figures;
    if (journal->state == HF_JOURNAL_SERVING) {
        const hf_label *manifest = &journal->space.extent.manifest;
        figures.size_bytes = manifest->limit - manifest->start;
        figures.live_bytes = journal->spans.live_bytes;
    }
    return figures;
}

void hf_journal_tell_owner(hf_journal *journal)
{
    if (journal->conf.owner->notice && !journal->closing)
        journal->conf.owner->notice(journal->conf.owner);
}

void hf_journal_retry_later(hf_journal *journal, hf_task *task)
{
    if (journal->state == HF_JOURNAL_SERVING)
        hf_task_park(task, &journal->stalled);
    else
        hf_task_yield(journal->conf.runtime, task);
}

void hf_journal_progressed(hf_journal *journal)
{
    hf_runtime *runtime = journal->conf.runtime;
    if (journal->state == HF_JOURNAL_SERVING)
        hf_task_soon(runtime, &journal->space.tend);
    else if (journal->closing)
        hf_task_soon(runtime, &journal->supervise);
    hf_task_wake_all(runtime, &journal->stalled);
}

static void stop_serving(hf_journal *journal, hf_journal_state state)
{
    bool was_serving = journal->state == HF_JOURNAL_SERVING;
    journal->state = state;
    if (!was_serving)
        return;
    hf_space_stop(&journal->space);
    hf_compaction_stop(&journal->compaction);
    journal->conf.owner->suspend(journal->conf.owner, &journal->reason);
    hf_task_wake_all(journal->conf.runtime, &journal->stalled);
}

static void recover_later(hf_journal *journal, const hf_err *cause)
{
    hf_err reason;
    hf_err_set(&reason, HF_E_UNAVAILABLE, "%s is recovering from a disk error: %s",
               journal->conf.name, cause->message);
    if (!g_str_equal(reason.message, journal->reason.message))
        hf_log(HF_LOG_ERROR, "%s", reason.message);
    journal->reason = reason;
    hf_task_after(journal->conf.runtime, &journal->supervise,
                  journal->closing ? 0 : RECOVER_AFTER_MS);
}

void hf_journal_fail(hf_journal *journal, const hf_err *cause)
{
    if (journal->state != HF_JOURNAL_SERVING && journal->state != HF_JOURNAL_FLUSHING)
        return;
    recover_later(journal, cause);
    stop_serving(journal, HF_JOURNAL_SUSPENDED);
    hf_commit_abort(journal, &journal->reason);
    hf_journal_tell_owner(journal);
}

static bool replay_batch(void *context, const hf_marker *marker, hf_bytes records, hf_err *err)
{
    hf_journal *journal = context;
    hf_commit *commit = &journal->commit;
    commit->open.offset = marker->offset;
    commit->last_id = MAX(commit->last_id, marker->last_id);
    hf_spans_advance(&journal->spans, marker->offset, journal->space.segment_bytes);
    if (records.size == 0)
        return true;
    commit->confirmed_end = hf_batch_end(marker);
    return journal->conf.owner->replay(journal->conf.owner, records, err);
}

static void recover(hf_work *work)
{
    hf_journal *journal = HF_OWNER(work, hf_journal, work);
    hf_err *err = &journal->failure;
    hf_journal_owner *owner = journal->conf.owner;
    owner->forget(owner);
    hf_segments_free(journal->segments);
    journal->segments = hf_segments_open(journal->conf.disk, journal->conf.path, err);
    if (!journal->segments)
        return;
    hf_space_reset(journal);
    journal->salt = journal->space.extent.manifest.salt;
    journal->commit.confirmed_end = journal->space.extent.manifest.synced;
    journal->commit.marker = (hf_marker){0};
    if (hf_replay(journal->segments, journal->conf.name, replay_batch, journal, &journal->replayed,
                  err) &&
        (!owner->verify || owner->verify(owner, err)))
        err->code = HF_OK;
}

bool hf_journal_inspect(hf_journal *journal, hf_inspection *inspection, hf_err *err)
{
    journal->segments =
        hf_segments_inspect(journal->conf.disk, journal->conf.path, inspection->damage, err);
    if (!journal->segments)
        return false;
    journal->inspected = true;
    hf_space_reset(journal);
    journal->salt = journal->space.extent.manifest.salt;
    hf_survey(journal->segments, replay_batch, journal, inspection);
    journal->commit.last_id = hf_journal_next_id(journal) + SKIPPED_IDS;
    return true;
}

static void on_recovered(hf_work *work)
{
    hf_journal *journal = HF_OWNER(work, hf_journal, work);
    const hf_err *failure = &journal->failure;
    if (journal->state == HF_JOURNAL_RECOVERING && failure->code == HF_OK && !journal->closing)
        hf_log(HF_LOG_INFO, "%s has recovered", journal->conf.name);
    journal->state = HF_JOURNAL_SUSPENDED;
    if (journal->closing) {
        hf_journal_progressed(journal);
    } else if (failure->code == HF_OK) {
        journal->state = HF_JOURNAL_SERVING;
        journal->reason = (hf_err){0};
        hf_commit_start(journal, journal->replayed.end, journal->replayed.needs_successor);
        hf_space_start(journal);
        journal->conf.owner->resume(journal->conf.owner);
    } else if (failure->code == HF_E_IO || failure->code == HF_E_DISK_FULL) {
        recover_later(journal, failure);
    } else {
        hf_err_set(&journal->reason, HF_E_UNAVAILABLE, "%s is stopped: %s%s", journal->conf.name,
                   failure->message,
                   failure->code == HF_E_DAMAGED ? "; stop the server and run `holdfast check`"
                                                 : "");
        hf_log(HF_LOG_ERROR, "%s", journal->reason.message);
    }
    hf_journal_tell_owner(journal);
}

bool hf_journal_open(hf_journal *journal, hf_err *err)
{
    recover(&journal->work);
    on_recovered(&journal->work);
    if (hf_journal_check(journal, err))
        return true;
    err->code = journal->failure.code;
    return false;
}

static void close_files(hf_work *work)
{
    hf_journal *journal = HF_OWNER(work, hf_journal, work);
    hf_err *err = &journal->failure;
    err->code = HF_OK;
    if (journal->flushed)
        hf_segments_mark(journal->segments, journal->commit.confirmed_end, err);
    g_clear_pointer(&journal->segments, hf_segments_free);
    if (journal->destroy)
        hf_segments_destroy(journal->conf.disk, journal->conf.path, err);
}

static void on_closed(hf_work *work)
{
    hf_journal *journal = HF_OWNER(work, hf_journal, work);
    if (journal->failure.code != HF_OK)
        hf_log(HF_LOG_WARNING, "%s: while closing: %s", journal->conf.name,
               journal->failure.message);
    journal->state = HF_JOURNAL_CLOSED;
}

/* Once no thread is using the files, closes them or recovers from them. */
static void supervise(hf_task *task)
{
    hf_journal *journal = HF_OWNER(task, hf_journal, supervise);
    if (journal->state == HF_JOURNAL_FLUSHING && !hf_commit_finish(journal))
        return;
    if (journal->commit.busy || journal->space.busy || journal->reader.loads_running > 0) {
        if (!journal->closing)
            hf_task_after(journal->conf.runtime, task, RECOVER_AFTER_MS);
        return;
    }

    hf_reader_reset(&journal->reader);
    journal->flushed = journal->state == HF_JOURNAL_FLUSHING;
    journal->state = journal->closing ? HF_JOURNAL_CLOSING_FILES : HF_JOURNAL_RECOVERING;
    journal->work =
        journal->closing ? (hf_work){close_files, on_closed} : (hf_work){recover, on_recovered};
    hf_offload(journal->conf.runtime, HF_LANE_SPACE, &journal->work);
}

void hf_journal_close(hf_journal *journal, bool destroy)
{
    if (journal->closing)
        return;
    journal->closing = true;
    journal->destroy = destroy;
    hf_err_set(&journal->reason, HF_E_UNAVAILABLE, "%s is shutting down", journal->conf.name);
    if (journal->state == HF_JOURNAL_SERVING)
        stop_serving(journal, HF_JOURNAL_FLUSHING);
    if (journal->state != HF_JOURNAL_RECOVERING)
        hf_journal_progressed(journal);
}

bool hf_journal_is_closed(const hf_journal *journal)
{
    return journal->state == HF_JOURNAL_CLOSED;
}
