/* consumers.c: making consumers and queue browsers. */
#include "api/oracle/document.h"
#include "api/oracle/handlers.h"
#include "api/oracle/objects.h"
#include "core/topic.h"

/* In eselector, each of the first follows a backslash, and stands for the second. */
static const char escape_letters[] = "\\nrt", escaped_characters[] = "\\\n\r\t";

/* The character of to that stands where c does in from, or NUL. */
static char translate(char c, const char *from, const char *to)
{
    return to[strchrnul(from, c) - from];
}

static bool unescape(hf_oracle_request *request, hf_bytes text, GString *out)
{
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '\\' && (++i == text.size ||
                          !(c = translate(text.data[i], escape_letters, escaped_characters))))
            return hf_oracle_fail(request, HF_OC_BAD_PARAMETER,
                                  "the backslash at byte %zu of eselector must be followed by "
                                  "another, or by n, r or t",
                                  i);
        g_string_append_c(out, c);
    }
    return true;
}

static void reply_with_selector(hf_call *call, hf_bytes selector)
{
    g_autoptr(GString) escaped = g_string_new(NULL);
    for (size_t i = 0; i < selector.size; i++) {
        char letter = translate(selector.data[i], escaped_characters, escape_letters);
        if (letter)
            g_string_append_c(g_string_append_c(escaped, '\\'), letter);
        else
            g_string_append_c(escaped, selector.data[i]);
    }
    hf_reply_header(call, "X-OC-SELECTOR", selector);
    if (escaped->len > selector.size)
        hf_reply_header(call, "X-OC-ESELECTOR", hf_bytes_of(escaped));
}

/* The result may be kept in space. It is absent if it is blank. */
static bool read_selector(hf_oracle_request *request, GString *space, hf_bytes *selector)
{
    *selector = request->given[HF_OP_SELECTOR];
    if (request->given[HF_OP_ESELECTOR].size > 0) {
        if (!unescape(request, request->given[HF_OP_ESELECTOR], space))
            return false;
        *selector = hf_bytes_of(space);
    }
    if (hf_trim(*selector).size == 0)
        *selector = (hf_bytes){0};
    return true;
}

static hf_oracle_object *open_consumer(hf_oracle_request *request, hf_oracle_object *session,
                                       hf_consumer_conf conf)
{
    hf_oracle_object *object =
        hf_oracle_add(request, conf.browses ? HF_SORT_BROWSER : HF_SORT_CONSUMER, session);
    if (!object)
        return NULL;
    conf.deliver = hf_oracle_on_delivered;
    conf.finished = hf_oracle_on_finished;
    conf.context = object;
    if (!hf_oracle_keep_selector(request, object, conf.selector) ||
        !(object->consumer.core = hf_consumer_open(session->session.core, &conf, &request->err))) {
        hf_oracle_close(object, HF_CLOSED);
        return NULL;
    }
    object->destination = (hf_destination){conf.from.kind, hf_oracle_copy(conf.from.name)};
    object->subscription = hf_oracle_copy(conf.subscription);
    object->consumer.no_local = conf.no_local;
    return object;
}

/* Consumers. */

static bool check_combination(hf_oracle_request *request, const hf_consumer_conf *conf,
                              const char *client_id)
{
    bool has_destination = conf->from.name.data;
    if (!has_destination && !conf->durable)
        return hf_oracle_fail(request, HF_OC_NO_DESTINATION_FOR_CONSUMER,
                              "a consumer needs a destination, or a subscriptionName");
    if (!has_destination && conf->selector.data)
        return hf_oracle_fail(request, HF_OC_FORBIDDEN_PARAMETER,
                              "a subscription keeps its selector; to change it, give the "
                              "destination too");
    if (conf->from.kind == HF_QUEUE && conf->durable)
        return hf_oracle_fail(request, HF_OC_SUBSCRIPTION_NON_TOPIC,
                              "only a topic has subscriptions");
    if (conf->from.kind == HF_QUEUE && conf->no_local)
        return hf_oracle_fail(request, HF_OC_LOCAL_MODE_NON_TOPIC, "NO_LOCAL is only for topics");
    if (conf->durable && hf_is_temporary(conf->from.name))
        return hf_oracle_fail(request, HF_OC_DURABLE_ON_TEMPORARY,
                              "a temporary topic cannot have a durable subscription");
    return !conf->durable || client_id ||
           hf_oracle_fail(request, HF_OC_ILLEGAL_STATE,
                          "a durable subscription needs a connection that has a clientId");
}

/* A consumer that named only the subscription learns the rest from it. */
static bool adopt_subscription(hf_oracle_request *request, hf_oracle_object *object,
                               const char *client_id)
{
    hf_call *call = request->call;
    const hf_subscription *found = hf_subscription_find(
        hf_call_tenant(call), (hf_subscription_name){hf_text(client_id), object->subscription},
        NULL, &request->err);
    HF_ASSERT(found);
    if (!hf_oracle_keep_selector(request, object, found->conf.selector)) {
        hf_oracle_close(object, HF_CLOSED);
        return false;
    }
    object->destination.name = hf_oracle_copy(found->conf.pattern);
    object->consumer.no_local = found->conf.no_local;
    hf_oracle_destination_text space;
    hf_reply_header(call, "X-OC-DESTINATION",
                    hf_oracle_show_destination(object->destination, &space));
    if (object->selector.data)
        reply_with_selector(call, object->selector);
    return true;
}

bool hf_oracle_put_consumer(hf_oracle_request *request)
{
    static const char *const local_modes[] = {"GET_LOCAL", "NO_LOCAL", NULL};
    int no_local = false;
    g_autoptr(GString) space = g_string_new(NULL);
    hf_consumer_conf conf = {.from.kind = HF_TOPIC,
                             .subscription = request->given[HF_OP_SUBSCRIPTION_NAME],
                             .durable = request->given[HF_OP_SUBSCRIPTION_NAME].size > 0};
    hf_oracle_object *session =
        hf_oracle_given(request, HF_SORT_SESSION, HF_OC_NO_SESSION_PARAMETER);
    if (!session || !hf_oracle_get_destination(request, HF_OP_DESTINATION, &conf.from) ||
        !hf_oracle_get_choice(request, HF_OP_LOCAL_MODE, local_modes, &no_local) ||
        !read_selector(request, space, &conf.selector))
        return false;
    conf.no_local = no_local;
    const char *client_id = hf_connection_describe(session->parent->connection.core).client_id;
    if (!check_combination(request, &conf, client_id) ||
        (conf.from.name.data &&
         !hf_oracle_find(request, conf.from, HF_OC_NO_DESTINATION_PARAMETER)))
        return false;

    hf_oracle_object *object = open_consumer(request, session, conf);
    if (!object)
        return conf.durable && hf_oracle_blame_if(request, HF_E_QUOTA, HF_OC_MAX_SUBSCRIPTIONS);
    return (conf.from.name.data || adopt_subscription(request, object, client_id)) &&
           hf_oracle_reply_empty(request, 201);
}

/* Browsers. */

static bool read_browsed_queue(hf_oracle_request *request, hf_destination *queue)
{
    if (!hf_oracle_require(request, HF_OP_DESTINATION) ||
        !hf_oracle_get_destination(request, HF_OP_DESTINATION, queue))
        return false;
    if (queue->kind != HF_QUEUE)
        return hf_oracle_fail(request, HF_OC_BAD_PARAMETER, "only a queue can be browsed");
    return hf_oracle_find(request, *queue, HF_OC_NO_DESTINATION_400);
}

bool hf_oracle_put_browser(hf_oracle_request *request)
{
    g_autoptr(GString) space = g_string_new(NULL);
    hf_consumer_conf conf = {.browses = true};
    hf_oracle_object *session = hf_oracle_given(request, HF_SORT_SESSION, HF_OC_NO_SESSION_400);
    if (!session || !read_browsed_queue(request, &conf.from) ||
        !read_selector(request, space, &conf.selector))
        return false;
    if (!open_consumer(request, session, conf))
        return hf_oracle_blame_if(request, HF_E_BAD_SELECTOR, HF_OC_BAD_BROWSER_SELECTOR);
    return hf_oracle_reply_empty(request, 201);
}

bool hf_oracle_get_browser(hf_oracle_request *request)
{
    const hf_oracle_object *browser = hf_oracle_named(request, HF_SORT_BROWSER);
    if (!browser)
        return false;
    hf_oracle_destination_text space;
    hf_oracle_document document;
    hf_document_begin(&document, request, "queueBrowser", HF_DOC_OBJECT);
    hf_document_text(&document, "name", browser->name);
    hf_document_text(&document, "queue", hf_oracle_show_destination(browser->destination, &space));
    hf_document_text(&document, "selector", browser->selector);
    hf_document_link(&document, "queueBrowsers", browser->name);
    return hf_document_reply(&document, 200);
}
