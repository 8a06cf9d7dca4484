/* set.h: slab items in order, at about four bytes each.
 * Handles lie in sorted chunks under a tree. Each operation takes logarithmic time, and constant
 * time at either end, where a queue does its work. */
#pragma once

#include "core/rank.h"
#include "core/slab.h"

/* No two items of a set have the same rank, and an item's rank stays the same while it is in one.
 */
typedef struct {
    const hf_slab *slab;
    hf_rank (*rank_of)(const void *item);
} hf_order;

typedef struct hf_chunk hf_chunk;

/* Starts zeroed but for order, which is borrowed. */
typedef struct {
    const hf_order *order;
    size_t count;
    hf_chunk *first, *last;
    GTree *chunks; /* Only once there are several. */
} hf_set;

void hf_set_clear(hf_set *set);
void hf_set_add(hf_set *set, hf_handle handle);
/* The item must be in the set. */
void hf_set_remove(hf_set *set, hf_handle handle);

/* These give 0 if there is no such item. */
hf_handle hf_set_find(const hf_set *set, hf_rank rank);
hf_handle hf_set_first(const hf_set *set);

/* Valid until the set changes. */
typedef struct {
    hf_handle handle; /* 0 at the end. */
    uint32_t index;
    const hf_chunk *chunk;
} hf_set_iterator;

/* At the first item whose rank is after this one. */
hf_set_iterator hf_set_after(const hf_set *set, hf_rank rank);
void hf_set_advance(hf_set_iterator *iterator);
/* At the last item whose rank is before this one. */
hf_set_iterator hf_set_before(const hf_set *set, hf_rank rank);
void hf_set_retreat(hf_set_iterator *iterator);

/* The items from iterator's on whose rank is not after last. It takes a step for each chunk. */
size_t hf_set_count_from(const hf_set *set, hf_set_iterator iterator, hf_rank last);
