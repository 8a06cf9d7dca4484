/* subscriptions.c: looking up and removing durable subscriptions. A consumer makes one. */
#include "api/oracle/document.h"
#include "api/oracle/handlers.h"
#include "api/oracle/objects.h"
#include "core/topic.h"

static void write_subscription(hf_oracle_document *document, const hf_subscription_conf *conf)
{
    hf_bytes client_id = conf->called.client_id.data ? conf->called.client_id : HF_LITERAL("");
    g_autofree char *escaped =
        g_uri_escape_bytes((const guint8 *)client_id.data, client_id.size, NULL);
    g_autoptr(GString) link = hf_oracle_link(document->call, "subscriptions", conf->called.name);
    g_string_append(g_string_append(link, "?clientId="), escaped);

    hf_document_text(document, "clientId", client_id);
    hf_document_text(document, "name", conf->called.name);
    hf_document_text(document, "topic", conf->pattern);
    if (conf->selector.size > 0)
        hf_document_text(document, "selector", conf->selector);
    hf_document_text(document, "canonicalLink", hf_bytes_of(link));
}

static bool reply_subscription(hf_oracle_request *request, hf_bytes name)
{
    const hf_subscription *found =
        hf_subscription_find(hf_call_tenant(request->call),
                             (hf_subscription_name){request->given[HF_OP_CLIENT_ID], name},
                             hf_call_actor(request->call), &request->err);
    if (!found)
        return hf_oracle_blame_if(request, HF_E_NO_SUBSCRIPTION, HF_OC_NO_SUBSCRIPTION_FULL);
    hf_oracle_document document;
    hf_document_begin(&document, request, "subscription", HF_DOC_OBJECT);
    write_subscription(&document, &found->conf);
    return hf_document_reply(&document, 200);
}

/* One that was made through another interface may have an empty client id. */
bool hf_oracle_get_subscription(hf_oracle_request *request)
{
    return (request->given[HF_OP_CLIENT_ID].data || hf_oracle_require(request, HF_OP_CLIENT_ID)) &&
           reply_subscription(request, hf_call_parameter(request->call, "name"));
}

static bool is_listed(const hf_oracle_request *request, const hf_subscription_conf *conf)
{
    hf_bytes client_id = request->given[HF_OP_CLIENT_ID];
    hf_bytes topic = request->given[HF_OP_TOPIC_NAME];
    return (!client_id.data || hf_bytes_equal(client_id, conf->called.client_id)) &&
           (!topic.data || hf_bytes_equal(topic, conf->pattern)) &&
           hf_user_reaches(hf_call_user(request->call), conf->pattern);
}

static bool list_next(hf_oracle_listing *listing)
{
    hf_oracle_document *document = &listing->document;
    const hf_subscription *next = hf_subscription_next(
        hf_call_tenant(document->call),
        (hf_subscription_name){hf_text(listing->after[0]), hf_text(listing->after[1])});
    if (!next) {
        hf_document_close(document);
        hf_document_link(document, "subscriptions", (hf_bytes){0});
        return false;
    }
    hf_copy_text(listing->after[0], sizeof listing->after[0], next->conf.called.client_id);
    hf_copy_text(listing->after[1], sizeof listing->after[1], next->conf.called.name);
    if (is_listed(&listing->request, &next->conf)) {
        hf_document_open(document, "items", HF_DOC_OBJECT);
        write_subscription(document, &next->conf);
        hf_document_close(document);
    }
    return true;
}

bool hf_oracle_list_subscriptions(hf_oracle_request *request)
{
    hf_bytes client_id = request->given[HF_OP_CLIENT_ID];
    hf_bytes name = request->given[HF_OP_SUBSCRIPTION_NAME];
    hf_destination topic = {HF_TOPIC, request->given[HF_OP_TOPIC_NAME]};
    if ((topic.name.data && (client_id.data || name.data)) || (name.data && !client_id.data))
        return hf_oracle_fail(request, HF_OC_DISALLOWED_LOOKUP,
                              "give clientId, or topicName, or clientId with subscriptionName, or "
                              "none of them");
    if (name.data)
        return reply_subscription(request, name);
    if (topic.name.data && !hf_oracle_find(request, topic, HF_OC_NO_DESTINATION_PARAMETER))
        return false;
    hf_oracle_document document;
    hf_document_begin(&document, request, "subscriptions", HF_DOC_OBJECT);
    hf_document_open(&document, "items", HF_DOC_REPEATED);
    return hf_oracle_list(request, &document, list_next);
}

bool hf_oracle_unsubscribe(hf_oracle_request *request)
{
    const hf_oracle_object *session = hf_oracle_named(request, HF_SORT_SESSION);
    if (!session)
        return false;
    hf_subscription_name called = {
        hf_text(hf_connection_describe(session->parent->connection.core).client_id),
        hf_call_parameter(request->call, "subscription")};
    if (!called.client_id.data)
        return hf_oracle_fail(request, HF_OC_NO_SUBSCRIPTION,
                              "connection '%.*s' has no clientId, and so no subscriptions",
                              HF_SHOW(session->parent->name));
    if (!hf_unsubscribe(hf_call_tenant(request->call), called, true, hf_call_actor(request->call),
                        &request->err))
        return hf_oracle_blame_if(request, HF_E_NO_SUBSCRIPTION, HF_OC_NO_SUBSCRIPTION);
    return hf_oracle_reply_empty(request, 204);
}
