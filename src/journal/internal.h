/* internal.h: the state that the parts of the journal share. */
#pragma once

#include "journal/duty.h"

/* commit.c: filling, writing and syncing batches. */

typedef struct {
    uint64_t offset;
    GString *bytes; /* Room for the marker, then blobs; once sealed, the whole batch. */
    GString *records;
    GQueue *waiters;
    bool dirty; /* To be written, even if it is empty. */
    int64_t dirty_since_us;
    size_t gathered_bytes; /* Of records, at the end of the turn before. */
    bool gathered;         /* It takes no further look for input. */
    size_t copied_bytes;   /* Of its blobs, those that are compaction's. */
    bool has_enough_copies;
} hf_batch;

typedef struct {
    hf_batch open;
    hf_batch sealed; /* Being written, while busy. */
    bool busy;
    uint64_t synced_end;    /* Of all batches. */
    uint64_t confirmed_end; /* Of the last that had records. */
    uint64_t last_id;
    int64_t usual_write_us; /* A moving average. */
    size_t callers_bytes;   /* In the latest batch that had more than copies. */
    int64_t callers_about_until_us;
    guint crowd; /* Waiters that the open batch expects by crowd_due_us. */
    int64_t crowd_due_us;
    hf_task flush, idle;
    uint64_t end_when_idle_began;

    hf_work work; /* The writer owns what follows while busy. */
    hf_marker marker;
    bool has_checksums;
    int64_t started_us, write_us;
    hf_err failure;
} hf_commit;

void hf_commit_init(hf_commit *commit);
void hf_commit_clear(hf_commit *commit);
/* Continues the stream at end. */
void hf_commit_start(hf_journal *journal, uint64_t end, bool needs_successor);
/* Has the open batch written, if there is anything in it. */
void hf_commit_hurry(hf_journal *journal);
/* Whether more copies now would only make callers wait for a longer batch. */
bool hf_commit_declines_copies(hf_journal *journal);
/* Discards the open batch and fails its waiters. */
void hf_commit_abort(hf_journal *journal, const hf_err *failure);
/* Arranges for all records to be synced and followed by a batch; true once they are. */
bool hf_commit_finish(hf_journal *journal);
/* The offset after the open batch, were bytes added to it. */
uint64_t hf_commit_end(const hf_commit *commit, size_t bytes);

/* reader.c: fetching blobs without blocking. */

typedef struct {
    GString *window; /* The latest read from the page cache. */
    uint64_t window_offset;
    uint64_t previous_end;
    GQueue loads; /* By threads, oldest first. */
    size_t loads_running;
    GHashTable *unreadable; /* Offsets that a read has failed at. Outlasts recovery. */
    hf_task evict;
} hf_blob_reader;

void hf_reader_init(hf_blob_reader *reader);
/* Drops all that it holds. Only when no load is running. */
void hf_reader_reset(hf_blob_reader *reader);
void hf_reader_clear(hf_blob_reader *reader);
/* The bytes at offset, valid until the next fetch or append. */
const char *hf_reader_fetch(hf_journal *journal, uint64_t offset, size_t size, hf_err *err);

/* spans.c: how much of each stretch of the journal is retained. */

typedef struct {
    uint64_t start; /* The offset of a batch. */
    uint64_t live_bytes;
    uint64_t released_by; /* The offset of the batch that last released some. */
} hf_span;

typedef struct {
    GArray *list; /* Of hf_span, never empty; the last is open-ended. */
    uint64_t live_bytes;
    /* These two leave out the last span. Items may have grown, so that a span's copy would be
     * longer than the span: excess_bytes sums that. */
    uint64_t largest_bytes, excess_bytes;
} hf_spans;

static inline hf_span *hf_span_at(const hf_spans *spans, size_t index)
{
    return &g_array_index(spans->list, hf_span, index);
}

void hf_spans_reset(hf_spans *spans, uint64_t start);
void hf_spans_clear(hf_spans *spans);
/* A batch begins at offset: starts a span there if the last is long enough. */
void hf_spans_advance(hf_spans *spans, uint64_t offset, uint64_t segment_bytes);
/* With the last span, which now ends at end. */
uint64_t hf_spans_excess(const hf_spans *spans, uint64_t end);
uint64_t hf_spans_live_before(const hf_spans *spans, uint64_t horizon);
void hf_spans_drop_before(hf_spans *spans, uint64_t horizon);

/* space.c: keeping pre-written room ahead of the writer. */

typedef struct {
    hf_extent extent;
    uint64_t segment_bytes; /* For the next one. */
    uint64_t demand;        /* Room that a caller is waiting for. */
    uint64_t last_change;   /* Where anyone but compaction last appended. */
    bool full;              /* The disk has just refused to give more. */
    bool reported_full;
    uint64_t paced_offset; /* Where and when the pace of writing was last judged. */
    int64_t paced_us;
    hf_task tend, retry;

    bool busy;
    hf_work work; /* The thread owns what follows while busy. */
    uint64_t grow_bytes, trim_to, wanted_limit, least_reused_bytes, confirmed_end;
    hf_err failure;
} hf_space;

typedef struct {
    uint64_t room;    /* Pre-written and unused; 0 if the open batch does not fit. */
    uint64_t compact; /* Of room, what only compaction may take. */
    uint64_t drain;   /* And what only draining may take besides. Sends leave twice this. */
    uint64_t garbage; /* What copying the whole journal would win. */
} hf_budget;

static inline uint64_t hf_room_kept_from_sends(hf_budget budget)
{
    return budget.compact + 2 * budget.drain;
}

uint64_t hf_least_segment_bytes(const hf_journal_conf *conf);
/* wanted, within the sizes that suit a journal of that length. */
uint64_t hf_usual_segment_bytes(uint64_t wanted, uint64_t least, uint64_t journal_bytes);

/* Before replay. */
void hf_space_reset(hf_journal *journal);
void hf_space_start(hf_journal *journal);
void hf_space_stop(hf_space *space);
/* A batch was sealed: suits the size of new segments to how fast they fill. */
void hf_space_keep_pace(hf_journal *journal);
/* What compaction puts in one batch: enough to waste little on padding, and no more than the
 * reserve covers. */
uint64_t hf_space_copy_batch_bytes(const hf_journal *journal);
/* As it would be with bytes more in the open batch. */
hf_budget hf_space_budget(const hf_journal *journal, size_t bytes);

/* compaction.c: emptying the oldest segments. */

typedef enum { HF_RESTING, HF_COPYING, HF_SYNCING, HF_READY_TO_TRIM } hf_compaction_phase;

typedef struct {
    hf_compaction_phase phase;
    uint64_t horizon;
    bool first_slice;
    int64_t rest_until_us;
    hf_task copy;
    hf_waiter copied;
} hf_compaction;

/* Begins a pass if none is under way and one is worth its cost. */
void hf_compaction_consider(hf_journal *journal);
void hf_compaction_stop(hf_compaction *compaction);

/* duty.c: following and leading on shared storage. */

typedef struct {
    bool restarts, claims; /* What it is to do before it fetches. */
    bool has_claim;
    bool is_whole;   /* It has the claim, and has replayed and verified all. */
    GArray *markers; /* The batches that it has fetched. */
    GString *records;
} hf_follower_step;

typedef enum {
    HF_REPLICA_SPOILED, /* The owner's state is not what replay has given, so replay starts over. */
    HF_REPLICA_PARTIAL,
    HF_REPLICA_CAUGHT_UP, /* It has reached the end at least once. */
} hf_replica;

typedef enum {
    HF_LEAD_UNCLAIMED,
    HF_LEAD_IN_DOUBT, /* The storage may count this node as the writer. */
    HF_LEAD_HELD,
    HF_LEAD_TO_RELEASE, /* Before it claims again, so that other nodes get their turn. */
} hf_lead;

typedef enum {
    HF_TROUBLE_NONE,
    HF_TROUBLE_PASSING, /* It keeps trying. */
    HF_TROUBLE_DAMAGE,  /* It has stopped. */
} hf_trouble;

typedef struct {
    hf_duty duty;
    hf_replica replica;
    hf_lead lead;
    hf_trouble trouble;
    uint64_t position;
    bool is_behind;   /* There may be batches after position. */
    bool interrupted; /* Since the step began. */
    hf_task *watcher;
    hf_task give_back, try_again;
    hf_follower_step step; /* The thread owns it while the journal is recovering. */
} hf_follower;

void hf_duty_init(hf_follower *follower);
void hf_duty_clear(hf_follower *follower);
/* No thread is at work: starts whatever the duty calls for. */
void hf_duty_take_step(hf_journal *journal);
/* A leader has failed. */
void hf_duty_note_failure(hf_journal *journal);
/* Fails with HF_E_AGAIN. */
bool hf_duty_borrow(hf_journal *journal, hf_err *err);

/* journal.c: opening, failing, recovering and closing. */

typedef enum {
    HF_JOURNAL_SUSPENDED,
    HF_JOURNAL_RECOVERING,
    HF_JOURNAL_SERVING,
    HF_JOURNAL_FLUSHING, /* Closing or stepping down, with records still to sync. */
    HF_JOURNAL_CLOSING_FILES,
    HF_JOURNAL_CLOSED,
} hf_journal_state;

struct hf_journal {
    hf_journal_conf conf; /* Owns its strings. */
    hf_journal_state state;
    bool resumed;  /* Its owner: while it serves, or while it follows if it is read everywhere. */
    hf_err reason; /* Why the owner is suspended. */
    bool closing, destroy; /* As hf_journal_close was told. */
    bool flushed;          /* It synced all before it began to close its files. */
    bool inspected;        /* It never serves, and its reads block. */
    hf_task supervise;
    GQueue stalled;             /* Tasks to wake on any progress. */
    hf_journal_figures figures; /* Only the counts. */
    hf_follower follower;

    hf_volume *volume;
    uint64_t salt;
    hf_commit commit;
    hf_blob_reader reader;
    hf_spans spans;
    hf_space space;
    hf_compaction compaction;

    hf_work work; /* While it recovers or closes, its thread owns all from volume on. */
    hf_replayed replayed;
    hf_err failure;
};

/* The volume is new, and the owner has no state. */
void hf_journal_begin_replay(hf_journal *journal);
hf_batch_visitor hf_journal_replay_batch;
/* All has been replayed. */
void hf_journal_serve(hf_journal *journal);
void hf_journal_stop_serving(hf_journal *journal, hf_journal_state state);
void hf_journal_resume_owner(hf_journal *journal);
void hf_journal_suspend_owner(hf_journal *journal);
/* These two set the reason, and log it. */
void hf_journal_recover_later(hf_journal *journal, const hf_err *cause);
void hf_journal_stop_for_good(hf_journal *journal, const hf_err *cause);

/* Stops all writing. */
void hf_journal_fail(hf_journal *journal, const hf_err *cause);
void hf_journal_tell_owner(hf_journal *journal);
/* Some work has ended: wakes whoever may be waiting for that. */
void hf_journal_progressed(hf_journal *journal);
