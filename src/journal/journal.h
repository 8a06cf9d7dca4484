/* journal.h: an append-only log with group commit, and the only storage there is.
 * Loop thread only, except where the owner's functions say otherwise.
 *
 * Normal path: the owner reserves space, appends records and blobs, and applies the change to its
 * memory. At the end of the turn, or when the batch before is synced, all that was appended is
 * written as one batch: so what one callback appends is atomic. Waiters are then called.
 *
 * Failure: after a failed write or sync nothing more is written, every waiter fails, and the owner
 * is suspended. The journal rebuilds the owner's state from disk, off the loop, and resumes it.
 * Damage suspends it for good.
 *
 * Shutdown: what was appended is synced, and an empty batch follows to prove it. */
#pragma once

#include "base/histogram.h"
#include "journal/storage.h"
#include "journal/waiter.h"

typedef struct hf_journal hf_journal;

/* Bytes that recovery does not read. A size of 0 means no blob. */
typedef struct {
    uint64_t offset;
    uint32_t size;
} hf_blob;

/* Whoever keeps state in a journal. Embed it. */
typedef struct hf_journal_owner hf_journal_owner;
struct hf_journal_owner {
    /* These four may run on another thread, while the owner is suspended. */
    void (*forget)(hf_journal_owner *owner); /* Back to no state at all. */
    bool (*replay)(hf_journal_owner *owner, hf_bytes records, hf_err *err);
    bool (*verify)(hf_journal_owner *owner, hf_err *err); /* Optional: after the last replay. */
    /* Optional, for a follower: drops what has ended by the clock alone, with no record. */
    void (*shed)(hf_journal_owner *owner);

    /* From now on the state is whole, and the journal takes changes. */
    void (*resume)(hf_journal_owner *owner);
    /* Until resumed, leave the state alone and fail every caller. */
    void (*suspend)(hf_journal_owner *owner, const hf_err *reason);

    /* Optional: hf_journal_get_health has something new to say. */
    void (*notice)(hf_journal_owner *owner);

    /* Compaction: append anew a slice of the items retained before horizon. It is called until none
     * is left; first says that horizon is new. */
    bool (*relocate)(hf_journal_owner *owner, uint64_t horizon, bool first, hf_err *err);
};

typedef struct {
    hf_runtime *runtime; /* Borrowed, as are storage and owner. */
    hf_storage *storage;
    hf_journal_owner *owner;
    const char *path;
    const char *name;     /* For people, such as "tenant 'default'". */
    size_t segment_bytes; /* The least size of a segment; 0 for the default. */
    /* On shared storage, it then follows on the loop, and resumes its owner after each change. A
     * node leads it only for a moment, when a reserve asks for that, and what it writes is
     * confirmed once every node has it. */
    bool read_everywhere;
} hf_journal_conf;

/* Blocks. Makes an empty journal at path, unless any part of one is there. */
bool hf_journal_create(const hf_journal_conf *conf, hf_err *err);

/* Touches no disk, and leaves the owner suspended. */
hf_journal *hf_journal_new(const hf_journal_conf *conf);
/* Takes volume, which a thread has opened at its path, or NULL. With one that is empty, the next
 * call does not block. */
void hf_journal_give_volume(hf_journal *journal, hf_volume *volume);
/* Blocks while it replays, then resumes the owner. After a failure other than damage it keeps
 * trying by itself. On shared storage it does nothing: see duty.h. */
bool hf_journal_open(hf_journal *journal, hf_err *err);
/* Suspends the owner and begins to close; with destroy, removes the files afterwards. */
void hf_journal_close(hf_journal *journal, bool destroy);
bool hf_journal_is_closed(const hf_journal *journal);
/* Only once it is closed, or if it never opened. */
void hf_journal_free(hf_journal *journal);

/* Whether several nodes share its storage. */
bool hf_journal_is_shared(const hf_journal *journal);
/* Fails, with the reason, while the owner is suspended. */
bool hf_journal_check(const hf_journal *journal, hf_err *err);

typedef struct {
    const char *fault; /* Why it is not serving, if damage or its storage is the reason. */
    bool full;
    bool closing;
    uint64_t free_bytes, total_bytes; /* Of the disk; 0 if unknown. */
} hf_journal_health;

hf_journal_health hf_journal_get_health(const hf_journal *journal);

typedef struct {
    hf_histogram syncs; /* Of batches. These three count from hf_journal_new. */
    uint64_t failed_syncs, written_bytes;
    uint64_t size_bytes, live_bytes; /* 0 while the owner is suspended. */
} hf_journal_figures;

hf_journal_figures hf_journal_get_figures(const hf_journal *journal);

/* As the disk fills, each is refused before the next, so that a full journal can still be emptied.
 */
typedef enum { HF_CLAIM_GROW, HF_CLAIM_DRAIN, HF_CLAIM_COMPACT } hf_claim;

/* Checks that bytes more may be appended in this callback, counting hf_blob_size for each blob.
 * Fails with HF_E_AGAIN, HF_E_DISK_FULL, or the reason for being suspended. */
bool hf_journal_reserve(hf_journal *journal, hf_claim claim, size_t bytes, hf_err *err);
/* Whether the disk is so full that nothing live may grow any more, or draining could get stuck.
 * Sends are refused well before that. */
bool hf_journal_is_tight(const hf_journal *journal);
/* Runs task when something that failed with HF_E_AGAIN or HF_E_DISK_FULL may succeed. */
void hf_journal_retry_later(hf_journal *journal, hf_task *task);
/* Runs all those tasks, for whoever had a reason of its own to fail with HF_E_AGAIN. */
void hf_journal_retry_now(hf_journal *journal);

/* The buffer to append records to, until control returns to the loop. */
GString *hf_journal_records(hf_journal *journal);
size_t hf_blob_size(size_t head_size, size_t body_size);
/* A record in the same batch must refer to it. */
hf_blob hf_journal_add_blob(hf_journal *journal, hf_bytes head, hf_bytes body);
/* Appends *blob again as it is, damaged or not, and updates it. Fails as reading does. */
bool hf_journal_copy_blob(hf_journal *journal, hf_blob *blob, hf_err *err);

/* Higher than every id before it, restarts included. It becomes durable with the next record. */
uint64_t hf_journal_next_id(hf_journal *journal);
/* The same, for a caller that has just read the clock. */
uint64_t hf_journal_next_id_at(hf_journal *journal, int64_t now_ms);
uint64_t hf_journal_last_id(const hf_journal *journal);

/* Ids follow the clock where they can, so that they stay unique even after a restore from a backup,
 * and one tells when it was issued. */
enum { HF_ID_BITS_PER_MS = 20 };

static inline uint64_t hf_first_id_at(int64_t time_ms)
{
    return (uint64_t)time_ms << HF_ID_BITS_PER_MS;
}

static inline int64_t hf_id_time_ms(uint64_t id)
{
    return (int64_t)(id >> HF_ID_BITS_PER_MS);
}

/* Calls waiter back, perhaps at once, when all that was appended so far is synced. */
void hf_journal_await(hf_journal *journal, hf_waiter *waiter);
/* After a slice of long work: whoever waits for the open batch is not to sit through another. */
void hf_journal_stop_gathering(hf_journal *journal);

typedef struct {
    hf_bytes head, body;
    size_t body_size;
} hf_blob_parts;

/* Verifies what it reads. The parts are valid until the journal next reads or adds a blob. Fails
 * with HF_E_AGAIN while a thread fetches it, with HF_E_DAMAGED or with HF_E_IO. If only the body is
 * damaged, the head is still set. */
bool hf_journal_read(hf_journal *journal, hf_blob blob, bool with_body, hf_blob_parts *parts,
                     hf_err *err);

/* The offset of the batch being filled or replayed. */
uint64_t hf_journal_position(const hf_journal *journal);
/* The owner's state depends on something at offset, a blob's or a record's position, that costs
 * bytes to append anew. Nothing is dropped until it has been released. */
void hf_journal_retain(hf_journal *journal, uint64_t offset, size_t bytes);
void hf_journal_release(hf_journal *journal, uint64_t offset, size_t bytes);
/* For an owner's replay: whether blob ends within the batches so far, as any that it names must. */
bool hf_journal_has_replayed(const hf_journal *journal, hf_blob blob);
