#include "core/dedup.h"

#include <sodium.h>

enum { RECORD_BYTES = 40 };

static hf_rank digest_rank(const void *item)
{
    const hf_dedup_record *record = item;
    return (hf_rank){record->digest[0], record->digest[1]};
}

static hf_rank age_rank(const void *item)
{
    const hf_dedup_record *record = item;
    return (hf_rank){(uint64_t)record->until_ms, record->message_id};
}

void hf_dedup_init(hf_dedup *dedup, hf_memory *memory)
{
    *dedup = (hf_dedup){.by_digest = {&dedup->items, digest_rank},
                        .by_age = {&dedup->items, age_rank},
                        .digests.order = &dedup->by_digest,
                        .ages.order = &dedup->by_age};
    hf_slab_init(&dedup->items, sizeof(hf_dedup_item), 3, memory);
}

void hf_dedup_clear(hf_dedup *dedup)
{
    hf_set_clear(&dedup->digests);
    hf_set_clear(&dedup->ages);
    hf_slab_clear(&dedup->items);
}

/* A collision would drop a message, so the hash is one that nobody can steer. */
hf_dedup_record hf_dedup_digest(uint64_t queue_id, hf_bytes key)
{
    char queue[crypto_generichash_KEYBYTES_MIN] = {0};
    char digest[2 * sizeof(uint64_t)];
    hf_store_u64(queue, queue_id);
    crypto_generichash((uint8_t *)digest, sizeof digest, (const uint8_t *)key.data, key.size,
                       (const uint8_t *)queue, sizeof queue);
    return (hf_dedup_record){
        .digest = {hf_load_u64(digest), hf_load_u64(digest + sizeof(uint64_t))}};
}

uint64_t hf_dedup_find(const hf_dedup *dedup, const hf_dedup_record *digest, int64_t now_ms)
{
    hf_handle handle = hf_set_find(&dedup->digests, digest_rank(digest));
    const hf_dedup_item *item = handle ? hf_slab_at(&dedup->items, handle) : NULL;
    return item && item->record.until_ms > now_ms ? item->record.message_id : 0;
}

static void forget(hf_dedup *dedup, hf_journal *journal, hf_handle handle)
{
    const hf_dedup_item *item = hf_slab_at(&dedup->items, handle);
    hf_journal_release(journal, item->position, RECORD_BYTES);
    hf_set_remove(&dedup->digests, handle);
    hf_set_remove(&dedup->ages, handle);
    hf_slab_give_back(&dedup->items, handle);
}

void hf_dedup_apply(hf_dedup *dedup, hf_journal *journal, const hf_dedup_record *record)
{
    hf_handle handle = hf_set_find(&dedup->digests, digest_rank(record));
    if (handle)
        forget(dedup, journal, handle);
    handle = hf_slab_take(&dedup->items);
    hf_dedup_item *item = hf_slab_at(&dedup->items, handle);
    *item = (hf_dedup_item){*record, hf_journal_position(journal)};
    hf_journal_retain(journal, item->position, RECORD_BYTES);
    hf_set_add(&dedup->digests, handle);
    hf_set_add(&dedup->ages, handle);
}

int64_t hf_dedup_deadline_ms(const hf_dedup *dedup)
{
    hf_handle oldest = hf_set_first(&dedup->ages);
    return oldest ? ((const hf_dedup_item *)hf_slab_at(&dedup->items, oldest))->record.until_ms : 0;
}

void hf_dedup_forget_oldest(hf_dedup *dedup, hf_journal *journal)
{
    forget(dedup, journal, hf_set_first(&dedup->ages));
}
