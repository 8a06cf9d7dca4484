#include "core/set.h"

#include <string.h>

enum {
    CHUNK_ITEMS = 256,
    FIRST_CHUNK_ITEMS = 2,
    /* Items leave in runs, long after they came: bodies have pushed them out of the cache since. */
    REMOVALS_AHEAD = 2,
};

/* Never empty. Only a set's sole chunk may have less than the full capacity. */
struct hf_chunk {
    hf_rank floor; /* After every item of the chunk before, and not after any of its own. */
    hf_chunk *previous, *next;
    uint32_t count, capacity;
    uint32_t finger; /* Where the last search ended. Only a guess: items move. */
    hf_handle items[];
};

static hf_rank rank_of(const hf_set *set, hf_handle handle)
{
    return set->order->rank_of(hf_slab_at(set->order->slab, handle));
}

static int compare_floors(const void *a, const void *b)
{
    return hf_rank_compare(*(const hf_rank *)a, *(const hf_rank *)b);
}

/* The chunk where rank belongs, in a set that is not empty. */
static hf_chunk *chunk_for(const hf_set *set, hf_rank rank)
{
    if (set->first == set->last || !hf_rank_before(rank, set->last->floor))
        return set->last;
    if (hf_rank_before(rank, set->first->next->floor))
        return set->first;
    return ((hf_chunk *)g_tree_node_value(g_tree_upper_bound(set->chunks, &rank)))->previous;
}

/* The number of items in chunk that are not after rank. */
static uint32_t count_up_to(const hf_set *set, hf_chunk *chunk, hf_rank rank)
{
    if (!hf_rank_before(rank, rank_of(set, chunk->items[chunk->count - 1])))
        return chunk->count;
    int against_first = hf_rank_compare(rank, rank_of(set, chunk->items[0]));
    if (against_first <= 0)
        return against_first == 0;
    /* A run of acknowledgements finds each item in the place that the one before has left, and a
     * run of deliveries in the next. */
    for (uint32_t at = chunk->finger; at < MIN(chunk->finger + 2, chunk->count); at++) {
        if (hf_rank_equal(rank, rank_of(set, chunk->items[at])))
            return (chunk->finger = at) + 1;
    }
    uint32_t low = 1;
    for (uint32_t high = chunk->count - 1; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (hf_rank_before(rank, rank_of(set, chunk->items[middle])))
            high = middle;
        else
            low = middle + 1;
    }
    chunk->finger = low - 1;
    return low;
}

static hf_chunk *resize(hf_chunk *chunk, uint32_t capacity)
{
    hf_chunk *resized = g_realloc(chunk, sizeof *chunk + capacity * sizeof(hf_handle));
    if (!chunk)
        *resized = (hf_chunk){0};
    resized->capacity = capacity;
    return resized;
}

/* Moves the items from index on to a new chunk after chunk. The first chunk is never in the tree.
 */
static hf_chunk *split(hf_set *set, hf_chunk *chunk, uint32_t index, hf_rank floor)
{
    hf_chunk *added = resize(NULL, CHUNK_ITEMS);
    added->floor = floor;
    added->count = chunk->count - index;
    memcpy(added->items, chunk->items + index, added->count * sizeof(hf_handle));
    chunk->count = index;

    added->previous = chunk;
    added->next = chunk->next;
    *(chunk->next ? &chunk->next->previous : &set->last) = added;
    chunk->next = added;
    if (!set->chunks)
        set->chunks = g_tree_new(compare_floors);
    g_tree_insert(set->chunks, &added->floor, added);
    return added;
}

static void drop(hf_set *set, hf_chunk *chunk)
{
    hf_chunk *leaves_tree = chunk->previous ? chunk : chunk->next;
    if (leaves_tree)
        g_tree_remove(set->chunks, &leaves_tree->floor);
    *(chunk->previous ? &chunk->previous->next : &set->first) = chunk->next;
    *(chunk->next ? &chunk->next->previous : &set->last) = chunk->previous;
    g_free(chunk);
}

void hf_set_clear(hf_set *set)
{
    for (hf_chunk *chunk = set->first, *next; chunk; chunk = next) {
        next = chunk->next;
        g_free(chunk);
    }
    g_clear_pointer(&set->chunks, g_tree_unref);
    *set = (hf_set){.order = set->order};
}

/* Splitting where the new item goes keeps chunks full when items arrive in order. */
static hf_chunk *make_room(hf_set *set, hf_chunk *chunk, uint32_t *index, hf_rank rank)
{
    if (chunk->capacity < CHUNK_ITEMS)
        return set->first = set->last = resize(chunk, chunk->capacity * 2);
    if (*index < chunk->count) {
        split(set, chunk, *index, rank_of(set, chunk->items[*index]));
        return chunk;
    }
    *index = 0;
    if (!chunk->next || chunk->next->count == CHUNK_ITEMS)
        return split(set, chunk, chunk->count, rank);
    chunk->next->floor = rank;
    return chunk->next;
}

void hf_set_add(hf_set *set, hf_handle handle)
{
    uint32_t index = 0;
    hf_chunk *chunk = NULL;
    if (set->count++ == 0) {
        chunk = set->first = set->last = resize(NULL, FIRST_CHUNK_ITEMS);
    } else {
        hf_rank rank = rank_of(set, handle);
        chunk = chunk_for(set, rank);
        index = count_up_to(set, chunk, rank);
        if (chunk->count == chunk->capacity)
            chunk = make_room(set, chunk, &index, rank);
    }
    memmove(chunk->items + index + 1, chunk->items + index,
            (chunk->count++ - index) * sizeof(hf_handle));
    chunk->items[index] = handle;
}

static bool merge_if_sparse(hf_set *set, hf_chunk *chunk, hf_chunk *next)
{
    if (!chunk || !next || chunk->count + next->count > CHUNK_ITEMS / 2)
        return false;
    memcpy(chunk->items + chunk->count, next->items, next->count * sizeof(hf_handle));
    chunk->count += next->count;
    drop(set, next);
    return true;
}

void hf_set_remove(hf_set *set, hf_handle handle)
{
    hf_rank rank = rank_of(set, handle);
    hf_chunk *chunk = chunk_for(set, rank);
    uint32_t after = chunk->items[0] == handle ? 1 : count_up_to(set, chunk, rank);
    g_assert(after > 0 && chunk->items[after - 1] == handle);
    memmove(chunk->items + after - 1, chunk->items + after,
            (chunk->count-- - after) * sizeof(hf_handle));
    set->count--;
    if (chunk->count == 0) {
        drop(set, chunk);
        return;
    }
    if (after - 1 + REMOVALS_AHEAD < chunk->count)
        hf_slab_prefetch(set->order->slab, chunk->items[after - 1 + REMOVALS_AHEAD]);
    if (!merge_if_sparse(set, chunk->previous, chunk))
        merge_if_sparse(set, chunk, chunk->next);
}

hf_handle hf_set_find(const hf_set *set, hf_rank rank)
{
    if (set->count == 0)
        return 0;
    hf_chunk *chunk = chunk_for(set, rank);
    uint32_t after = count_up_to(set, chunk, rank);
    hf_handle nearest = after > 0 ? chunk->items[after - 1] : 0;
    return nearest && hf_rank_equal(rank_of(set, nearest), rank) ? nearest : 0;
}

hf_handle hf_set_first(const hf_set *set)
{
    return set->count > 0 ? set->first->items[0] : 0;
}

static hf_set_iterator iterator_at(const hf_chunk *chunk, uint32_t index)
{
    if (index < chunk->count)
        return (hf_set_iterator){chunk->items[index], index, chunk};
    return chunk->next ? (hf_set_iterator){chunk->next->items[0], 0, chunk->next}
                       : (hf_set_iterator){0};
}

hf_set_iterator hf_set_after(const hf_set *set, hf_rank rank)
{
    if (set->count == 0)
        return (hf_set_iterator){0};
    hf_chunk *chunk = chunk_for(set, rank);
    return iterator_at(chunk, count_up_to(set, chunk, rank));
}

void hf_set_advance(hf_set_iterator *iterator)
{
    *iterator = iterator_at(iterator->chunk, iterator->index + 1);
}

/* At the item before index. */
static hf_set_iterator iterator_before(const hf_chunk *chunk, uint32_t index)
{
    if (index > 0)
        return iterator_at(chunk, index - 1);
    return chunk->previous ? iterator_at(chunk->previous, chunk->previous->count - 1)
                           : (hf_set_iterator){0};
}

hf_set_iterator hf_set_before(const hf_set *set, hf_rank rank)
{
    if (set->count == 0)
        return (hf_set_iterator){0};
    hf_chunk *chunk = chunk_for(set, rank);
    hf_set_iterator at = iterator_before(chunk, count_up_to(set, chunk, rank));
    if (at.handle && hf_rank_equal(rank_of(set, at.handle), rank))
        hf_set_retreat(&at);
    return at;
}

void hf_set_retreat(hf_set_iterator *iterator)
{
    *iterator = iterator_before(iterator->chunk, iterator->index);
}

size_t hf_set_count_from(const hf_set *set, hf_set_iterator iterator, hf_rank last)
{
    if (!iterator.handle || hf_rank_before(last, rank_of(set, iterator.handle)))
        return 0;
    hf_chunk *final = chunk_for(set, last);
    size_t count = count_up_to(set, final, last);
    for (const hf_chunk *chunk = iterator.chunk; chunk != final; chunk = chunk->next)
        count += chunk->count;
    return count - iterator.index;
}
