/* dedup.h: the idempotency keys that a tenant's queues have seen lately, as digests. */
#pragma once

#include "core/record.h"
#include "core/set.h"

typedef struct {
    hf_dedup_record record;
    uint64_t position; /* Of the record in the journal. */
} hf_dedup_item;

typedef struct {
    hf_slab items;
    hf_order by_digest, by_age;
    hf_set digests, ages;
} hf_dedup;

void hf_dedup_init(hf_dedup *dedup, hf_memory *memory);
void hf_dedup_clear(hf_dedup *dedup);

/* A record with only its digest set. */
hf_dedup_record hf_dedup_digest(uint64_t queue_id, hf_bytes key);
/* The id of the message that was sent with this digest within its window, or 0. */
uint64_t hf_dedup_find(const hf_dedup *dedup, const hf_dedup_record *digest, int64_t now_ms);
void hf_dedup_apply(hf_dedup *dedup, hf_journal *journal, const hf_dedup_record *record);

/* When the oldest window ends; 0 if there is none. */
int64_t hf_dedup_deadline_ms(const hf_dedup *dedup);
void hf_dedup_forget_oldest(hf_dedup *dedup, hf_journal *journal);
