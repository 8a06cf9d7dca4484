/* topology.c: what an instance holds: its messaging contexts, its usage, and its index. */
#include "api/oracle/document.h"
#include "api/oracle/encode.h"
#include "api/oracle/handlers.h"
#include "api/oracle/objects.h"

static void write_member(hf_oracle_document *document, const hf_oracle_object *object)
{
    hf_oracle_destination_text space;
    hf_document_text(document, "name", object->name);
    if (object->destination.name.data)
        hf_document_text(document, "destination",
                         hf_oracle_show_destination(object->destination, &space));
    hf_document_text(document, "selector", object->selector);
    hf_document_text(document, "subscriptionName", object->subscription);
    if (object->sort == HF_SORT_CONSUMER && object->consumer.no_local)
        hf_document_text(document, "localMode", HF_LITERAL("NO_LOCAL"));
    if (object->sort != HF_SORT_PRODUCER)
        return;
    char digits[HF_NUMBER_TEXT_SIZE];
    const struct hf_oracle_defaults *defaults = &object->producer;
    hf_document_text(document, "deliveryMode",
                     hf_text(hf_oracle_delivery_modes[defaults->non_persistent]));
    hf_document_text(document, "ttl",
                     defaults->ttl_ms ? hf_decimal(defaults->ttl_ms, digits)
                                      : HF_LITERAL("maximum"));
    hf_document_flag(document, "messageIdEnabled", defaults->message_id_enabled);
}

static void write_session(hf_oracle_document *document, const hf_oracle_object *session)
{
    static const struct {
        const char *plural, *singular;
        hf_oracle_sort sort;
        bool durable;
    } lists[] = {{"producers", "producer", HF_SORT_PRODUCER, false},
                 {"consumers", "consumer", HF_SORT_CONSUMER, false},
                 {"durableSubscribers", "durableSubscriber", HF_SORT_CONSUMER, true},
                 {"queueBrowsers", "queueBrowser", HF_SORT_BROWSER, false}};
    hf_ack_mode mode = session->session.mode;
    hf_document_text(document, "name", session->name);
    hf_document_flag(document, "transacted", mode == HF_ACK_TRANSACTED);
    if (mode != HF_ACK_TRANSACTED)
        hf_document_text(document, "ackMode", hf_text(hf_oracle_ack_modes[mode]));
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        hf_document_open(document, lists[i].plural, HF_DOC_WRAPPED);
        for (GList *link = session->children.head; link; link = link->next) {
            const hf_oracle_object *member = link->data;
            if (member->sort != lists[i].sort ||
                (member->subscription.size > 0) != lists[i].durable)
                continue;
            hf_document_open(document, lists[i].singular, HF_DOC_OBJECT);
            write_member(document, member);
            hf_document_close(document);
        }
        hf_document_close(document);
    }
}

static void write_temporaries(hf_oracle_document *document, const GPtrArray *owned, hf_kind kind,
                              const char *singular)
{
    hf_document_open(document, hf_oracle_collection(kind, true), HF_DOC_WRAPPED);
    for (guint i = 0; i < owned->len; i++) {
        if (hf_queue_policy(owned->pdata[i])->kind != kind)
            continue;
        hf_document_open(document, singular, HF_DOC_OBJECT);
        hf_document_text(document, "name", hf_text(hf_queue_name(owned->pdata[i])));
        hf_document_close(document);
    }
    hf_document_close(document);
}

static void write_connection(hf_oracle_document *document, const hf_oracle_object *connection)
{
    hf_connection_info info = hf_connection_describe(connection->connection.core);
    hf_document_text(document, "name", connection->name);
    hf_document_text(document, "clientId", hf_text(info.client_id));
    hf_document_flag(document, "started", info.started);
    hf_document_open(document, "sessions", HF_DOC_WRAPPED);
    for (GList *link = connection->children.head; link; link = link->next) {
        hf_document_open(document, "session", HF_DOC_OBJECT);
        write_session(document, link->data);
        hf_document_close(document);
    }
    hf_document_close(document);
    g_autoptr(GPtrArray) owned = hf_connection_temporaries(connection->connection.core);
    write_temporaries(document, owned, HF_QUEUE, "temporaryQueue");
    write_temporaries(document, owned, HF_TOPIC, "temporaryTopic");
}

static void write_context(hf_oracle_document *document, const hf_oracle_context *context)
{
    hf_document_text(document, "id", hf_oracle_context_id(context));
    hf_document_open(document, "connections", HF_DOC_WRAPPED);
    for (GList *link = context->connections.head; link; link = link->next) {
        hf_document_open(document, "connection", HF_DOC_OBJECT);
        write_connection(document, link->data);
        hf_document_close(document);
    }
    hf_document_close(document);
}

/* Another user's context names destinations, so it is only for those who may read them all. */
static bool may_see(const hf_call *call, const hf_oracle_context *context)
{
    const hf_user *user = hf_call_user(call);
    bool sees_all = hf_user_has_role(user, HF_ROLE_READ) && hf_user_reaches(user, (hf_bytes){0});
    return context->tenant == hf_call_tenant(call) &&
           (sees_all || (g_str_equal(hf_user_name(context->user), hf_user_name(user)) &&
                         hf_access_is_current(hf_call_access(call), context->user)));
}

static bool list_next(hf_oracle_listing *listing)
{
    hf_oracle_document *document = &listing->document;
    const hf_oracle_context *next = hf_oracle_next_context(document->call, listing->after_number);
    if (!next)
        return false;
    listing->after_number = next->number;
    if (may_see(document->call, next)) {
        hf_document_open(document, "messagingContext", HF_DOC_OBJECT);
        write_context(document, next);
        hf_document_close(document);
    }
    return true;
}

bool hf_oracle_list_contexts(hf_oracle_request *request)
{
    hf_oracle_document document;
    hf_document_begin(&document, request, "messagingContexts", HF_DOC_WRAPPED);
    return hf_oracle_list(request, &document, list_next);
}

bool hf_oracle_get_context(hf_oracle_request *request)
{
    hf_bytes id = hf_call_parameter(request->call, "name");
    const hf_oracle_context *context = hf_oracle_context_by_id(request->call, id);
    if (!context || !may_see(request->call, context))
        return hf_oracle_fail(request, HF_OC_NO_CONTEXT, "there is no messaging context '%.*s'",
                              HF_SHOW(id));
    hf_oracle_document document;
    hf_document_begin(&document, request, "messagingContext", HF_DOC_OBJECT);
    write_context(&document, context);
    return hf_document_reply(&document, 200);
}

/* The limits of a destination are those of the default policy. */
bool hf_oracle_get_usage(hf_oracle_request *request)
{
    static const char *const counted[] = {[HF_QUOTA_QUEUES] = "queues",
                                          [HF_QUOTA_TOPICS] = "topics",
                                          [HF_QUOTA_SUBSCRIPTIONS] = "durableSubscriptions",
                                          [HF_QUOTA_CONNECTIONS] = "connections"};
    const hf_tenant *tenant = hf_call_tenant(request->call);
    hf_oracle_document document;
    hf_document_begin(&document, request, "usage", HF_DOC_OBJECT);
    for (size_t quota = 0; quota < G_N_ELEMENTS(counted); quota++) {
        hf_usage usage = hf_tenant_usage(tenant, (hf_quota)quota);
        hf_document_open(&document, counted[quota], HF_DOC_OBJECT);
        hf_document_number(&document, "current", (int64_t)usage.used);
        hf_document_number(&document, "max", (int64_t)usage.max);
        hf_document_close(&document);
    }
    hf_policy policy = hf_policy_default(HF_QUEUE, "any");
    hf_document_number(&document, "maxMessageBytes", policy.max_message_bytes);
    hf_document_number(&document, "maxMessagesPerDestination", policy.max_depth);
    hf_document_number(&document, "maxBytesPerDestination", policy.max_bytes);
    hf_document_number(&document, "maxTemporaryDestinationsPerConnection",
                       (int64_t)hf_tenant_usage(tenant, HF_QUOTA_TEMPORARIES).max);
    return hf_document_reply(&document, 200);
}

bool hf_oracle_get_version(hf_oracle_request *request)
{
    static const char *const collections[] = {"listeners", "messagingcontexts", "queues",
                                              "subscriptions", "topics"};
    hf_oracle_document document;
    hf_document_begin(&document, request, "version", HF_DOC_OBJECT);
    for (size_t i = 0; i < G_N_ELEMENTS(collections); i++) {
        hf_document_open(&document, collections[i], HF_DOC_OBJECT);
        hf_document_link(&document, collections[i], (hf_bytes){0});
        hf_document_close(&document);
    }
    return hf_document_reply(&document, 200);
}
