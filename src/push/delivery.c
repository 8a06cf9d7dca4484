/* One message, from its lease to its settlement. While the failure rules have it tried again it
 * stays leased and keeps its place in the window; the flow hears only how its last try ended. */
#include "base/text.h"
#include "push/cycles.h"
#include "push/state.h"

/* A damaged message that cannot be dead-lettered waits for a person. */
enum { DAMAGED_DELAY_MS = 3600 * 1000, USUAL_HEADER_BYTES = 250 };

typedef struct {
    hf_listener *listener;
    GList link;
    hf_receipt receipt;
    uint32_t retries;
    size_t attempts;
    unsigned hops;
    bool damaged;
    char *origin; /* In a replay. */

    hf_trial trial;
    hf_waiter synced;
    const hf_push_target *target; /* Of this try. */
    const hf_rule *rules;         /* For if it fails. */
    hf_task next_try;

    /* If any target is a URL. */
    GString *headers, *body;
    GString *repeat_headers; /* If it may be sent again, and headers do not mark it as a repeat. */
    size_t bytes;
    hf_parcel parcel;
    bool sent;

    char *error;
    int64_t failed_ms, retry_after_ms, backoff_ms;
} delivery;

static GString *encode_headers(const hf_listener *listener, const hf_queued *queued)
{
    const hf_listener_definition *definition = listener->definition;
    GString *headers = g_string_sized_new(USUAL_HEADER_BYTES);
    definition->format->add_headers(headers, definition->name, queued,
                                    hf_now_ms(listener->runtime));
    return headers;
}

static void pack(delivery *self, const hf_queued *queued)
{
    hf_listener *listener = self->listener;
    const hf_message *message = &queued->message;
    hf_webhook_id(queued->tenant, queued->id, self->parcel.id);
    self->headers = encode_headers(listener, queued);
    if (self->rules && !queued->redelivered) {
        hf_queued repeat = *queued;
        repeat.redelivered = true;
        self->repeat_headers = encode_headers(listener, &repeat);
    }
    self->body = g_string_sized_new(message->body.size);
    listener->definition->format->add_body(message->kind, message->body, self->body);
    self->bytes = self->body->len + self->headers->len;
    listener->bytes += self->bytes;
    listener->commons->bytes += self->bytes;
}

static void unpack(delivery *self)
{
    hf_parcel_clear(&self->parcel);
    g_clear_pointer(&self->headers, hf_string_free);
    g_clear_pointer(&self->repeat_headers, hf_string_free);
    g_clear_pointer(&self->body, hf_string_free);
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
        .hops = queued->hops,
        .damaged = queued->damaged,
        .target = listener->definition->target,
        .rules = listener->definition->on_failure,
        .trial = {.id = queued->id,
                  .blamed_before = queued->retries > 0 && queued->retries >= queued->attempt_count,
                  .last_chance = max_retries != HF_UNLIMITED && queued->retries >= max_retries &&
                                 queued->queue_kind == HF_QUEUE && !queued->origin},
    };
    if (self->target->kind == HF_TO_ORIGIN)
        self->origin = g_strdup(queued->origin);
    if (listener->definition->has_url && !queued->damaged)
        pack(self, queued);
    hf_flow_begin(&listener->flow, &listener->plan, &self->trial,
                  hf_monotonic_us(listener->runtime));
    g_queue_push_tail_link(&listener->taken, &self->link);
    listener->commons->messages++;
}

static void note_failure(delivery *self, const hf_push_result *result, int64_t now_us)
{
    hf_listener *listener = self->listener;

    self->backoff_ms = hf_policy_retry_delay_ms(&listener->policy, self->retries + 1,
                                                hf_chance(listener->runtime));
    self->trial.backoff_us = self->backoff_ms * 1000;
    self->failed_ms = hf_now_ms(listener->runtime);
    self->retry_after_ms = result->retry_after_ms;
    g_free(self->error);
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

static void end_unsent(delivery *self)
{
    end(self, &(hf_push_result){.outcome = HF_PUSH_UNSENT});
}

static void on_next_try(hf_task *task);

static void end_try(delivery *self, const hf_push_result *result)
{
    hf_listener *listener = self->listener;
    const hf_rule *rule = hf_rules_choose(self->rules, result);
    if (!rule) {
        end(self, result);
        return;
    }
    if (listener->halted) {
        end_unsent(self); /* Its successor follows the rules from the top. */
        return;
    }
    note_failure(self, result, hf_monotonic_us(listener->runtime));
    self->target = rule->target ? rule->target : self->target;
    self->rules = rule->nested;
    self->next_try.run = on_next_try;
    hf_task_after(listener->runtime, &self->next_try, rule->wait_ms);
}

static void on_pushed(hf_parcel *parcel, const hf_push_result *result)
{
    end_try(HF_OWNER(parcel, delivery, parcel), result);
}

static bool is_first_try(const delivery *self)
{
    return !self->next_try.run;
}

static void on_synced(hf_waiter *waiter, const hf_err *failure)
{
    delivery *self = HF_OWNER(waiter, delivery, synced);
    hf_listener *listener = self->listener;
    if (failure || listener->halted ||
        (is_first_try(self) &&
         !hf_flow_may_send(&listener->flow, &self->trial, hf_monotonic_us(listener->runtime)))) {
        end_unsent(self);
        return;
    }
    hf_sender *sender = listener->senders[self->target->index];
    GString *headers = self->sent && self->repeat_headers ? self->repeat_headers : self->headers;
    hf_parcel_clear(&self->parcel);
    self->parcel.headers = hf_sender_headers(sender, hf_bytes_of(headers));
    self->parcel.body = hf_bytes_of(self->body);
    self->parcel.repeat_header = listener->definition->format->repeat_header;
    self->parcel.done = on_pushed;
    self->sent = true;
    hf_sender_send(sender, &self->parcel);
}

static bool is_refusal_by_target(hf_code code)
{
    return code == HF_E_NO_QUEUE || code == HF_E_QUEUE_FULL || code == HF_E_SEND_DISABLED;
}

/* A schedule paces whatever circle it is in, so the count starts again there. */
static bool is_paced(const delivery *self)
{
    return self->listener->definition->every_ms > 0;
}

static bool is_out_of_hops(const delivery *self)
{
    bool parks = self->target != self->listener->definition->target;
    return !is_paced(self) && self->hops >= HF_MAX_HOPS + (unsigned)parks;
}

/* The move follows the lease in one journal, so it need not wait for a sync. */
static bool move(const delivery *self, hf_err *err)
{
    hf_tenant *tenant = self->listener->tenant;
    const hf_address *to = &self->target->to;
    uint8_t hops = is_paced(self) ? 0 : (uint8_t)(self->hops + 1);
    if (self->target->kind == HF_TO_ORIGIN)
        return hf_forward(tenant, self->receipt, NULL, hops, err);
    if (to->kind == HF_TOPIC)
        return hf_target_check_exists(tenant, self->target, err) &&
               hf_forward_to_topic(tenant, self->receipt, hf_text(to->name), hops, err);
    hf_queue *queue = hf_tenant_find(tenant, to->kind, hf_text(to->name), err);
    return queue && hf_forward(tenant, self->receipt, queue, hops, err);
}

static void forward(delivery *self)
{
    hf_listener *listener = self->listener;
    hf_err err;
    if (is_out_of_hops(self)) {
        hf_err_set(&err, HF_E_INVALID,
                   "listeners have forwarded it %u times, and may be going round in a circle",
                   self->hops);
        end_try(self,
                &(hf_push_result){HF_PUSH_REJECTED, hf_text(err.message), .cause = HF_CAUSE_HOPS});
    } else if (move(self, &err)) {
        end(self, &(hf_push_result){.outcome = HF_PUSH_DELIVERED});
    } else if (err.code == HF_E_AGAIN && !is_first_try(self)) {
        hf_tenant_retry_later(listener->tenant, &self->next_try);
    } else if (err.code == HF_E_AGAIN) {
        end_unsent(self);
    } else {
        hf_push_result result = {.outcome =
                                     err.code == HF_E_TOO_LARGE ? HF_PUSH_REJECTED : HF_PUSH_OUTAGE,
                                 .error = hf_text(err.message),
                                 .cause = HF_CAUSE_SEND};
        if (self->target->kind == HF_TO_ORIGIN && is_refusal_by_target(err.code) &&
            !hf_rules_choose(self->rules, &result) && hf_listener_pass_over(listener, self->origin))
            result.outcome = HF_PUSH_UNSENT;
        end_try(self, &result);
    }
}

static void begin_try(delivery *self)
{
    if (self->target->kind == HF_TO_URL) {
        self->synced.done = on_synced;
        hf_tenant_await(self->listener->tenant, &self->synced);
    } else {
        forward(self);
    }
}

static void on_next_try(hf_task *task)
{
    begin_try(HF_OWNER(task, delivery, next_try));
}

void hf_deliveries_launch(hf_listener *listener)
{
    for (GList *link; (link = g_queue_pop_head_link(&listener->taken));) {
        delivery *self = link->data;
        g_queue_push_tail_link(&listener->unsettled, link);
        if (self->damaged)
            end(self, &(hf_push_result){.outcome = HF_PUSH_UNSENT,
                                        .error = HF_LITERAL("damaged: it cannot be read back")});
        else
            begin_try(self);
    }
}

void hf_deliveries_cut_short(hf_listener *listener)
{
    for (GList *link = listener->unsettled.head; link; link = link->next) {
        delivery *self = link->data;
        if (hf_task_is_scheduled(&self->next_try)) {
            hf_task_cancel(&self->next_try);
            end_unsent(self);
        }
    }
}

static hf_verdict put_back(const delivery *self)
{
    return (hf_verdict){.outcome = self->sent ? HF_RELEASE : HF_RECALL};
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
    if (!self->sent)
        return put_back(self);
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
        return self->damaged ? noted(self, DAMAGED_DELAY_MS, true) : put_back(self);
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
        settle(self, put_back(self));
    }
}
