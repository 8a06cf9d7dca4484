#include "access/recent.h"

#include <sodium.h>

typedef struct {
    uint64_t digest[crypto_shorthash_siphashx24_BYTES / sizeof(uint64_t)];
    int64_t value;
    GList link;
} entry;

struct hf_recent {
    uint8_t secret[crypto_shorthash_siphashx24_KEYBYTES];
    size_t capacity;
    GHashTable *entries;
    GQueue by_use; /* The least recently used first. */
};

static guint hash_entry(const void *item)
{
    return (guint)((const entry *)item)->digest[0];
}

static gboolean same_entry(const void *a, const void *b)
{
    const entry *first = a;
    const entry *second = b;
    return memcmp(first->digest, second->digest, sizeof first->digest) == 0;
}

hf_recent *hf_recent_new(hf_runtime *runtime, size_t capacity)
{
    hf_recent *recent = g_new0(hf_recent, 1);
    hf_random(runtime, recent->secret, sizeof recent->secret);
    recent->capacity = capacity;
    recent->entries = g_hash_table_new_full(hash_entry, same_entry, g_free, NULL);
    return recent;
}

void hf_recent_free(hf_recent *recent)
{
    g_hash_table_unref(recent->entries);
    g_free(recent);
}

/* Leaves key's digest in wanted. */
static entry *use(hf_recent *recent, hf_bytes key, entry *wanted)
{
    crypto_shorthash_siphashx24((uint8_t *)wanted->digest, (const uint8_t *)key.data, key.size,
                                recent->secret);
    entry *found = g_hash_table_lookup(recent->entries, wanted);
    if (found) {
        g_queue_unlink(&recent->by_use, &found->link);
        g_queue_push_tail_link(&recent->by_use, &found->link);
    }
    return found;
}

int64_t hf_recent_get(hf_recent *recent, hf_bytes key)
{
    entry wanted = {0};
    const entry *found = use(recent, key, &wanted);
    return found ? found->value : 0;
}

void hf_recent_set(hf_recent *recent, hf_bytes key, int64_t value)
{
    entry wanted = {0};
    entry *found = use(recent, key, &wanted);
    if (!found) {
        if (recent->by_use.length == recent->capacity)
            g_hash_table_remove(recent->entries, g_queue_pop_head_link(&recent->by_use)->data);
        found = g_memdup2(&wanted, sizeof wanted);
        found->link.data = found;
        g_queue_push_tail_link(&recent->by_use, &found->link);
        g_hash_table_add(recent->entries, found);
    }
    found->value = value;
}
