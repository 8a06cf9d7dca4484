/* receive.c: leasing messages, after acknowledging earlier ones.
 *
 * Messages are encoded as the core delivers them, and the reply leaves when the receive finishes or
 * the server stops. If it does not get out whole, its messages go back to the queue at once. */
#include "api/native/handlers.h"

#include "api/native/filter.h"
#include "api/native/long_bodies.h"
#include "api/native/message.h"
#include "api/native/request.h"
#include "api/native/settle.h"
#include "api/native/writer.h"
#include "base/text.h"
#include "core/ids.h"
#include "core/receive.h"

enum { MAX_WAIT_MS = 5 * 60 * 1000 };

typedef struct {
    hf_receiver receiver;
    hf_call *call;
    hf_tenant *tenant;
    hf_receipt_list acks;
    GArray *leases; /* hf_receipt */
    GString *reply;
    hf_long_bodies *long_bodies;
} receiving;

static void deliver(hf_receiver *receiver, const hf_queued *queued, hf_receipt receipt)
{
    receiving *self = HF_OWNER(receiver, receiving, receiver);
    g_array_append_val(self->leases, receipt);
    bool is_long = hf_has_long_body(queued);
    hf_native_write_message(self->reply, hf_call_user(self->call), queued,
                            is_long ? 0 : HF_WITH_BODY, &receipt);
    if (is_long)
        hf_long_bodies_add(&self->long_bodies, self->reply, &queued->message);
}

static void answer(receiving *self)
{
    g_autoptr(GString) reply = g_steal_pointer(&self->reply);
    hf_write_close(reply, ']');
    if (self->acks.given)
        hf_receipt_list_write_stale(&self->acks, reply);
    if (self->long_bodies)
        hf_long_bodies_reply(self->long_bodies, self->call, g_steal_pointer(&reply));
    else
        hf_write_reply(self->call, 200, reply);
}

/* A refusal would say that nothing changed. So a call that has acknowledged or leased something
 * succeeds with what it has, and the next one meets the failure. */
static bool has_taken_effect(const receiving *self)
{
    return self->acks.count > 0 || self->leases->len > 0;
}

static void finished(hf_receiver *receiver, const hf_err *failure)
{
    receiving *self = HF_OWNER(receiver, receiving, receiver);
    if (failure && !has_taken_effect(self))
        hf_refuse(self->call, failure);
    else
        answer(self);
}

static void hurry(void *state)
{
    receiving *self = state;
    hf_receive_cancel(&self->receiver);
    answer(self);
}

static void ended(void *state, hf_reply_fate fate)
{
    receiving *self = state;
    hf_receive_cancel(&self->receiver);
    if (fate != HF_REPLY_WRITTEN) {
        hf_verdict verdict = {.outcome = fate == HF_REPLY_UNSENT ? HF_RECALL : HF_RELEASE};
        for (guint i = 0; i < self->leases->len; i++)
            hf_settle_unattended(self->tenant, &verdict,
                                 g_array_index(self->leases, hf_receipt, i));
    }
    hf_tenant_unref(self->tenant);
    hf_receipt_list_clear(&self->acks);
    g_array_unref(self->leases);
    hf_long_bodies_free(self->long_bodies);
    hf_string_free(self->reply);
    g_free(self);
}

static receiving *attach_receiving(hf_call *call)
{
    static const hf_call_hooks hooks = {.hurry = hurry, .ended = ended, .needs_listener = true};
    receiving *self = g_new(receiving, 1);
    *self = (receiving){.receiver = {.deliver = deliver, .finished = finished},
                        .call = call,
                        .tenant = hf_tenant_ref(hf_call_tenant(call)),
                        .leases = g_array_new(FALSE, FALSE, sizeof(hf_receipt)),
                        .reply = g_string_new("{\"messages\":[")};
    hf_call_attach(call, &hooks, self);
    return self;
}

static bool read_selection(json_object *request, hf_selector **selector, hf_err *err)
{
    hf_bytes own = {0};
    hf_bytes key = {0};
    if (!hf_json_get_string(request, "selector", &own, err) ||
        !hf_json_get_string(request, "key", &key, err))
        return false;
    if (!key.data)
        return hf_native_read_selector(own, selector, err);
    if (key.size == 0)
        return hf_fail(err, HF_E_INVALID, "'key' cannot be empty; leave it out for any entry");
    g_autoptr(GString) terms = g_string_new(NULL);
    hf_selector_require_text(terms, HF_FIELD_ENTRY_KEY, key);
    return hf_native_join_selector(own, terms, selector, err);
}

static bool read_request(receiving *self, hf_selector **selector, hf_err *err)
{
    const char *of_store = hf_call_parameter(self->call, "store").data ? "key" : NULL;
    g_autoptr(json_object) request = hf_native_read_body(
        self->call, HF_NAMES("max", "waitMs", "leaseMs", "selector", "ack", of_store), err);
    hf_receiver *receiver = &self->receiver;
    int64_t max = 1;
    if (!request || !hf_json_get_integer(request, "max", 1, HF_MAX_RECEIVE_MESSAGES, &max, err) ||
        !hf_json_get_integer(request, "waitMs", 0, MAX_WAIT_MS, &receiver->wait_ms, err) ||
        !hf_json_get_integer(request, "leaseMs", 1, HF_MAX_LEASE_MS, &receiver->lease_ms, err) ||
        !read_selection(request, selector, err))
        return false;
    receiver->max_messages = (size_t)max;
    receiver->selector = *selector;
    return hf_receipt_list_read(&self->acks, request, "ack", err);
}

bool hf_native_receive(hf_call *call, hf_err *err)
{
    hf_queue *queue = hf_call_queue(call, err);
    if (!queue || !hf_receive_check_public(queue, err))
        return false;
    receiving *self = attach_receiving(call);
    g_autoptr(hf_selector) selector = NULL;
    if (!read_request(self, &selector, err))
        return false;

    const hf_receipt_list *acks = &self->acks;
    if (acks->count > 0 && !hf_settle(queue, &(hf_verdict){.outcome = HF_ACK}, acks->receipts,
                                      acks->count, acks->stale, err))
        return false;
    if (hf_receive(queue, &self->receiver, err))
        return true;
    if (!has_taken_effect(self))
        return false;
    answer(self);
    return true;
}
