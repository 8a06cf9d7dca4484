/* volume.h: one journal in the database, as the files of this directory share it.
 *
 * Its row in holdfast.journals is the fence: a batch is stored by a statement that moves the row's
 * end, and only if the row still has the writer's epoch. A claim raises the epoch. */
#pragma once

#include "postgres/database.h"

#include <pthread.h>

enum { HF_PIECE_BYTES = 8000 }; /* Of blobs or of records: what fits a page. */

/* A row of batches_N that begins a batch. Any other has the next piece of its records. */
#define HF_PG_IS_BATCH "epoch <> 0"

#define HF_PG_DEPOSED "another node has taken it over"

/* It holds whole batches, from start up to the next segment's. */
typedef struct {
    int64_t id;
    uint64_t start;
    bool lacks_batches, lacks_blobs; /* Those tables. Only a pinned volume looks. */
} hf_pg_segment;

typedef struct {
    uint64_t start, end;
    int64_t epoch;
} hf_pg_batch;

/* Counted, since a stretch may outlast it. */
typedef struct {
    hf_volume volume;
    hf_database *database;
    hf_shelf *shelf;
    int64_t id;
    uint64_t salt;
    bool is_pinned;

    int64_t epoch;                  /* Of its claim. */
    hf_pg_batch last;               /* That it has replayed or written; zeroed if there is none. */
    hf_sql *appending;              /* Has a write that has begun; or NULL. */
    _Atomic uint64_t segment_bytes; /* When the last has this many, another begins. */
    _Atomic int64_t spare;          /* An emptied segment, which is not among those below; or 0. */

    pthread_mutex_t lock; /* Over all below. Never held during a call to the database. */
    GArray *segments;     /* By start. */
    uint64_t start, limit;
    GQueue stretches;
    bool closed;
} hf_pg_volume;

static inline hf_pg_volume *hf_pg_volume_of(hf_volume *volume)
{
    return HF_OWNER(volume, hf_pg_volume, volume);
}

/* volume.c: claiming and trimming. */

/* With no segments yet. */
hf_pg_volume *hf_pg_volume_new(hf_database *database, int64_t id, uint64_t salt, uint64_t start);
hf_volume *hf_pg_volume_open(hf_database *database, const char *path, hf_err *err);
void hf_pg_volume_unref(hf_pg_volume *self);

/* append.c: as in storage.h. */

int hf_pg_begin_write(hf_volume *volume, uint64_t offset, hf_bytes batch);
bool hf_pg_is_answered(hf_volume *volume);
bool hf_pg_write(hf_volume *volume, uint64_t offset, hf_bytes batch, hf_err *err);

/* segments.c */

hf_extent hf_pg_extent(hf_volume *volume);
/* The segment that holds offset, and where it ends. False if none does. */
bool hf_pg_segment_at(hf_pg_volume *self, uint64_t offset, hf_pg_segment *segment, uint64_t *end);
/* The segment for a batch at offset: the last. If that is full, the first of these gives false, and
 * the second a new one. */
bool hf_pg_has_room(hf_pg_volume *self, uint64_t offset, hf_pg_segment *segment);
bool hf_pg_find_room(hf_pg_volume *self, uint64_t offset, hf_pg_segment *segment, hf_err *err);
/* Those before the start, but for a spare. One that is being read is left for another time. */
bool hf_pg_drop_passed(hf_pg_volume *self, hf_err *err);

/* replay.c */

bool hf_pg_replay(hf_volume *volume, const char *name, hf_batch_visitor *visit, void *context,
                  hf_replayed *result, hf_err *err);
/* A statement for the start, marker, whole records and epoch of the segment's batches whose start
 * meets the condition, in order. The caller frees it. */
char *hf_pg_select_batches(hf_pg_segment segment, const char *condition);
/* Fails, saying that the batch there is damaged or missing. */
bool hf_pg_fail_at(uint64_t offset, hf_err *err);
/* These verify the start, the marker and then the records, which are a row's first columns. */
bool hf_pg_decode_marker(const hf_pg_volume *self, const hf_rows *rows, int row, hf_marker *marker);
bool hf_pg_decode_batch(const hf_pg_volume *self, const hf_rows *rows, int row, hf_marker *marker,
                        hf_err *err);

/* read.c */

bool hf_pg_read(hf_volume *volume, uint64_t offset, char *out, size_t size, hf_err *err);
bool hf_pg_read_cached(hf_volume *volume, uint64_t offset, char *out, size_t size);
/* Every byte as it was written. A batch that is damaged or missing fails it, unless there is
 * has_bad_row: then zeros stand for what cannot be placed, and a damaged row sets that. */
bool hf_pg_read_whole(hf_pg_volume *self, uint64_t offset, char *out, size_t size,
                      bool *has_bad_row, hf_err *err);
hf_stretch *hf_pg_hold(hf_volume *volume, uint64_t offset, size_t size);
/* Under lock: the least offset that a stretch holds, or UINT64_MAX. */
uint64_t hf_pg_least_held(const hf_pg_volume *self);

/* pinned.c: as in storage.h. database is a session. */

GArray *hf_pg_capture(hf_database *database, const char *path, hf_err *err);
hf_volume *hf_pg_inspect(hf_database *database, const char *path, GPtrArray *damage, hf_err *err);
