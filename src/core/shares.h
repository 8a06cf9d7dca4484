/* shares.h: the blobs that several messages refer to, as the copies of a published one do. Each
 * counts as live once, and compaction copies it once. */
#pragma once

#include "core/slab.h"
#include "journal/journal.h"

typedef struct {
    GHashTable *by_blob;
    hf_memory *memory;
} hf_shares;

void hf_shares_init(hf_shares *shares, hf_memory *memory);
void hf_shares_clear(hf_shares *shares);

/* These say whether that was the first reference, or the last. */
bool hf_shares_add(hf_shares *shares, hf_blob blob);
bool hf_shares_remove(hf_shares *shares, hf_blob blob);

/* Where compaction last copied a blob that is still referred to; zeroed if it has not. */
hf_blob *hf_shares_copy_of(const hf_shares *shares, hf_blob blob);
