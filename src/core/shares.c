#include "core/shares.h"

enum { SHARE_BYTES = 80 }; /* With its place in the table. */

typedef struct {
    hf_blob blob; /* First, so that a blob finds it. The history refers to a shorter one. */
    hf_blob copy;
    size_t references;
} share;

static guint hash_blob(const void *blob)
{
    return g_int64_hash(&((const hf_blob *)blob)->offset);
}

static gboolean is_same_blob(const void *a, const void *b)
{
    const hf_blob *first = a;
    const hf_blob *second = b;
    return first->offset == second->offset && first->size == second->size;
}

void hf_shares_init(hf_shares *shares, hf_memory *memory)
{
    *shares = (hf_shares){g_hash_table_new_full(hash_blob, is_same_blob, g_free, NULL), memory};
}

void hf_shares_clear(hf_shares *shares)
{
    shares->memory->used -= (size_t)SHARE_BYTES * g_hash_table_size(shares->by_blob);
    g_hash_table_unref(shares->by_blob);
}

bool hf_shares_add(hf_shares *shares, hf_blob blob)
{
    share *found = g_hash_table_lookup(shares->by_blob, &blob);
    if (!found) {
        found = g_memdup2(&(share){.blob = blob}, sizeof *found);
        g_hash_table_add(shares->by_blob, found);
        shares->memory->used += SHARE_BYTES;
    }
    return ++found->references == 1;
}

bool hf_shares_remove(hf_shares *shares, hf_blob blob)
{
    share *found = g_hash_table_lookup(shares->by_blob, &blob);
    if (--found->references > 0)
        return false;
    g_hash_table_remove(shares->by_blob, found);
    shares->memory->used -= SHARE_BYTES;
    return true;
}

hf_blob *hf_shares_copy_of(const hf_shares *shares, hf_blob blob)
{
    return &((share *)g_hash_table_lookup(shares->by_blob, &blob))->copy;
}
