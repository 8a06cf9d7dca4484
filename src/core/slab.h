/* slab.h: many small structs of one size, with no overhead each, named by 32-bit handles so that
 * the sets that order them stay small too. A struct never moves. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* What the indexes of all tenants may take, and do. Any thread. */
typedef struct {
    size_t budget;
    atomic_size_t used;
} hf_memory;

typedef uint32_t hf_handle; /* 0 is none. */

enum { HF_SLAB_PAGE_ITEMS = 256 };

typedef struct {
    char *items; /* NULL while none is in use. */
    uint16_t used;
    uint16_t first_free; /* Each free item holds the index of the next. */
} hf_slab_page;

typedef struct {
    size_t item_bytes;
    size_t charge_bytes; /* For each item: itself and its places in sets. */
    hf_memory *memory;
    GArray *pages;     /* Of hf_slab_page. */
    GArray *with_room; /* Numbers of the pages that are not full; the last is used first. */
} hf_slab;

void hf_slab_init(hf_slab *slab, size_t item_bytes, size_t set_count, hf_memory *memory);
/* Frees every item too. */
void hf_slab_clear(hf_slab *slab);

/* An item for the caller to fill. */
hf_handle hf_slab_take(hf_slab *slab);
void hf_slab_give_back(hf_slab *slab, hf_handle handle);

static inline void *hf_slab_at(const hf_slab *slab, hf_handle handle)
{
    hf_handle index = handle - 1;
    return g_array_index(slab->pages, hf_slab_page, index / HF_SLAB_PAGE_ITEMS).items +
           index % HF_SLAB_PAGE_ITEMS * slab->item_bytes;
}

/* Has the processor fetch it. An item may lie across two lines of the cache. */
static inline void hf_slab_prefetch(const hf_slab *slab, hf_handle handle)
{
    const char *item = hf_slab_at(slab, handle);
    __builtin_prefetch(item);
    __builtin_prefetch(item + slab->item_bytes - 1);
}
