#include "core/send.h"

#include "core/content.h"
#include "core/plan.h"
#include "core/state.h"
#include "core/topic.h"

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

hf_outgoing *hf_outgoing_copy(const hf_outgoing *outgoing)
{
    hf_outgoing copy = *outgoing;
    hf_message *message = &copy.message;
    hf_bytes *borrowed[] = {&copy.idempotency_key,  &message->message_id, &message->correlation_id,
                            &message->key,          &message->type,       &message->reply_to,
                            &message->content_type, &message->topic,      &message->wire,
                            &message->properties,   &message->body};
    size_t size = sizeof copy;
    for (size_t i = 0; i < G_N_ELEMENTS(borrowed); i++)
        size += borrowed[i]->size;
    hf_outgoing *block = g_malloc(size);
    char *at = (char *)(block + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(borrowed); at += borrowed[i++]->size) {
        if (borrowed[i]->data)
            borrowed[i]->data = memcpy(at, borrowed[i]->data, borrowed[i]->size);
    }
    *block = copy;
    return block;
}

void hf_outgoing_place(const hf_queue *queue, const hf_outgoing *outgoing,
                       hf_message_record *record)
{
    record->queue_id = queue->id;
    record->due_ms = hf_never_early_ms(outgoing->sent_ms, outgoing->delay_ms);
    record->expires_ms = hf_policy_expiry_ms(&queue->policy, outgoing->ttl_ms, outgoing->sent_ms);
}

static bool send_all(hf_plan *plan, hf_queue *destination, hf_outgoing *messages, size_t count,
                     hf_err *err)
{
    if (count > HF_MAX_BATCH_MESSAGES)
        return hf_fail(err, HF_E_TOO_LARGE, "a batch can have at most %d messages, not %zu",
                       HF_MAX_BATCH_MESSAGES, count);
    for (size_t i = 0; i < count; i++) {
        if (!hf_plan_add(plan, destination, &messages[i], err))
            return count > 1 ? hf_wrap(err, "messages[%zu]", i) : false;
    }
    if (!hf_plan_reserve(plan, 0, err))
        return false;
    hf_plan_store(plan);
    return true;
}

bool hf_send(hf_queue *queue, hf_outgoing *messages, size_t count, hf_err *err)
{
    HF_ASSERT(queue->policy.kind == HF_QUEUE);
    return send_all(hf_plan_begin(queue->tenant, (hf_publisher){0}), queue, messages, count, err);
}

bool hf_send_as(hf_tenant *tenant, hf_publisher publisher, hf_destination to, hf_outgoing *messages,
                size_t count, hf_err *err)
{
    hf_plan *plan = hf_plan_begin(tenant, publisher);
    hf_queue *destination = hf_plan_destination(plan, to, err);
    return destination && send_all(plan, destination, messages, count, err);
}

bool hf_publish(hf_tenant *tenant, hf_bytes topic, hf_outgoing *messages, size_t count, hf_err *err)
{
    return hf_send_as(tenant, (hf_publisher){0}, (hf_destination){HF_TOPIC, topic}, messages, count,
                      err);
}
