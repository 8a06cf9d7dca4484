/* One message, from its lease to its settlement. */
#include "push/state.h"

/* A damaged message that cannot be dead-lettered waits for a person. */
enum { DAMAGED_DELAY_MS = 3600 * 1000 };

typedef struct {
    hf_listener *listener;
    GList link;
    hf_receipt receipt;
    uint32_t retries;
    size_t attempts;
    bool damaged;
    char *origin; /* In a replay. */

    hf_trial trial;
    hf_waiter synced;
    hf_parcel parcel; /* Owns its body. */
    size_t bytes;

    char *error;
    int64_t failed_ms, retry_after_ms, backoff_ms;
} delivery;

static void pack(delivery *self, const hf_queued *queued)
{
    hf_listener *listener = self->listener;
    hf_parcel *parcel = &self->parcel;
    hf_bytes body = queued->message.body;
    hf_webhook_id(queued->tenant, queued->id, parcel->id);
    parcel->headers = hf_sender_headers(listener->sender, hf_push_content_type(&queued->message));
    hf_add_message_headers(parcel->headers, queued);
    parcel->body = (hf_bytes){g_memdup2(body.data, body.size), body.size};
    self->bytes = body.size + parcel->headers->len;
    listener->bytes += self->bytes;
    listener->commons->bytes += self->bytes;
}

static void unpack(delivery *self)
{
    hf_parcel_clear(&self->parcel);
    g_free((char *)g_steal_pointer(&self->parcel.body.data));
    self->listener->bytes -= self->bytes;
    self->listener->commons->bytes -= self->bytes;
    self->bytes = 0;
}

void hf_delivery_take(hf_receiver *receiver, const hf_queued *queued, hf_receipt receipt)
{
    hf_listener *listener = HF_OWNER(receiver, hf_listener, receiver);
    int64_t max_retries = listener->policy.retry.max_retries;
    delivery *self = g_new(delivery, 1);
    *self = (delivery){
        .listener = listener,
        .link.data = self,
        .receipt = receipt,
        .retries = queued->retries,
        .attempts = queued->attempt_count,
        .damaged = queued->damaged,
        .trial = {.id = queued->id,
                  .blamed_before = queued->retries > 0 && queued->retries >= queued->attempt_count,
                  .last_chance = max_retries != HF_UNLIMITED && queued->retries >= max_retries &&
                                 queued->queue_kind == HF_QUEUE && !queued->origin},
    };
    if (listener->definition->target == HF_TO_ORIGIN)
        self->origin = g_strdup(queued->origin);
    if (listener->sender && !queued->damaged)
        pack(self, queued);
    hf_flow_begin(&listener->flow, &listener->plan, &self->trial,
                  hf_monotonic_us(listener->runtime));
    g_queue_push_tail_link(&listener->taken, &self->link);
    listener->commons->messages++;
}

static void note_failure(delivery *self, const hf_push_result *result, int64_t now_us)
{
    hf_listener *listener = self->listener;
    uint32_t chance = 0;
    hf_random(listener->runtime, &chance, sizeof chance);
    self->backoff_ms =
        hf_policy_retry_delay_ms(&listener->policy, self->retries + 1, chance / 0x1p32);
    self->trial.backoff_us = self->backoff_ms * 1000;
    self->failed_ms = hf_now_ms(listener->runtime);
    self->retry_after_ms = result->retry_after_ms;
    self->error = g_strndup(result->error.data, result->error.size);
    listener->failed++;
    hf_listener_note_error(listener, result->error, now_us);
}

static void end(delivery *self, const hf_push_result *result)
{
    hf_listener *listener = self->listener;
    int64_t now_us = hf_monotonic_us(listener->runtime);
    if (result->outcome == HF_PUSH_DELIVERED) {
        listener->delivered++;
        listener->last_delivered_us = now_us;
    } else if (result->error.data) {
        note_failure(self, result, now_us);
    }
    unpack(self);
    hf_flow_end(&listener->flow, &self->trial, result, now_us);
    hf_listener_wake(listener);
}

static void on_pushed(hf_parcel *parcel, const hf_push_result *result)
{
    end(HF_OWNER(parcel, delivery, parcel), result);
}

static void on_synced(hf_waiter *waiter, const hf_err *failure)
{
    delivery *self = HF_OWNER(waiter, delivery, synced);
    hf_listener *listener = self->listener;
    if (failure || listener->halted ||
        !hf_flow_may_send(&listener->flow, &self->trial, hf_monotonic_us(listener->runtime))) {
        end(self, &(hf_push_result){.outcome = HF_PUSH_UNSENT});
        return;
    }
    self->parcel.done = on_pushed;
    hf_sender_send(listener->sender, &self->parcel);
}

static bool is_refusal_by_target(hf_code code)
{
    return code == HF_E_NO_QUEUE || code == HF_E_QUEUE_FULL || code == HF_E_SEND_DISABLED;
}

/* The move follows the lease in one journal, so it need not wait for a sync. */
static void forward(delivery *self)
{
    hf_listener *listener = self->listener;
    const hf_address *to = &listener->definition->to;
    hf_queue *target = NULL;
    hf_err err;
    if ((listener->definition->target == HF_TO_ORIGIN ||
         (target = hf_tenant_find(listener->tenant, to->kind, hf_text(to->name), &err))) &&
        hf_forward(listener->tenant, self->receipt, target, 0, &err))
        end(self, &(hf_push_result){.outcome = HF_PUSH_DELIVERED});
    else if (err.code == HF_E_AGAIN)
        end(self, &(hf_push_result){.outcome = HF_PUSH_UNSENT});
    else if (self->origin && is_refusal_by_target(err.code) &&
             hf_listener_pass_over(listener, self->origin))
        end(self, &(hf_push_result){.outcome = HF_PUSH_UNSENT, .error = hf_text(err.message)});
    else
        end(self, &(hf_push_result){.outcome = HF_PUSH_OUTAGE, .error = hf_text(err.message)});
}

void hf_deliveries_launch(hf_listener *listener)
{
    for (GList *link; (link = g_queue_pop_head_link(&listener->taken));) {
        delivery *self = link->data;
        g_queue_push_tail_link(&listener->unsettled, link);
        if (self->damaged) {
            end(self, &(hf_push_result){.outcome = HF_PUSH_UNSENT,
                                        .error = HF_LITERAL("damaged: it cannot be read back")});
        } else if (listener->sender) {
            self->synced.done = on_synced;
            hf_tenant_await(listener->tenant, &self->synced);
        } else {
            forward(self);
        }
    }
}

static hf_verdict noted(const delivery *self, int64_t delay_ms, bool uncharged)
{
    return (hf_verdict){.outcome = HF_NACK,
                        .error = hf_text(self->error),
                        .at_ms = self->failed_ms,
                        .uncharged = uncharged,
                        .has_delay = true,
                        .delay_ms = MAX(delay_ms, self->retry_after_ms)};
}

/* A message's first failure is noted, which also marks it as no longer fresh; a long outage adds no
 * more. One that opens the breaker again and again is held back longer each time, so that the
 * others get on. */
static hf_verdict pardon(const delivery *self)
{
    if (!self->listener->sender)
        return (hf_verdict){.outcome = HF_RECALL};
    if (self->attempts == 0)
        return noted(self, 0, true);
    if (!self->trial.probe && self->trial.outcome == HF_PUSH_OUTAGE)
        return noted(self, hf_outage_backoff_ms(self->attempts), true);
    return self->retry_after_ms > 0 && !self->trial.probe ? noted(self, 0, true)
                                                          : (hf_verdict){.outcome = HF_RELEASE};
}

static hf_verdict verdict_on(const delivery *self)
{
    const hf_trial *trial = &self->trial;
    if (trial->outcome == HF_PUSH_DELIVERED)
        return (hf_verdict){.outcome = HF_ACK};
    if (trial->outcome == HF_PUSH_UNSENT)
        return self->damaged ? noted(self, DAMAGED_DELAY_MS, true)
                             : (hf_verdict){.outcome = HF_RECALL};
    if (trial->outcome == HF_PUSH_REJECTED)
        return (hf_verdict){.outcome = HF_NACK, .error = hf_text(self->error), .permanent = true};
    return trial->pardoned ? pardon(self) : noted(self, self->backoff_ms, false);
}

static void settle(delivery *self, hf_verdict verdict)
{
    hf_listener *listener = self->listener;
    hf_settle_unattended(listener->tenant, &verdict, self->receipt);
    listener->commons->messages--;
    g_queue_unlink(&listener->unsettled, &self->link);
    g_free(self->origin);
    g_free(self->error);
    g_free(self);
}

void hf_deliveries_settle(hf_listener *listener, int64_t now_us)
{
    for (hf_trial *trial; (trial = hf_flow_next_ruling(&listener->flow, now_us));) {
        delivery *self = HF_OWNER(trial, delivery, trial);
        settle(self, verdict_on(self));
    }
}

void hf_deliveries_abandon(hf_listener *listener)
{
    hf_flow_pardon(&listener->flow);
    hf_deliveries_settle(listener, hf_monotonic_us(listener->runtime));
    for (GList *link = listener->unsettled.head, *next; link; link = next) {
        delivery *self = link->data;
        next = link->next;
        hf_waiter_cancel(&self->synced);
        unpack(self);
        settle(self, (hf_verdict){.outcome = self->parcel.done ? HF_RELEASE : HF_RECALL});
    }
}
