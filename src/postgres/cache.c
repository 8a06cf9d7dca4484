/* A journal's bytes fill pieces of one size, so that the oldest piece can take the newest bytes.
 * With a block for each batch, the heap keeps giving pages back and faulting them in again. */
#include "postgres/cache.h"

#include <pthread.h>

enum {
    PIECE_BYTES = 64 * 1024,
    LARGEST_SHARE = 4, /* A batch that would take more than one part in this many is left out. */
};

struct hf_cache {
    pthread_mutex_t lock; /* Over all below, and the shelves. */
    size_t budget;
    GQueue by_age;
};

struct hf_shelf {
    hf_cache *cache;
    GTree *pieces; /* As keys, which it owns. */
};

typedef struct {
    uint64_t end; /* First, so that an offset can stand for a piece in a search. */
    size_t size;
    hf_shelf *shelf;
    GList age;
    char bytes[PIECE_BYTES];
} piece;

hf_cache *hf_cache_new(size_t budget)
{
    hf_cache *cache = g_new(hf_cache, 1);
    *cache = (hf_cache){.lock = PTHREAD_MUTEX_INITIALIZER, .budget = budget};
    return cache;
}

void hf_cache_free(hf_cache *cache)
{
    pthread_mutex_destroy(&cache->lock);
    g_free(cache);
}

static int by_end(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static void free_piece(void *data)
{
    piece *self = data;
    g_queue_unlink(&self->shelf->cache->by_age, &self->age);
    g_free(self);
}

hf_shelf *hf_shelf_new(hf_cache *cache)
{
    hf_shelf *shelf = g_new(hf_shelf, 1);
    *shelf = (hf_shelf){cache, g_tree_new_full(by_end, NULL, free_piece, NULL)};
    return shelf;
}

void hf_shelf_free(hf_shelf *shelf)
{
    pthread_mutex_lock(&shelf->cache->lock);
    g_tree_unref(shelf->pieces);
    pthread_mutex_unlock(&shelf->cache->lock);
    g_free(shelf);
}

/* A new one while the budget allows, and then the oldest. It is on no shelf. */
static piece *take_piece(hf_cache *cache)
{
    piece *oldest = NULL;
    pthread_mutex_lock(&cache->lock);
    if (cache->by_age.length >= MAX(cache->budget / sizeof(piece), 1)) {
        oldest = g_queue_pop_head_link(&cache->by_age)->data;
        g_tree_steal(oldest->shelf->pieces, oldest);
    }
    pthread_mutex_unlock(&cache->lock);
    return oldest ? oldest : g_new(piece, 1);
}

/* Returns how many of the bytes fitted. The pieces keep their order, since this is the last. */
static size_t top_up(hf_shelf *shelf, uint64_t offset, hf_bytes bytes)
{
    size_t count = 0;
    pthread_mutex_lock(&shelf->cache->lock);
    GTreeNode *node = g_tree_node_last(shelf->pieces);
    piece *last = node ? g_tree_node_key(node) : NULL;
    if (last && last->end == offset) {
        count = MIN(bytes.size, PIECE_BYTES - last->size);
        memcpy(last->bytes + last->size, bytes.data, count);
        last->size += count;
        last->end += count;
        g_queue_unlink(&shelf->cache->by_age, &last->age);
        g_queue_push_tail_link(&shelf->cache->by_age, &last->age);
    }
    pthread_mutex_unlock(&shelf->cache->lock);
    return count;
}

void hf_shelf_add(hf_shelf *shelf, uint64_t offset, hf_bytes bytes)
{
    hf_cache *cache = shelf->cache;
    if (bytes.size > cache->budget / LARGEST_SHARE)
        return;
    for (size_t at = top_up(shelf, offset, bytes); at < bytes.size; at += PIECE_BYTES) {
        piece *added = take_piece(cache);
        added->size = MIN(bytes.size - at, (size_t)PIECE_BYTES);
        added->end = offset + at + added->size;
        added->shelf = shelf;
        added->age = (GList){.data = added};
        memcpy(added->bytes, bytes.data + at, added->size);

        pthread_mutex_lock(&cache->lock);
        g_queue_push_tail_link(&cache->by_age, &added->age);
        g_tree_replace(shelf->pieces, added, NULL);
        pthread_mutex_unlock(&cache->lock);
    }
}

void hf_shelf_truncate(hf_shelf *shelf, uint64_t offset)
{
    pthread_mutex_lock(&shelf->cache->lock);
    for (GTreeNode *node; (node = g_tree_upper_bound(shelf->pieces, &offset));) {
        piece *found = g_tree_node_key(node);
        if (found->end - offset >= found->size) {
            g_tree_remove(shelf->pieces, found);
        } else {
            found->size -= found->end - offset;
            found->end = offset;
        }
    }
    pthread_mutex_unlock(&shelf->cache->lock);
}

bool hf_shelf_read(hf_shelf *shelf, uint64_t offset, char *out, size_t size)
{
    pthread_mutex_lock(&shelf->cache->lock);
    for (GTreeNode *node = g_tree_upper_bound(shelf->pieces, &offset); node && size > 0;
         node = g_tree_node_next(node)) {
        const piece *found = g_tree_node_key(node);
        size_t rest = found->end - offset;
        if (rest > found->size)
            break;
        size_t count = MIN(size, rest);
        memcpy(out, found->bytes + (found->size - rest), count);
        offset += count;
        out += count;
        size -= count;
    }
    pthread_mutex_unlock(&shelf->cache->lock);
    return size == 0;
}
