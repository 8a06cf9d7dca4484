#include "core/transfer.h"

#include "core/state.h"

#include <inttypes.h>

/* Its own key if that is free, else its id. A transfer never overwrites. */
static void choose_entry_key(hf_transfer *transfer, const hf_queue *store)
{
    hf_message_record *message = &transfer->record.message;
    for (unsigned tries = 0;
         message->entry_key.size == 0 || hf_store_lookup(store, message->entry_key); tries++) {
        if (tries == 0)
            g_snprintf(transfer->entry_key, sizeof transfer->entry_key, "%" PRIu64, message->id);
        else
            g_snprintf(transfer->entry_key, sizeof transfer->entry_key, "%" PRIu64 "-%u",
                       message->id, tries + 1);
        message->entry_key = hf_text(transfer->entry_key);
    }
}

void hf_transfer_address(hf_transfer *transfer, hf_queue *target)
{
    hf_message_record *message = &transfer->record.message;
    message->queue_id = target->id;
    message->position = hf_journal_next_id(target->tenant->journal);
    message->lease = 0;
    message->suspect = false;
    if (target->policy.kind == HF_STORE)
        choose_entry_key(transfer, target);
    else
        message->entry_key = (hf_bytes){0};
}

size_t hf_transfer_bytes(const hf_tenant *tenant, const hf_entry *entry)
{
    hf_transfer transfer = {.record = hf_entry_record(tenant, entry)};
    return hf_message_record_bytes(&transfer.record.message) + sizeof transfer.entry_key;
}

hf_queue *hf_replay_target(hf_tenant *tenant, const hf_entry *entry, hf_err *err)
{
    hf_message_record message = hf_entry_record(tenant, entry).message;
    if (message.origin_id == 0) {
        hf_err_set(
            err, HF_E_CONFLICT,
            "message %" PRIu64
            " is not a dead letter; replay from where the dead letters are parked, or move it",
            entry->id);
        return NULL;
    }
    return hf_tenant_find(tenant, HF_QUEUE, message.origin, err);
}

bool hf_move_entry(hf_tenant *tenant, const hf_entry *entry, hf_queue *target, bool replaying,
                   uint8_t hops, size_t extra_bytes, hf_err *err)
{
    size_t bytes = hf_transfer_bytes(tenant, entry) + extra_bytes;
    bool gains_key = target->policy.kind == HF_STORE;
    if (!hf_queue_check_room(target, 1, err) ||
        !(gains_key ? hf_tenant_reserve_growth(tenant, bytes, err)
                    : hf_tenant_reserve(tenant, HF_CLAIM_DRAIN, bytes, err)))
        return false;

    hf_transfer transfer = {.record = hf_entry_record(tenant, entry)};
    hf_message_record *message = &transfer.record.message;
    int64_t now_ms = hf_now_ms(tenant->runtime);
    /* A sender's delay and lifetime still hold; a backoff, a lease and a store's retention do not.
     */
    if (hf_has_failed(message) || message->lease)
        message->due_ms = 0;
    bool was_stored = hf_entry_queue(tenant, entry)->policy.kind == HF_STORE;
    int64_t ttl_ms =
        was_stored || message->expires_ms == 0 ? 0 : MAX(message->expires_ms - now_ms, 1);
    message->expires_ms = hf_policy_expiry_ms(&target->policy, ttl_ms, now_ms);

    hf_transfer_address(&transfer, target);
    if (replaying) {
        message->position = message->origin_position;
        hf_browse_leave_out(&target->browsers, message->id);
    }
    message->origin = (hf_bytes){0};
    message->origin_id = message->origin_position = 0;
    message->retries = message->crashes = 0;
    message->hops = hops;
    message->unreadable = false;
    hf_tenant_write(tenant, &transfer.record);
    return true;
}

void hf_heir_init(hf_heir *heir, const hf_tenant *tenant, const hf_entry *entry)
{
    heir->record = hf_entry_record(tenant, entry);
    hf_message_record *message = &heir->record.message;
    hf_bytes *borrowed[] = {&message->attempts, &message->origin, &message->entry_key};
    char *at = heir->text;
    for (size_t i = 0; i < G_N_ELEMENTS(borrowed); at += borrowed[i++]->size) {
        if (borrowed[i]->size > 0)
            borrowed[i]->data = memcpy(at, borrowed[i]->data, borrowed[i]->size);
    }
    if (message->lease)
        message->due_ms = 0;
    message->id = message->lease = 0;
    message->key = (hf_bytes){0};
    message->redelivered = message->suspect = message->unreadable = false;
}
