/* segments.h: a journal's stream of bytes, kept in pre-written files.
 *
 * A manifest says which offsets must be there, so a missing or shortened file is damage and never a
 * shorter journal. A file is whole and synced before the manifest covers it, and is reused or
 * removed only after the manifest has let it go.
 *
 * The calls are those of storage.h, which has their contracts. */
#pragma once

#include "journal/disk.h"
#include "journal/storage.h"

typedef struct hf_segments hf_segments;

/* path's parent exists. */
bool hf_segments_create(hf_disk *disk, const char *path, uint64_t salt, uint64_t start,
                        hf_err *err);
hf_segments *hf_segments_open(hf_disk *disk, const char *path, hf_err *err);
hf_segments *hf_segments_inspect(hf_disk *disk, const char *path, GPtrArray *damage, hf_err *err);
void hf_segments_free(hf_segments *segments);

hf_extent hf_segments_extent(hf_segments *segments);

/* These take any range of bytes. */
bool hf_segments_write(hf_segments *segments, uint64_t offset, hf_bytes bytes, hf_err *err);
bool hf_segments_read(hf_segments *segments, uint64_t offset, char *out, size_t size, hf_err *err);
/* For recovery, by the rules of the disk's read_through. */
bool hf_segments_read_through(hf_segments *segments, uint64_t offset, char *out, size_t size,
                              hf_err *err);
bool hf_segments_read_cached(hf_segments *segments, uint64_t offset, char *out, size_t size);
/* Keeps the range's files open. */
hf_stretch *hf_segments_hold(hf_segments *segments, uint64_t offset, size_t size);

/* Each of these three notes `synced` in the manifest. */
bool hf_segments_grow(hf_segments *segments, uint64_t size, uint64_t synced, hf_err *err);
bool hf_segments_trim(hf_segments *segments, uint64_t start, uint64_t wanted_limit,
                      uint64_t least_bytes, uint64_t synced, hf_err *err);
bool hf_segments_mark(hf_segments *segments, uint64_t synced, hf_err *err);

/* Keeps bytes that recovery cut off at offset in a file of their own, whose path it returns. */
char *hf_segments_keep_torn(hf_segments *segments, uint64_t offset, hf_bytes bytes, hf_err *err);
