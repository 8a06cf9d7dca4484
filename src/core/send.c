#include "core/send.h"

#include "core/content.h"
#include "core/state.h"

bool hf_outgoing_check(const hf_queue *queue, const hf_outgoing *outgoing, size_t *bytes,
                       hf_err *err)
{
    if (outgoing->delay_ms < 0 || outgoing->delay_ms > HF_MAX_DURATION_MS || outgoing->ttl_ms < 0 ||
        outgoing->ttl_ms > HF_MAX_DURATION_MS)
        return hf_fail(err, HF_E_INVALID, "a delay or a time to live must be from 0 to ten years");
    if (outgoing->idempotency_key.size > HF_MAX_HEADER_BYTES)
        return hf_fail(err, HF_E_INVALID, "the idempotency key has %zu bytes, and the limit is %d",
                       outgoing->idempotency_key.size, HF_MAX_HEADER_BYTES);
    if (!hf_content_check(queue, &outgoing->message, bytes, err))
        return false;
    *bytes += 2 * HF_RECORD_NUMBER_BYTES;
    return true;
}

/* Sets the outgoing's id if it is a duplicate. Otherwise digest, if it has a key, is to be kept. */
static bool is_duplicate(const hf_queue *queue, hf_outgoing *outgoing, int64_t now_ms,
                         hf_dedup_record *digest)
{
    outgoing->id = 0;
    if (outgoing->idempotency_key.size > 0) {
        *digest = hf_dedup_digest(queue->id, outgoing->idempotency_key);
        outgoing->id = hf_dedup_find(&queue->tenant->dedup, digest, now_ms);
    }
    outgoing->duplicate = outgoing->id != 0;
    return outgoing->duplicate;
}

void hf_outgoing_store(hf_queue *queue, hf_outgoing *outgoing, int64_t now_ms,
                       hf_message_record *record)
{
    hf_message message = outgoing->message;
    if (message.timestamp_ms == 0)
        message.timestamp_ms = now_ms;
    record->id = record->position = outgoing->id = hf_journal_next_id(queue->tenant->journal);
    record->queue_id = queue->id;
    record->due_ms = hf_never_early_ms(now_ms, outgoing->delay_ms);
    record->expires_ms = hf_policy_expiry_ms(&queue->policy, outgoing->ttl_ms, now_ms);
    hf_content_write(queue, &message, record);
    record->priority = message.priority;
}

static void store(hf_queue *queue, hf_outgoing *outgoing, int64_t now_ms)
{
    hf_dedup_record digest;
    if (is_duplicate(queue, outgoing, now_ms, &digest)) /* Perhaps of one in the same batch. */
        return;
    hf_record record = {.kind = HF_RECORD_MESSAGE};
    hf_outgoing_store(queue, outgoing, now_ms, &record.message);
    hf_tenant_write(queue->tenant, &record);

    if (outgoing->idempotency_key.size > 0 && queue->policy.dedup_window_ms > 0) {
        digest.message_id = outgoing->id;
        digest.until_ms = now_ms + queue->policy.dedup_window_ms;
        hf_tenant_write(queue->tenant, &(hf_record){.kind = HF_RECORD_DEDUP, .dedup = digest});
    }
}

bool hf_send(hf_queue *queue, hf_outgoing *messages, size_t count, hf_err *err)
{
    HF_ASSERT(queue->policy.kind == HF_QUEUE);
    if (count > HF_MAX_BATCH_MESSAGES)
        return hf_fail(err, HF_E_TOO_LARGE, "a batch can have at most %d messages, not %zu",
                       HF_MAX_BATCH_MESSAGES, count);
    int64_t now_ms = hf_now_ms(queue->tenant->runtime);
    size_t new_count = 0;
    size_t new_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        size_t bytes = 0;
        hf_dedup_record digest;
        if (!hf_outgoing_check(queue, &messages[i], &bytes, err))
            return count > 1 ? hf_wrap(err, "messages[%zu]", i) : false;
        if (!is_duplicate(queue, &messages[i], now_ms, &digest)) {
            new_count++;
            new_bytes += bytes;
        }
    }
    /* A sender who lost the first answer gets it again, even if the queue has since filled. */
    if (new_count == 0)
        return true;
    if (new_bytes > HF_MAX_BATCH_BYTES)
        return hf_fail(err, HF_E_TOO_LARGE, "a batch can take at most %d bytes, not %zu",
                       HF_MAX_BATCH_BYTES, new_bytes);
    if (!hf_queue_check_room(queue, new_count, err) ||
        !hf_tenant_reserve(queue->tenant, HF_CLAIM_GROW, new_bytes, err))
        return false;
    for (size_t i = 0; i < count; i++)
        store(queue, &messages[i], now_ms);
    return true;
}
