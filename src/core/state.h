/* state.h: a tenant and its queues as the files of the core share them. */
#pragma once

#include "core/broker.h"
#include "core/browse.h"
#include "core/catalog.h"
#include "core/dedup.h"
#include "core/index.h"
#include "core/pace.h"
#include "core/receive.h"
#include "core/send.h"

/* Long work stops when it has spent HF_SLICE, about a millisecond's worth, and yields. */
enum {
    HF_SLICE = 200000,
    HF_COST_GLANCE = 1,   /* Looking at an entry. */
    HF_COST_TEST = 10,    /* Evaluating a term of a selector. */
    HF_COST_READ = 100,   /* Reading a head from the journal and testing it. */
    HF_COST_CHANGE = 150, /* Appending and applying a record. */
    HF_COST_VISIT = 500,  /* A dialect's encoding of a message. */
    HF_BYTES_PER_COST = 16,
};

/* What all tenants of a broker share. */
typedef struct {
    hf_memory memory;
    int64_t keep_audit_ms, keep_history_ms;
    size_t log_entries;
    size_t quotas[HF_QUOTA_COUNT];
    hf_observer *observer;
} hf_commons;

typedef struct hf_dispatcher hf_dispatcher;

struct hf_queue {
    hf_tenant *tenant;
    uint64_t id;
    uint32_t slot;
    char *name; /* NULL in recovery, until a record of the queue follows those of its messages. */
    hf_policy policy;
    hf_tally tally;
    uint64_t record_position;
    size_t record_bytes;
    bool listed; /* Its name finds it. */
    bool temporary;
    bool removed; /* Its messages no longer exist, and are being swept from the index. */

    hf_set in_state[HF_STATE_COUNT]; /* A message is in exactly one. */
    size_t by_priority[HF_PRIORITY_COUNT];
    uint64_t bytes;
    GTree *entries;      /* A store's keys, to handles. Each of these trees is NULL until needed. */
    GTree *dead_letters; /* Their origins' names, to counts. */
    size_t unreadable;   /* Its dead letters that are there for being damaged. */
    GTree *lines;        /* By key. */
    hf_set holds;        /* The dead letters that hold them. */
    bool regrouping;     /* See hf_lines_start_regrouping. */

    hf_dispatcher *dispatcher; /* NULL until the first receive. */
    uint64_t refused_id;       /* The latest message that a receiver could not take. */
    GQueue browsers;
    GQueue paused; /* Tasks that wait for it to deliver again. */
    hf_task review;

    GQueue subscribers;     /* The subscriptions that fill it. */
    uint64_t connection_id; /* Of the owner of a temporary one. */
    size_t consumers;
    uint64_t plan_number; /* That plan sends it this many. */
    size_t planned;
    hf_traffic traffic;
};

/* Buffers that content.c reuses. */
typedef struct {
    GString *envelope, *properties, *attempts, *body;
    void *compressor, *decompressor;
    uint32_t envelope_bytes; /* Of the content that was loaded last, as in hf_message_record. */
} hf_workspace;

/* How far compaction has got. */
typedef struct {
    guint queue_slot;
    hf_rank dedup, message;
    bool began_definitions, done;
    hf_pace pace;
} hf_relocation;

typedef struct {
    GTree *by_id;
    GTree *client_ids;
} hf_connections;

typedef struct {
    GQueue estates; /* What ended sessions have yet to put back. */
    int64_t spent;  /* On that, in this turn. */
    hf_task next_slice;
} hf_departures;

typedef struct {
    hf_claim claim;
    size_t bytes;
} hf_room;

/* The large changes that wait for room in the journal. */
typedef struct {
    hf_room just_refused; /* For the hf_tenant_retry_later that follows. */
    GQueue waiting;       /* Their tasks. */
    hf_room least;        /* That one of them needs. */
    hf_task probe, forget;
} hf_shortage;

/* See rehearsal.h. Zeroed while there is none. */
typedef struct {
    GArray *steps; /* To undo. */
    size_t stand_ins;
    hf_room asked; /* What the changes would have reserved. */
} hf_rehearsal;

struct hf_tenant {
    hf_journal_owner owner;
    hf_journal *journal;
    hf_runtime *runtime;
    hf_commons *commons;
    char *name;
    bool serving;
    bool unlisted; /* The registry has let it go. */

    /* Rebuilt from the journal. While the tenant is not serving, the loop must not touch these. */
    GTree *named[HF_KIND_COUNT];
    GHashTable *queues_by_id; /* Owns them. */
    hf_queue *recent_queue;   /* Or NULL. Records come in runs about one queue. */
    GPtrArray *queue_slots;   /* What entries refer to. */
    GArray *free_slots;
    GQueue removed_queues;
    GQueue discarded; /* Temporary ones whose removal is not written yet. */
    size_t temporaries[HF_KIND_COUNT];
    struct hf_subscriptions *subscriptions;
    hf_index index;
    hf_dedup dedup;
    hf_catalog *definitions;
    hf_relocation relocation;
    GPtrArray *touched_lines;
    bool regrouping;
    hf_rank regrouped; /* The last id that has been. */

    hf_connections connections;
    hf_departures departures;
    struct hf_plan *plan;
    hf_task sweep, regroup, bury; /* For removed_queues, regrouping and discarded. */
    hf_pace sweep_pace;
    hf_task deadline;
    int64_t deadline_ms; /* What that task is set for; 0 for nothing. */
    GArray *unattended;  /* Settlements that had to wait. */
    hf_task settle;
    GQueue searches;
    GTree *alerts; /* By source. */
    GQueue marked; /* The review tasks of queues that have changed. */
    hf_task review;
    hf_workspace workspace;
    hf_shortage shortage;
    hf_rehearsal rehearsal;
    bool is_reserved_ahead; /* For all that this callback goes on to change. */
};

/* rehearsal.c */

static inline bool hf_is_rehearsing(const hf_tenant *tenant)
{
    return tenant->rehearsal.steps != NULL;
}

/* Has undo called with subject when the rehearsal ends, latest first. */
void hf_rehearsal_note(hf_tenant *tenant, GDestroyNotify undo, void *subject);
/* These stand for the reserving and the writing. */
void hf_rehearsal_reserve(hf_tenant *tenant, hf_claim claim, size_t bytes);
hf_queue *hf_rehearse_creation(hf_tenant *tenant, const char *name, const hf_policy *policy);
hf_queue *hf_rehearse_policy(hf_queue *queue, const hf_policy *policy);
void hf_rehearse_removal(hf_queue *queue);

/* tenant.c */

/* The caller opens and closes tenant->journal. */
hf_tenant *hf_tenant_new(const char *name, hf_journal_conf conf, hf_commons *commons);
/* Appends record, for which space is reserved, and applies it. */
void hf_tenant_write(hf_tenant *tenant, const hf_record *record);
void hf_tenant_write_removal(hf_tenant *tenant, uint64_t id);

/* reserve.c */

bool hf_tenant_reserve(hf_tenant *tenant, hf_claim claim, size_t bytes, hf_err *err);
/* The same for a change that may go on while sends are refused, but makes live data grow. */
bool hf_tenant_reserve_growth(hf_tenant *tenant, size_t bytes, hf_err *err);

/* directory.c */

/* Whether it may have one more of these. */
bool hf_tenant_check_quota(const hf_tenant *tenant, hf_quota quota, hf_err *err);
/* These give NULL if there is no such destination. */
hf_queue *hf_tenant_look_up(const hf_tenant *tenant, hf_kind kind, hf_bytes name);
hf_queue *hf_tenant_listed(const hf_tenant *tenant, uint64_t id);
/* Whether it may have one more destination of any kind. */
bool hf_tenant_check_room(const hf_tenant *tenant, hf_err *err);

/* queue.c */

void hf_queue_free(void *queue);
/* Applying records. A queue is made, nameless, by the first record that mentions it. */
hf_queue *hf_queue_with_id(hf_tenant *tenant, uint64_t id);
bool hf_queue_apply(hf_tenant *tenant, const hf_queue_record *record, hf_err *err);
void hf_queue_apply_removal(hf_queue *queue);
void hf_queue_sweep(hf_task *task);

enum { HF_QUEUE_RECORD_BYTES = 2560 }; /* No queue's record takes more. */

/* The record that gives it this name and policy. It borrows from space, an empty buffer. */
hf_record hf_queue_record_of(const hf_queue *queue, const char *name, const hf_policy *policy,
                             GString *space);

/* These write records, for which space is reserved. The first makes the destination, with that
 * policy, only if it is missing. */
hf_queue *hf_queue_ensure(hf_tenant *tenant, const char *name, const hf_policy *policy);
void hf_queue_write_policy(hf_queue *queue, const char *name, const hf_policy *policy);
void hf_queue_write_tally(hf_queue *queue, hf_tally tally);
void hf_queue_write_removal(hf_queue *queue);

void hf_queue_unlist(hf_queue *queue);
/* Unlists it, and ends whatever is under way in it. */
void hf_queue_withdraw(hf_queue *queue);
size_t hf_queue_depth(const hf_queue *queue);
/* Whether it takes count more messages. */
bool hf_queue_check_room(const hf_queue *queue, size_t count, hf_err *err);
/* Ends its receives and browses. */
void hf_queue_interrupt(hf_queue *queue, const hf_err *reason);

/* stats.c */

/* Fills in what only a browse shows. */
void hf_explain(const hf_tenant *tenant, const hf_entry *entry, int64_t now_ms, hf_queued *queued);

/* temporary.c */

hf_queue *hf_temporary_make(hf_tenant *tenant, hf_kind kind, hf_err *err);
/* Deletes it, which cannot fail. */
void hf_temporary_discard(hf_queue *temporary);
/* The tenant has been read from disk, and no connection has outlived that. */
void hf_temporary_discard_recovered(hf_tenant *tenant);
void hf_temporary_write_removals(hf_task *task);

/* connection.c */

void hf_connections_init(hf_connections *connections);
void hf_connections_clear(hf_connections *connections);
void hf_connections_break(hf_tenant *tenant, const hf_err *reason);

/* departure.c */

void hf_departures_clear(hf_departures *departures);

/* store.c */

hf_handle hf_store_lookup(const hf_queue *store, hf_bytes key);

/* definitions.c */

void hf_definition_write(hf_tenant *tenant, const char *key, json_object *value);
hf_catalog_writer hf_definition_copy;

/* review.c */

void hf_review_mark(hf_queue *queue);

/* The queue's alerts may have changed. */
static inline void hf_review_soon(hf_queue *queue)
{
    if (queue->review.list == NULL)
        hf_review_mark(queue);
}

void hf_review_run(hf_task *task);
/* Reviews that many of the marked queues now, oldest first, and the tenant itself. */
void hf_review_some(hf_tenant *tenant, size_t most);
/* The tenant has been read from disk. */
void hf_review_all(hf_tenant *tenant);
/* The queue has been deleted. */
void hf_review_forget(hf_queue *queue);

/* lease.c */

bool hf_check_lease_ms(int64_t lease_ms, hf_err *err);
/* For a lease that begins now. lease_ms is as in hf_receiver. */
int64_t hf_lease_end_ms(const hf_queue *queue, int64_t lease_ms);
/* NULL if the receipt is stale. */
const hf_entry *hf_leased_entry(const hf_tenant *tenant, hf_receipt receipt);
/* Acknowledging, as part of something larger. Reserve HF_QUEUE_RECORD_BYTES too. */
size_t hf_lease_bytes_to_end(const hf_tenant *tenant, hf_receipt receipt);
void hf_lease_end(hf_tenant *tenant, hf_receipt receipt);
void hf_settle_waiting(hf_task *task);
GArray *hf_unattended_new(void);

/* deadlines.c: what the clock does to messages. */

/* When a wait that begins now is over, or 0 if there is none. Part of this millisecond is gone. */
static inline int64_t hf_never_early_ms(int64_t now_ms, int64_t wait_ms)
{
    return wait_ms > 0 ? now_ms + wait_ms + 1 : 0;
}

/* Makes sure that the tenant looks at its deadlines no later than then. */
void hf_deadlines_expect(hf_tenant *tenant, int64_t deadline_ms);
void hf_deadlines_start(hf_tenant *tenant);
void hf_deadlines_run(hf_task *task);
/* Writes records: reserve hf_ending_bytes and HF_QUEUE_RECORD_BYTES first. */
void hf_expire(hf_tenant *tenant, const hf_entry *entry);

/* dispatch.c */

/* The message at rank has become ready. */
void hf_dispatch_notice(hf_queue *queue, hf_rank rank);
void hf_dispatch_wake(hf_queue *queue);
/* Fails every receive of the queue, and frees its dispatcher. */
void hf_dispatch_interrupt(hf_queue *queue, const hf_err *reason);
size_t hf_dispatch_receiver_count(const hf_queue *queue);

/* browse.c */

/* A message is arriving with an old position: it was not there when these began. */
void hf_browse_leave_out(GQueue *browsers, uint64_t id);
void hf_browse_interrupt(GQueue *browsers, const hf_err *reason);

/* relocate.c */

bool hf_relocate(hf_journal_owner *owner, uint64_t horizon, bool first, hf_err *err);
