/* cache.h: the batches that this node wrote last, so that a message that is soon received is not
 * read back from the database. Any thread; no call waits for more than a copy. */
#pragma once

#include "base/bytes.h"

typedef struct hf_cache hf_cache;
/* One journal's part of it. */
typedef struct hf_shelf hf_shelf;

/* The oldest batches of all shelves give way, to stay within budget. */
hf_cache *hf_cache_new(size_t budget);
/* Only after its shelves. */
void hf_cache_free(hf_cache *cache);

hf_shelf *hf_shelf_new(hf_cache *cache);
void hf_shelf_free(hf_shelf *shelf);

/* Copies a batch. */
void hf_shelf_add(hf_shelf *shelf, uint64_t offset, hf_bytes bytes);
/* Forgets the batches from offset on. */
void hf_shelf_truncate(hf_shelf *shelf, uint64_t offset);
/* False unless it has all of the range. */
bool hf_shelf_read(hf_shelf *shelf, uint64_t offset, char *out, size_t size);
