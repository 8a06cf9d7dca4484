/* storage.h: where journals keep their bytes: in files (files.h), or in a database that several
 * nodes share. Calls block unless they say otherwise, and may come from any thread.
 *
 * A failure is HF_E_IO if what was asked for may be at fault, and HF_E_UNAVAILABLE if the storage
 * as a whole is away. */
#pragma once

#include "journal/format.h"

typedef struct hf_storage hf_storage;
typedef struct hf_volume hf_volume;
typedef struct hf_stretch hf_stretch;
typedef struct hf_inspection hf_inspection;

/* A journal as it was at some moment. */
typedef struct {
    char *path;
    uint64_t salt, start, end;
    hf_stretch *bytes; /* From start to end. */
} hf_capture;

/* What a repair has made of a journal. */
typedef struct {
    const char *path, *draft;
    uint64_t end;        /* The confirmed_end of its inspection. */
    bool needs_no_nodes; /* None may have a lease. */
    const char *kept;    /* Where the original goes, with the report. */
    const char *report;
} hf_replacement;

/* Embed it. A path names a journal, as it would in a data directory. */
struct hf_storage {
    /* Makes an empty journal, unless any part of one is there. */
    bool (*create)(hf_storage *storage, const char *path, uint64_t salt, uint64_t start,
                   hf_err *err);
    /* Fails with HF_E_DAMAGED, naming what is missing. */
    hf_volume *(*open)(hf_storage *storage, const char *path, hf_err *err);
    /* Opens what is left of one, only to read it, and adds a sentence to damage for each fault. */
    hf_volume *(*inspect)(hf_storage *storage, const char *path, GPtrArray *damage, hf_err *err);
    /* Removes one that is not open, if it is there. */
    bool (*destroy)(hf_storage *storage, const char *path, hf_err *err);
    /* The names in directory, in byte order. The caller owns the result. */
    GPtrArray *(*list)(hf_storage *storage, const char *directory, hf_err *err);

    /* These two do not block. The first leaves both as they are if it cannot tell. */
    void (*measure)(hf_storage *storage, uint64_t *free_bytes, uint64_t *total_bytes);
    /* Only if it is shared: fails once other nodes may have gone on without this one. */
    bool (*check_lease)(hf_storage *storage, hf_err *err);

    /* These two only if it is shared. */

    /* An hf_capture of the journal at path, or with NULL of every one, by path and all at one
     * moment, whoever writes them. The caller owns the result and all in it, and frees each stretch
     * where it may block. */
    GArray *(*capture)(hf_storage *storage, const char *path, hf_err *err);
    /* All or nothing. Fails with HF_E_IN_USE if the journal has changed, or for a node. */
    bool (*replace)(hf_storage *storage, const hf_replacement *replacement, hf_err *err);
};

static inline bool hf_storage_is_shared(const hf_storage *storage)
{
    return storage->check_lease != NULL;
}

/* Sets *has to whether there is anything in directory. */
static inline bool hf_storage_has_any(hf_storage *storage, const char *directory, bool *has,
                                      hf_err *err)
{
    g_autoptr(GPtrArray) names = storage->list(storage, directory, err);
    *has = names && names->len > 0;
    return names != NULL;
}

/* Fails if reads may have failed because the storage as a whole is away. */
static inline bool hf_storage_check_reach(hf_storage *storage, hf_err *err)
{
    return !hf_storage_is_shared(storage) || storage->check_lease(storage, err);
}

typedef struct {
    hf_label manifest;
    uint64_t first_limit;   /* Trimming frees a segment only from here on. */
    uint64_t largest_bytes; /* Of any one segment. */
    uint64_t last_bytes;
} hf_extent;

typedef bool hf_batch_visitor(void *context, const hf_marker *marker, hf_bytes records,
                              hf_err *err);

typedef struct {
    uint64_t end;         /* Where the next batch goes. */
    bool needs_successor; /* Nothing yet proves that the last records were synced. */
    bool has_more;        /* Only on shared storage, which gives a part at a time. */
} hf_replayed;

/* One journal's stream of bytes. Reads may run at any time, beside one write and one of grow and
 * trim. Where a call has `synced`, all before that offset is confirmed. */
typedef struct {
    /* Passes each batch to visit in order, and fails with HF_E_DAMAGED. On shared storage it goes
     * on from the last batch that it gave or wrote, and fails with HF_E_CONFLICT if the journal no
     * longer does. */
    bool (*replay)(hf_volume *volume, const char *name, hf_batch_visitor *visit, void *context,
                   hf_replayed *result, hf_err *err);
    /* For one that is inspected: the same, but past damage. */
    void (*survey)(hf_volume *volume, hf_batch_visitor *visit, void *context,
                   hf_inspection *inspection);

    /* Makes this the only volume that can write the journal; replay then reaches its true end.
     * Fails with HF_E_IN_USE while another node has it. */
    bool (*claim)(hf_volume *volume, hf_err *err);
    /* Ends the writing, and gives up the claim. */
    bool (*finish)(hf_volume *volume, uint64_t synced, hf_err *err);
    void (*free)(hf_volume *volume);

    /* Writes and syncs a batch. */
    bool (*write)(hf_volume *volume, uint64_t offset, hf_bytes batch, hf_err *err);
    /* Only on shared storage, and these two never block. The first does what it can of the next
     * write, which must follow. If only an answer is then left to wait for, it gives the descriptor
     * that this comes by, and otherwise -1. The second says whether that write would now return. */
    int (*begin_write)(hf_volume *volume, uint64_t offset, hf_bytes batch);
    bool (*is_answered)(hf_volume *volume);
    /* Only on shared storage: waits until every node that has a lease has replayed what it wrote.
     */
    bool (*spread)(hf_volume *volume, hf_err *err);
    /* Raises the limit by size. After HF_E_DISK_FULL nothing has changed; any other failure is
     * final. */
    bool (*grow)(hf_volume *volume, uint64_t size, uint64_t synced, hf_err *err);
    /* Gives up what lies before start. Freed segments of at least least_bytes may raise the limit,
     * until it reaches wanted_limit. One that a stretch holds is not used for that, unless
     * least_bytes is 0, which says that none can be spared. */
    bool (*trim)(hf_volume *volume, uint64_t start, uint64_t wanted_limit, uint64_t least_bytes,
                 uint64_t synced, hf_err *err);

    /* For blobs: what lies between them may read as zeros. */
    bool (*read)(hf_volume *volume, uint64_t offset, char *out, size_t size, hf_err *err);

    /* These three do not block. The first is false if it would have to. */
    bool (*read_cached)(hf_volume *volume, uint64_t offset, char *out, size_t size);
    hf_extent (*extent)(hf_volume *volume);
    /* The range must not have been trimmed. */
    hf_stretch *(*hold)(hf_volume *volume, uint64_t offset, size_t size);
} hf_volume_calls;

/* Embed it. */
struct hf_volume {
    const hf_volume_calls *calls;
};

/* Accepts NULL. */
static inline void hf_volume_free(hf_volume *volume)
{
    if (volume)
        volume->calls->free(volume);
}

typedef enum {
    HF_STRETCH_KEPT,
    HF_STRETCH_DROPPED, /* It can be read, but takes space that the journal has given back. */
    HF_STRETCH_LOST,    /* A read, even one that has just ended, may have got other bytes. */
} hf_stretch_state;

/* A range of a volume's offsets that can outlast a trim, and the volume. Embed it. */
struct hf_stretch {
    /* These read every byte as it was written, from a position within the stretch. */
    bool (*read)(hf_stretch *stretch, size_t position, char *out, size_t size, hf_err *err);
    bool (*read_cached)(hf_stretch *stretch, size_t position, char *out, size_t size);
    hf_stretch_state (*get_state)(hf_stretch *stretch);
    void (*free)(hf_stretch *stretch);
};
