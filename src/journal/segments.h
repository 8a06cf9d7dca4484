/* segments.h: a journal's stream of bytes, kept in pre-written files.
 *
 * A manifest says which offsets must be there, so a missing or shortened file is damage and never a
 * shorter journal. A file is whole and synced before the manifest covers it, and is reused or
 * removed only after the manifest has let it go.
 *
 * Calls block unless they say otherwise. Reads may run at any time on any thread, beside one write
 * and one of grow, trim and mark. */
#pragma once

#include "journal/disk.h"
#include "journal/format.h"

typedef struct hf_segments hf_segments;

/* Makes an empty journal in path, whose parent exists. Does nothing if path holds any part of one.
 */
bool hf_segments_create(hf_disk *disk, const char *path, uint64_t salt, uint64_t start,
                        hf_err *err);
/* Fails with HF_E_DAMAGED, naming what is missing. */
hf_segments *hf_segments_open(hf_disk *disk, const char *path, hf_err *err);
/* Opens what is left of one, only to read it, and adds a sentence to damage for each fault. */
hf_segments *hf_segments_inspect(hf_disk *disk, const char *path, GPtrArray *damage, hf_err *err);
/* Accepts NULL. */
void hf_segments_free(hf_segments *segments);
/* Removes a journal that is not open. */
bool hf_segments_destroy(hf_disk *disk, const char *path, hf_err *err);

typedef struct {
    hf_label manifest;
    uint64_t first_limit;   /* Trimming frees a file only from here on. */
    uint64_t largest_bytes; /* Of any one segment. */
    uint64_t last_bytes;
} hf_extent;

/* Does not block. */
hf_extent hf_segments_extent(hf_segments *segments);

/* Writes and syncs. */
bool hf_segments_write(hf_segments *segments, uint64_t offset, hf_bytes bytes, hf_err *err);
bool hf_segments_read(hf_segments *segments, uint64_t offset, char *out, size_t size, hf_err *err);
/* For recovery, by the rules of the disk's read_through. */
bool hf_segments_read_through(hf_segments *segments, uint64_t offset, char *out, size_t size,
                              hf_err *err);
/* Does not block: false if it would have to. */
bool hf_segments_read_cached(hf_segments *segments, uint64_t offset, char *out, size_t size);

/* A range of offsets whose files stay open, so that it can outlast a trim. Any thread. */
typedef struct hf_stretch hf_stretch;

typedef enum {
    HF_STRETCH_KEPT,
    HF_STRETCH_DROPPED, /* It can be read, but takes space that the journal has given back. */
    HF_STRETCH_LOST,    /* A read, even one that has just ended, may have got other bytes. */
} hf_stretch_state;

/* Does not block. The range must not have been trimmed. */
hf_stretch *hf_segments_hold(hf_segments *segments, uint64_t offset, size_t size);
void hf_stretch_free(hf_stretch *stretch);
hf_stretch_state hf_stretch_get_state(const hf_stretch *stretch);
/* Like the reads above, but from a position within the stretch. */
bool hf_stretch_read(const hf_stretch *stretch, size_t position, char *out, size_t size,
                     hf_err *err);
bool hf_stretch_read_cached(const hf_stretch *stretch, size_t position, char *out, size_t size);

/* Each of these also notes in the manifest that all before `synced` is confirmed. */

/* Raises the limit by size. After HF_E_DISK_FULL nothing has changed; any other failure is final.
 */
bool hf_segments_grow(hf_segments *segments, uint64_t size, uint64_t synced, hf_err *err);
/* Gives up what lies before start. Freed files of at least least_bytes raise the limit until it
 * reaches wanted_limit; the others are removed. So is one that a stretch holds, unless least_bytes
 * is 0, which says that no file can be spared. */
bool hf_segments_trim(hf_segments *segments, uint64_t start, uint64_t wanted_limit,
                      uint64_t least_bytes, uint64_t synced, hf_err *err);
bool hf_segments_mark(hf_segments *segments, uint64_t synced, hf_err *err);

/* Keeps bytes that recovery cut off at offset in a file of their own, whose path it returns. */
char *hf_segments_keep_torn(hf_segments *segments, uint64_t offset, hf_bytes bytes, hf_err *err);
