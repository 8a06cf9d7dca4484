#include "push/source.h"

#include "base/text.h"

bool hf_address_read_name(json_object *object, bool may_be_pattern, hf_address *address,
                          hf_err *err)
{
    const char *kind = hf_kind_name(address->kind);
    hf_bytes name = {0};
    if (!hf_json_get_string(object, kind, &name, err) ||
        !(may_be_pattern ? hf_check_free_name(name, "a topic", err)
                         : hf_check_destination_name(address->kind, name, err)))
        return false;
    if (address->kind != HF_STORE && hf_is_temporary(name))
        return hf_fail(err, HF_E_INVALID, "%s '%s' is temporary, and a listener would outlive it",
                       kind, name.data);
    return hf_copy_text(address->name, sizeof address->name, name);
}

static bool read_subscription(json_object *object, hf_subscription_name *called, hf_err *err)
{
    called->client_id = HF_LITERAL("");
    if (!hf_json_allow_only(object, HF_NAMES("clientId", "name"), err) ||
        !hf_json_get_string(object, "clientId", &called->client_id, err) ||
        !hf_json_get_string(object, "name", &called->name, err))
        return false;
    if (hf_bytes_equal(called->client_id, HF_LITERAL(HF_LISTENERS_CLIENT_ID)))
        return hf_fail(err, HF_E_INVALID, "it is a listener's own; listen on its topic instead");
    return hf_check_free_name(called->name, "'name'", err) &&
           (called->client_id.size == 0 ||
            hf_check_free_name(called->client_id, "'clientId'", err));
}

bool hf_source_parse(json_object *fields, hf_push_source *source, hf_err *err)
{
    static const hf_kind kinds[] = {HF_QUEUE, HF_STORE, HF_TOPIC};
    json_object *subscription = NULL;
    if (!hf_json_get_object(fields, "subscription", &subscription, err))
        return false;
    size_t given = subscription != NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (json_object_object_get(fields, hf_kind_name(kinds[i]))) {
            source->address.kind = kinds[i];
            given++;
        }
    }
    if (given != 1)
        return hf_fail(err, HF_E_INVALID,
                       "give exactly one of 'queue', 'store', 'topic' and 'subscription'");
    if (subscription)
        return read_subscription(subscription, &source->subscription, err) ||
               hf_wrap(err, "subscription");
    return hf_address_read_name(fields, hf_source_is_topic(source), &source->address, err);
}

void hf_source_show(const hf_push_source *source, json_object *object)
{
    if (!hf_source_is_subscription(source)) {
        hf_json_add(object, hf_kind_name(source->address.kind),
                    json_object_new_string(source->address.name));
        return;
    }
    json_object *called = json_object_new_object();
    if (source->subscription.client_id.size > 0)
        hf_json_add(called, "clientId", hf_json_string(source->subscription.client_id));
    hf_json_add(called, "name", hf_json_string(source->subscription.name));
    hf_json_add(object, "subscription", called);
}

char *hf_source_summary(const hf_push_source *source)
{
    if (hf_source_is_subscription(source))
        return g_strdup_printf("subscription '%s'", source->subscription.name.data);
    return g_strdup_printf("%s '%s'", hf_kind_name(source->address.kind), source->address.name);
}

bool hf_same_source(const hf_push_source *a, const hf_push_source *b)
{
    return hf_same_address(&a->address, &b->address) &&
           hf_bytes_equal(a->subscription.client_id, b->subscription.client_id) &&
           hf_bytes_equal(a->subscription.name, b->subscription.name);
}

hf_queue *hf_source_find(hf_tenant *tenant, const hf_push_source *source, const char *listener,
                         hf_err *err)
{
    if (!hf_source_is_subscription(source) && !hf_source_is_topic(source))
        return hf_tenant_find(tenant, source->address.kind, hf_text(source->address.name), err);
    hf_subscription_name called =
        hf_source_is_topic(source) ? hf_own_subscription(listener) : source->subscription;
    const hf_subscription *subscription = hf_subscription_find(tenant, called, NULL, err);
    if (!subscription || subscription->conf.feeds.size == 0)
        return subscription ? subscription->queue : NULL;
    /* That queue may have other messages too, which are not this listener's to take. */
    hf_err_set(err, HF_E_CONFLICT,
               "subscription '%.*s' has no queue of its own; listen on the queue that it feeds",
               HF_SHOW(called.name));
    return NULL;
}

bool hf_source_is(hf_tenant *tenant, const hf_push_source *source, hf_destination destination)
{
    if (!hf_source_is_subscription(source))
        return source->address.kind == destination.kind &&
               hf_bytes_equal(hf_text(source->address.name), destination.name);
    hf_err missing;
    const hf_subscription *found =
        hf_subscription_find(tenant, source->subscription, NULL, &missing);
    return found && destination.kind == HF_TOPIC &&
           hf_bytes_equal(found->conf.pattern, destination.name);
}

bool hf_address_check_reach(const hf_address *address, const hf_actor *actor, hf_err *err)
{
    return hf_actor_reaches(actor, hf_text(address->name)) ||
           hf_fail(err, HF_E_FORBIDDEN, "%s '%s' is not among this user's destinations",
                   hf_kind_name(address->kind), address->name);
}

bool hf_source_check_reach(hf_tenant *tenant, const hf_push_source *source, const hf_actor *actor,
                           hf_err *err)
{
    if (!hf_source_is_subscription(source))
        return hf_address_check_reach(&source->address, actor, err);
    return hf_reaches_all(actor) || hf_subscription_find(tenant, source->subscription, actor, err);
}
