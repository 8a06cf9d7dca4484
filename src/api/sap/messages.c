/* messages.c: MessagingMessages, and JmsMessages, which are the same under older names. */
#include "api/handler.h"
#include "api/sap/bulk.h"
#include "api/sap/destinations.h"
#include "api/sap/entities.h"
#include "api/sap/errors.h"
#include "api/sap/fields.h"
#include "api/sap/lookup.h"
#include "api/sap/selection.h"
#include "base/text.h"

enum { ID_KEY, QUEUE_KEY };
enum { LEAST_PAGE = 100, LARGEST_PAGE = 10000 };

static hf_value text_or_null(hf_bytes text)
{
    return hf_sap_text(text.size > 0 ? text : (hf_bytes){0});
}

static void write_row(hf_sap_request *request, const hf_queued *queued)
{
    char id[HF_SAP_ID_SIZE];
    char log_id[HF_SAP_LOG_ID_SIZE];
    hf_sap_fields fields = hf_sap_fields_of(&queued->message);
    bool retrying = queued->waiting == HF_FOR_RETRY;
    const hf_value row[] = {
        hf_sap_text(hf_sap_format_id(queued, id)),
        hf_sap_text(hf_text(queued->queue)),
        hf_sap_flag(retrying || queued->origin || queued->retries > 0),
        hf_sap_text(hf_sap_format_log_id(queued->id, log_id)),
        hf_sap_time(queued->message.timestamp_ms),
        hf_sap_number(queued->retries),
        hf_sap_time(retrying ? queued->due_ms : 0),
        hf_sap_time(queued->overdue_ms),
        hf_sap_time(queued->expires_ms),
        hf_sap_text(fields.sender),
        hf_sap_text(fields.receiver),
        hf_sap_text(fields.message_type),
        hf_sap_text(fields.application_id),
        text_or_null(fields.correlation_id),
        hf_sap_text(fields.custom_status),
        text_or_null(queued->message.content_type), /* Only a JmsMessage has it. */
    };
    hf_sap_write_row(request, row);
}

typedef struct {
    hf_browser browser;
    hf_sap_request *request;
    int64_t page_size;
} listing;

static bool visit(hf_browser *browser, const hf_queued *queued)
{
    listing *self = HF_OWNER(browser, listing, browser);
    write_row(self->request, queued);
    return hf_sap_has_room(self->request) &&
           (self->request->counting || hf_sap_row_count(self->request) < (size_t)self->page_size);
}

static void finished(hf_browser *browser, const hf_err *failure)
{
    hf_sap_request *request = HF_OWNER(browser, listing, browser)->request;
    if (failure)
        hf_refuse(request->call, failure);
    else
        hf_sap_finish(request);
}

static void release(void *state)
{
    listing *self = state;
    hf_browse_cancel(&self->browser);
    hf_selector_unref(self->browser.filter.selector);
    g_free(self);
}

static bool read_query(listing *self, hf_err *err)
{
    static const char *const id_names[] = {"jmsMessageId", "messageId"};
    const hf_call *call = self->request->call;
    g_autoptr(GString) terms = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(id_names); i++) {
        hf_bytes text = hf_sap_query(call, id_names[i]);
        uint64_t id = 0;
        if (text.data && !hf_sap_require_id(terms, call, text, &id, err))
            return false;
    }
    hf_bytes values[HF_SAP_FILTER_COUNT];
    for (size_t i = 0; i < HF_SAP_FILTER_COUNT; i++)
        values[i] = hf_sap_query(call, hf_sap_filter_names[i]);
    hf_bytes size = hf_sap_query(call, "pageSize");
    return (!size.data ||
            hf_parse_integer(size, "pageSize", LEAST_PAGE, LARGEST_PAGE, &self->page_size, err)) &&
           hf_sap_require_filters(terms, values, err) &&
           (terms->len == 0 ||
            (self->browser.filter.selector = hf_selector_parse(hf_bytes_of(terms), err)));
}

static bool list(hf_sap_request *request, hf_err *err)
{
    listing *self = g_new(listing, 1);
    *self = (listing){
        {.sequence = HF_OLDEST_FIRST, .visit = visit, .finished = finished}, request, LEAST_PAGE};
    hf_sap_attach(request, self, release);
    if (!read_query(self, err)) {
        err->code = HF_E_BAD_SELECTOR;
        return false;
    }
    hf_queue *queue = hf_call_find(request->call, HF_QUEUE, request->parent.keys[0], err);
    if (!queue)
        return false;
    if (request->counting && !self->browser.filter.selector) {
        hf_sap_set_count(request, hf_queue_get_stats(queue).depth);
        hf_sap_finish(request);
    } else {
        hf_browse(queue, &self->browser);
    }
    return true;
}

static bool look_up(hf_sap_request *request, hf_sap_lookup plan, hf_err *err)
{
    plan.key = request->target.keys[ID_KEY];
    plan.destination = request->target.keys[QUEUE_KEY];
    if (request->parent.entity && !hf_bytes_equal(request->parent.keys[0], plan.destination))
        return hf_fail(err, HF_E_NO_MESSAGE, "the key names another queue than '%s'",
                       request->parent.keys[0].data);
    return hf_sap_look_up(request, plan, err);
}

static bool read_messages(hf_sap_request *request, hf_err *err)
{
    if (request->single)
        return look_up(request, (hf_sap_lookup){.keep = write_row, .then = hf_sap_then_finish},
                       err);
    if (request->parent.entity)
        return list(request, err);
    if (request->target.entity == &hf_sap_jms_messages)
        return hf_sap_reject(request->call, HF_SAP_NOT_IMPLEMENTED,
                             "messages are listed by queue, at Queues('name')/Messages");
    return hf_fail(err, HF_E_NO_ROUTE,
                   "messages are listed by queue, at MessagingQueues('name')/MessagingMessages");
}

static void free_payload(void *payload)
{
    hf_body_reply_end(payload);
    g_free(payload);
}

static hf_bytes describe_payload(G_GNUC_UNUSED hf_body_reply *payload, const hf_queued *queued)
{
    hf_bytes type = queued->message.content_type;
    return type.size > 0 ? type : HF_LITERAL("application/octet-stream");
}

static bool send_payload(hf_sap_request *request, uint64_t id, G_GNUC_UNUSED hf_err *err)
{
    hf_body_reply *payload = g_new0(hf_body_reply, 1);
    payload->describe = describe_payload;
    hf_sap_attach(request, payload, free_payload);
    hf_sap_send_body(request, payload, id);
    return true;
}

static bool download(hf_sap_request *request, hf_err *err)
{
    return hf_sap_begin_download(request, err) &&
           look_up(request, (hf_sap_lookup){.then = send_payload}, err);
}

static bool purge(hf_sap_request *request, uint64_t id, hf_err *err)
{
    return hf_sap_purge(request, HF_QUEUE, request->target.keys[QUEUE_KEY], &id, err);
}

static bool delete_message(hf_sap_request *request, hf_err *err)
{
    return look_up(request, (hf_sap_lookup){.then = purge}, err);
}

const hf_sap_entity hf_sap_messages = {
    .set = "MessagingMessages",
    .type = "MessagingMessage",
    .properties = (const hf_sap_property[]){{.name = "jmsMessageId"},
                                            {.name = "queueName"},
                                            {"failed", .type = HF_EDM_BOOLEAN},
                                            {.name = "mplId"},
                                            {"createdAt", .type = HF_EDM_INT64},
                                            {"retryCount", .type = HF_EDM_INT64},
                                            {"nextRetry", .type = HF_EDM_INT64},
                                            {"overdueAt", .type = HF_EDM_INT64},
                                            {"expirationDate", .type = HF_EDM_INT64},
                                            {.name = "sender"},
                                            {.name = "receiver"},
                                            {.name = "messageType"},
                                            {.name = "applicationId"},
                                            {.name = "correlationId"},
                                            {.name = "customStatus"},
                                            {0}},
    .key_count = 2,
    .links = (const hf_sap_link[]){{"MessagingQueues", .target = &hf_sap_queues}, {0}},
    .prefers_json = true,
    .ignored_options = HF_SAP_PAGING,
    .read = {read_messages, HF_ROLE_READ},
    .download = {download, HF_ROLE_PAYLOAD},
    .remove = {delete_message, HF_ROLE_DELETE},
};

const hf_sap_entity hf_sap_jms_messages = {
    .set = "JmsMessages",
    .type = "JmsMessage",
    .properties = (const hf_sap_property[]){{.name = "Msgid"},
                                            {.name = "Name"},
                                            {"Failed", .type = HF_EDM_BOOLEAN},
                                            {.name = "Mplid"},
                                            {"CreatedAt", .type = HF_EDM_INT64},
                                            {"RetryCount", .type = HF_EDM_INT64},
                                            {"NextRetry", .type = HF_EDM_INT64},
                                            {"OverdueAt", .type = HF_EDM_INT64},
                                            {"ExpirationDate", .type = HF_EDM_INT64},
                                            {.name = "SapSender"},
                                            {.name = "SapReceiver"},
                                            {.name = "SapMsgType"},
                                            {.name = "SapApplicationId"},
                                            {.name = "SapMplCorrelationId"},
                                            {.name = "SapMessageProcessingLogCustomStatus"},
                                            {.name = "ContentType"},
                                            {0}},
    .key_count = 3,
    .ignored_options = HF_SAP_PAGING | HF_SAP_FILTER,
    .read = {read_messages, HF_ROLE_READ},
};
