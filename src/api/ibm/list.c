/* list.c: the ids of a queue's ready messages, in delivery order, and how many there are. */
#include "api/handler.h"
#include "api/ibm/dialect.h"
#include "api/ibm/ids.h"
#include "core/browse.h"

enum { DEFAULT_LIMIT = 10, MAX_LISTED = 10000 };

typedef struct {
    hf_browser browser;
    hf_call *call;
    bool subscribed;
    GString *text; /* Grows an entry at a time, so the work is spread over the browse's slices. */
    size_t limit;
    size_t matches; /* So far. */
    size_t ready;   /* In the queue when the list began. */
    bool cut_short; /* The browse stopped before the end of the queue. */
    hf_err refusal; /* Its code is HF_OK unless a match cannot be shown. */
} listing;

/* The MQMD format. What the descriptor has no field for, IBM keeps in an RFH2 header. */
static const char *format_of(const hf_message *message)
{
    bool fits_descriptor =
        message->properties.size == 0 &&
        (message->correlation_id.size == 0 || hf_is_binary_id(message->correlation_id));
    if (fits_descriptor && message->kind == HF_BODY_TEXT)
        return "MQSTR";
    return fits_descriptor && message->kind == HF_BODY_BYTES ? "" : "MQHRF2";
}

static void append_entry(listing *list, const hf_queued *queued)
{
    hf_ibm_version version = hf_ibm_call_version(list->call);
    hf_binary_id space;
    g_autoptr(json_object) entry = json_object_new_object();
    hf_json_add(entry, "format", json_object_new_string(format_of(&queued->message)));
    hf_json_add(entry, "messageId",
                hf_json_string(hf_ibm_show_message_id(version, queued, list->subscribed, &space)));
    hf_bytes correlation_id =
        hf_ibm_show_correlation_id(version, queued->message.correlation_id, &space);
    if (correlation_id.data)
        hf_json_add(entry, "correlationId", hf_json_string(correlation_id));
    if (list->matches > 0)
        g_string_append_c(list->text, ',');
    hf_append(list->text, hf_json_text(entry));
}

/* Only a filter needs the rest of the queue counted: without one, the queue knows its depth. */
static bool visit(hf_browser *browser, const hf_queued *queued)
{
    listing *list = HF_OWNER(browser, listing, browser);
    if (!hf_ibm_check_intact(queued, &list->refusal))
        return false;
    if (list->matches < list->limit)
        append_entry(list, queued);
    list->matches++;
    list->cut_short = list->matches == list->limit && !browser->filter.selector;
    return !list->cut_short;
}

static void send_list(listing *list)
{
    size_t total = list->cut_short ? MAX(list->ready, list->matches) : list->matches;
    hf_reply_number(list->call, "ibm-mq-total-browse-size", (int64_t)total);
    g_string_append(list->text, "]}");
    hf_ibm_reply_resolved(list->call, 200, HF_IBM_JSON, hf_bytes_of(list->text));
}

static void on_listed(hf_browser *browser, const hf_err *failure)
{
    listing *list = HF_OWNER(browser, listing, browser);
    if (failure || list->refusal.code != HF_OK)
        hf_refuse(list->call, failure ? failure : &list->refusal);
    else
        send_list(list);
}

static void end_list(void *state, hf_reply_fate fate G_GNUC_UNUSED)
{
    listing *list = state;
    hf_browse_cancel(&list->browser);
    hf_selector_unref(list->browser.filter.selector);
    g_string_free(list->text, true);
    g_free(list);
}

bool hf_ibm_list(hf_call *call, hf_err *err)
{
    g_autoptr(hf_selector) selector = NULL;
    int64_t limit = DEFAULT_LIMIT;
    hf_queue *queue = NULL;
    if (!hf_ibm_select_ids(call, &selector, err) ||
        !hf_ibm_query_integer(call, "limit", 1, &limit, err) || !(queue = hf_ibm_queue(call, err)))
        return false;

    static const hf_call_hooks hooks = {.ended = end_list};
    listing *list = g_new(listing, 1);
    *list = (listing){
        .browser = {.filter = {.selector = g_steal_pointer(&selector), .states = 1U << HF_READY},
                    .visit = visit,
                    .finished = on_listed},
        .call = call,
        .subscribed = hf_ibm_is_subscribed(call),
        .text = g_string_new("{\"messages\":["),
        .limit = (size_t)MIN(limit, MAX_LISTED),
        .ready = hf_queue_get_stats(queue).in_state[HF_READY],
    };
    hf_call_attach(call, &hooks, list);
    if (hf_queue_policy(queue)->deliver_enabled)
        hf_browse(queue, &list->browser);
    else
        send_list(list); /* IBM lists a queue whose gets are inhibited as empty. */
    return true;
}
