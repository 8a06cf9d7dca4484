#include "core/send.h"

#include "core/content.h"
#include "core/match.h"
#include "core/state.h"

#include <inttypes.h>

static bool check(const hf_queue *queue, const hf_outgoing *outgoing, size_t *bytes, hf_err *err)
{
    const hf_message *message = &outgoing->message;
    if (message->body.size > (size_t)queue->policy.max_message_bytes)
        return hf_fail(err, HF_E_TOO_LARGE,
                       "the body has %zu bytes, and queue '%s' takes at most %" PRId64
                       "; its maxMessageBytes can be raised to %d",
                       message->body.size, queue->name, queue->policy.max_message_bytes,
                       HF_MAX_BODY_BYTES);
    if (outgoing->delay_ms < 0 || outgoing->delay_ms > HF_MAX_DURATION_MS || outgoing->ttl_ms < 0 ||
        outgoing->ttl_ms > HF_MAX_DURATION_MS)
        return hf_fail(err, HF_E_INVALID, "a delay or a time to live must be from 0 to ten years");
    if (outgoing->idempotency_key.size > HF_MAX_HEADER_BYTES)
        return hf_fail(err, HF_E_INVALID, "the idempotency key has %zu bytes, and the limit is %d",
                       outgoing->idempotency_key.size, HF_MAX_HEADER_BYTES);
    if (!hf_content_check(message, bytes, err))
        return false;
    *bytes += 2 * HF_RECORD_NUMBER_BYTES + message->key.size;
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

static bool admit(hf_queue *queue, size_t count, size_t bytes, hf_err *err)
{
    const hf_policy *policy = &queue->policy;
    if (!policy->send_enabled)
        return hf_fail(err, HF_E_SEND_DISABLED,
                       "queue '%s' is not taking messages; set its sendEnabled to true",
                       queue->name);
    if (policy->max_depth != HF_UNLIMITED &&
        hf_queue_depth(queue) + count > (size_t)policy->max_depth)
        return hf_fail(err, HF_E_QUEUE_FULL,
                       "queue '%s' holds %zu of at most %" PRId64
                       " messages; receive some, or raise its maxDepth",
                       queue->name, hf_queue_depth(queue), policy->max_depth);
    return hf_tenant_reserve(queue->tenant, HF_CLAIM_GROW, bytes, err);
}

static int64_t expiry_ms(const hf_policy *policy, int64_t ttl_ms, int64_t now_ms)
{
    if (policy->expire_after_ms != HF_UNLIMITED &&
        (ttl_ms == 0 || policy->expire_after_ms < ttl_ms))
        ttl_ms = policy->expire_after_ms;
    return ttl_ms > 0 ? now_ms + ttl_ms : 0;
}

static void store(hf_queue *queue, hf_outgoing *outgoing, int64_t now_ms)
{
    hf_tenant *tenant = queue->tenant;
    hf_record seen = {.kind = HF_RECORD_DEDUP};
    if (is_duplicate(queue, outgoing, now_ms, &seen.dedup)) /* Perhaps of one in the same batch. */
        return;

    hf_message message = outgoing->message;
    if (message.timestamp_ms == 0)
        message.timestamp_ms = now_ms;
    outgoing->id = hf_journal_next_id(tenant->journal);
    hf_record record = {
        .kind = HF_RECORD_MESSAGE,
        .message = {.id = outgoing->id,
                    .queue_id = queue->id,
                    .position = outgoing->id,
                    .priority = message.priority,
                    .content = hf_content_write(tenant, &message),
                    .fingerprint = hf_fingerprint(message.correlation_id),
                    .due_ms = hf_never_early_ms(now_ms, outgoing->delay_ms),
                    .expires_ms = expiry_ms(&queue->policy, outgoing->ttl_ms, now_ms),
                    .key = message.key}};
    hf_tenant_write(tenant, &record);

    if (outgoing->idempotency_key.size > 0 && queue->policy.dedup_window_ms > 0) {
        seen.dedup.message_id = outgoing->id;
        seen.dedup.until_ms = now_ms + queue->policy.dedup_window_ms;
        hf_tenant_write(tenant, &seen);
    }
}

bool hf_send(hf_queue *queue, hf_outgoing *messages, size_t count, hf_err *err)
{
    if (count > HF_MAX_BATCH_MESSAGES)
        return hf_fail(err, HF_E_TOO_LARGE, "a batch can have at most %d messages, not %zu",
                       HF_MAX_BATCH_MESSAGES, count);
    int64_t now_ms = hf_now_ms(queue->tenant->runtime);
    size_t new_count = 0;
    size_t new_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        size_t bytes = 0;
        hf_dedup_record digest;
        if (!check(queue, &messages[i], &bytes, err))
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
    if (!admit(queue, new_count, new_bytes, err))
        return false;
    for (size_t i = 0; i < count; i++)
        store(queue, &messages[i], now_ms);
    return true;
}
