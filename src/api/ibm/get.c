/* get.c: browsing and taking one message.
 *
 * A take is a lease with no deadline, settled when the call ends by what became of the reply. So a
 * client that hangs up, a failed sync or a crash leaves the message on the queue. */
#include "api/handler.h"
#include "api/ibm/dialect.h"
#include "api/ibm/ids.h"
#include "api/ibm/properties.h"
#include "core/browse.h"
#include "core/receive.h"

#include <inttypes.h>

/* The answer, gathered while the core shows the message and sent once the core has finished. */
typedef struct {
    hf_call *call;
    bool subscribed;
    bool found;
    char *body;
    size_t body_size;
} answer;

static void add_ids(const answer *reply, const hf_queued *queued)
{
    hf_call *call = reply->call;
    hf_ibm_version version = hf_ibm_call_version(call);
    hf_binary_id space;
    hf_reply_header(call, HF_IBM_MESSAGE_ID,
                    hf_ibm_show_message_id(version, queued, reply->subscribed, &space));
    hf_bytes correlation_id =
        hf_ibm_show_correlation_id(version, queued->message.correlation_id, &space);
    if (correlation_id.data)
        hf_reply_header(call, HF_IBM_CORRELATION_ID, correlation_id);
}

static void add_expiry(hf_call *call, int64_t expires_ms)
{
    if (expires_ms == 0) {
        hf_reply_header(call, HF_IBM_EXPIRY, HF_LITERAL("unlimited"));
        return;
    }
    int64_t left_ms = expires_ms - hf_call_now_ms(call);
    hf_reply_number(call, HF_IBM_EXPIRY, MAX(left_ms, 1)); /* On a put, 0 means unlimited. */
}

static void add_reply_to(hf_call *call, const hf_queued *queued)
{
    hf_bytes given = queued->message.reply_to;
    if (given.size == 0 || queued->message.reply_kind != HF_QUEUE) /* The header names a queue. */
        return;
    g_autoptr(GString) reply_to = g_string_new_len(given.data, (gssize)given.size);
    if (!memchr(given.data, '@', given.size))
        g_string_append(g_string_append_c(reply_to, '@'), queued->tenant);
    hf_reply_header(call, HF_IBM_REPLY_TO, hf_bytes_of(reply_to));
}

static void add_properties(hf_call *call, hf_bytes properties)
{
    if (properties.size == 0)
        return;
    g_autoptr(GString) header = g_string_new(NULL);
    size_t left_out = hf_ibm_format_properties(properties, header);
    if (header->len > 0)
        hf_reply_header(call, HF_IBM_PROPERTIES, hf_bytes_of(header));
    if (left_out > 0)
        hf_reply_number(call, "Holdfast-Omitted-Properties", (int64_t)left_out);
}

static void gather(answer *reply, const hf_queued *queued)
{
    hf_call *call = reply->call;
    const hf_message *message = &queued->message;
    add_ids(reply, queued);
    add_expiry(call, queued->expires_ms);
    hf_reply_header(call, HF_IBM_PERSISTENCE,
                    hf_text(message->non_persistent ? "nonPersistent" : "persistent"));
    add_reply_to(call, queued);
    if (hf_ibm_call_version(call) >= HF_IBM_V3) {
        hf_reply_header(call, HF_IBM_PRIORITY, (hf_bytes){&"0123456789"[message->priority], 1});
        add_properties(call, message->properties);
    }
    reply->found = true;
    reply->body = g_memdup2(message->body.data, message->body.size);
    reply->body_size = message->body.size;
}

static void send_answer(answer *reply, const hf_err *failure)
{
    g_autofree char *body = g_steal_pointer(&reply->body);
    if (failure)
        hf_refuse(reply->call, failure);
    else if (reply->found)
        hf_ibm_reply_resolved(reply->call, 200, "text/plain; charset=utf-8",
                              (hf_bytes){body, reply->body_size});
    else
        hf_ibm_reply_resolved(reply->call, 204, NULL, (hf_bytes){0});
}

/* Browsing. */

typedef struct {
    hf_browser browser;
    answer reply;
    hf_err refusal; /* Its code is HF_OK unless the first match cannot be shown. */
} browsing;

static bool check_is_text(const hf_queued *queued, hf_err *err)
{
    return queued->message.kind == HF_BODY_TEXT ||
           hf_fail(err, HF_E_WRONG_KIND,
                   "the body of message %" PRIu64 " is of the kind '%s', not text", queued->id,
                   hf_body_kind_name(queued->message.kind));
}

static bool visit_first(hf_browser *browser, const hf_queued *queued)
{
    browsing *browse = HF_OWNER(browser, browsing, browser);
    if (hf_ibm_check_intact(queued, &browse->refusal) && check_is_text(queued, &browse->refusal))
        gather(&browse->reply, queued);
    return false;
}

static void on_browsed(hf_browser *browser, const hf_err *failure)
{
    browsing *browse = HF_OWNER(browser, browsing, browser);
    send_answer(&browse->reply, browse->refusal.code != HF_OK ? &browse->refusal : failure);
}

static void end_browse(void *state, hf_reply_fate fate G_GNUC_UNUSED)
{
    browsing *browse = state;
    hf_browse_cancel(&browse->browser);
    hf_selector_unref(browse->browser.filter.selector);
    g_free(browse->reply.body);
    g_free(browse);
}

bool hf_ibm_browse(hf_call *call, hf_err *err)
{
    g_autoptr(hf_selector) selector = NULL;
    hf_queue *queue = NULL;
    if (!hf_ibm_select_ids(call, &selector, err) || !(queue = hf_ibm_queue(call, err)) ||
        !hf_queue_check_delivery(queue, err))
        return false;

    static const hf_call_hooks hooks = {.ended = end_browse};
    browsing *browse = g_new(browsing, 1);
    *browse = (browsing){
        .browser = {.filter = {.selector = g_steal_pointer(&selector), .states = 1U << HF_READY},
                    .details = HF_WITH_BODY,
                    .actor = hf_call_actor(call),
                    .visit = visit_first,
                    .finished = on_browsed},
        .reply = {call, .subscribed = hf_ibm_is_subscribed(call)},
    };
    hf_call_attach(call, &hooks, browse);
    hf_browse(queue, &browse->browser);
    return true;
}

/* Taking. */

typedef struct {
    hf_receiver receiver;
    answer reply;
    hf_tenant *tenant;
    hf_receipt receipt; /* Once reply.found. */
} taking;

static void on_delivered(hf_receiver *receiver, const hf_queued *queued, hf_receipt receipt)
{
    taking *take = HF_OWNER(receiver, taking, receiver);
    take->receipt = receipt;
    gather(&take->reply, queued);
}

static void on_received(hf_receiver *receiver, const hf_err *failure)
{
    send_answer(&HF_OWNER(receiver, taking, receiver)->reply, failure);
}

static void hurry_take(void *state)
{
    taking *take = state;
    hf_receive_cancel(&take->receiver);
    send_answer(&take->reply, NULL);
}

static void end_take(void *state, hf_reply_fate fate)
{
    static const hf_outcome outcomes[] = {
        [HF_REPLY_UNSENT] = HF_RECALL,
        [HF_REPLY_BROKEN] = HF_RELEASE,
        [HF_REPLY_WRITTEN] = HF_ACK,
    };
    taking *take = state;
    hf_receive_cancel(&take->receiver);
    if (take->reply.found)
        hf_settle_unattended(take->tenant, &(hf_verdict){.outcome = outcomes[fate]}, take->receipt);
    hf_tenant_unref(take->tenant);
    g_free(take->reply.body);
    g_free(take);
}

bool hf_ibm_take(hf_call *call, hf_err *err)
{
    g_autoptr(hf_selector) selector = NULL;
    int64_t wait_ms = 0;
    hf_queue *queue = NULL;
    if (!hf_ibm_select_ids(call, &selector, err) ||
        !hf_ibm_query_integer(call, "wait", 0, &wait_ms, err) || !(queue = hf_ibm_queue(call, err)))
        return false;

    static const hf_call_hooks hooks = {
        .hurry = hurry_take, .ended = end_take, .needs_listener = true};
    taking *take = g_new(taking, 1);
    *take = (taking){
        .receiver = {.selector = selector,
                     .max_messages = 1,
                     .wait_ms = wait_ms,
                     .lease_ms = HF_LEASE_HELD,
                     .text_only = true,
                     .deliver = on_delivered,
                     .finished = on_received},
        .reply = {call, .subscribed = hf_ibm_is_subscribed(call)},
        .tenant = hf_tenant_ref(hf_call_tenant(call)),
    };
    hf_call_attach(call, &hooks, take);
    return hf_receive(queue, &take->receiver, err);
}
