/* What a consumer takes from: a queue, or the queue of a subscription that is found or made. */
#include "base/text.h"
#include "core/clients.h"
#include "core/rehearsal.h"
#include "core/subscriptions.h"

static bool check_access(const hf_connection *connection, hf_destination from, hf_err *err)
{
    if (!hf_is_temporary(from.name))
        return hf_actor_check_reach(connection->actor, from.name, err);
    const hf_queue *temporary = hf_tenant_find(connection->tenant, from.kind, from.name, err);
    return temporary &&
           (temporary->connection_id == connection->id ||
            hf_fail(
                err, HF_E_IN_USE,
                "%s '%s' is temporary, and only the connection that made it can consume from it",
                hf_kind_name(from.kind), temporary->name));
}

static hf_queue *open_queue(hf_connection *connection, const hf_consumer_conf *conf,
                            hf_bytes selector, hf_source *source, hf_err *err)
{
    if (conf->subscription.size > 0) {
        hf_err_set(err, HF_E_INVALID, "only a topic can have a subscription");
        return NULL;
    }
    hf_queue *queue = check_access(connection, conf->from, err)
                          ? hf_tenant_find(connection->tenant, HF_QUEUE, conf->from.name, err)
                          : NULL;
    if (queue && selector.size > 0 && !(source->selector = hf_selector_parse(selector, err)))
        return NULL;
    return queue;
}

static bool name_subscription(const hf_connection *connection, const hf_consumer_conf *conf,
                              hf_subscription_name *called, hf_err *err)
{
    if (conf->subscription.size == 0)
        return (!conf->durable && conf->from.name.size > 0) ||
               hf_fail(err, HF_E_INVALID, "a consumer needs a %s",
                       conf->durable ? "name for its durable subscription" : "destination");
    if (!conf->global && !connection->client_id)
        return hf_fail(err, HF_E_INVALID, "subscription '%.*s' needs a connection with a client id",
                       HF_SHOW(conf->subscription));
    *called = (hf_subscription_name){hf_text(conf->global ? NULL : connection->client_id),
                                     conf->subscription};
    return hf_subscription_check_name(*called, err);
}

static hf_subscriber *subscribe_briefly(hf_connection *connection, const hf_subscription_conf *conf,
                                        hf_selector *selector, hf_err *err)
{
    hf_queue *queue = hf_temporary_make(connection->tenant, HF_QUEUE, err);
    if (!queue)
        return NULL;
    hf_subscriber *subscriber = hf_subscriptions_add(queue, conf, selector, false);
    subscriber->connection_id = connection->id;
    return subscriber;
}

static bool check_free(const hf_subscriber *subscriber, bool shares, hf_err *err)
{
    return subscriber->shown.consumers == 0 || (shares && !subscriber->exclusive) ||
           hf_fail(err, HF_E_IN_USE, "subscription '%.*s' already has a consumer",
                   HF_SHOW(subscriber->shown.conf.called.name));
}

typedef struct {
    hf_connection *connection;
    const hf_subscription_conf *wanted;
} renewal;

static bool subscribe_anew(void *context, G_GNUC_UNUSED bool is_rehearsal, hf_err *err)
{
    const renewal *self = context;
    hf_tenant *tenant = self->connection->tenant;
    const hf_actor *actor = self->connection->actor;
    bool created = false;
    return (!hf_subscriptions_find(tenant, self->wanted->called, true) ||
            hf_unsubscribe(tenant, self->wanted->called, true, actor, err)) &&
           hf_subscribe(tenant, self->wanted, actor, &created, err);
}

static hf_subscriber *subscribe(hf_connection *connection, const hf_consumer_conf *conf,
                                const hf_subscription_conf *wanted, hf_err *err)
{
    hf_tenant *tenant = connection->tenant;
    g_autoptr(hf_selector) selector = NULL;
    if (!check_access(connection, conf->from, err) ||
        !hf_subscription_check(wanted, &selector, err))
        return NULL;
    if (conf->durable && !hf_subscription_check_lasting(wanted->pattern, err))
        return NULL;
    hf_subscriber *old = hf_subscriptions_find(tenant, wanted->called, conf->durable);
    if (old && hf_subscription_conf_equal(&old->shown.conf, wanted))
        return old;
    if (old && !check_free(old, false, err))
        return NULL;
    if (!conf->durable)
        return subscribe_briefly(connection, wanted, selector, err);
    if (!hf_change_together(tenant, subscribe_anew, &(renewal){connection, wanted}, false, err))
        return NULL;
    return hf_subscriptions_find(tenant, wanted->called, true);
}

static hf_queue *open_topic(hf_connection *connection, const hf_consumer_conf *conf,
                            hf_bytes selector, hf_err *err)
{
    hf_tenant *tenant = connection->tenant;
    hf_subscription_conf wanted = {
        .pattern = conf->from.name, .selector = selector, .no_local = conf->no_local};
    if (conf->browses) {
        hf_err_set(err, HF_E_INVALID, "only a queue can be browsed");
        return NULL;
    }
    if (!name_subscription(connection, conf, &wanted.called, err))
        return NULL;
    hf_subscriber *subscriber = hf_subscriptions_find(tenant, wanted.called, true);
    if (conf->durable && subscriber && subscriber->shown.conf.feeds.size > 0) {
        hf_err_set(err, HF_E_IN_USE, "subscription '%.*s' feeds a queue; consume from that instead",
                   HF_SHOW(conf->subscription));
        return NULL;
    }
    if (conf->from.name.size > 0)
        subscriber = subscribe(connection, conf, &wanted, err);
    else if (!hf_subscription_find(tenant, wanted.called, connection->actor, err))
        return NULL;
    if (!subscriber || !check_free(subscriber, conf->shared, err))
        return NULL;
    subscriber->exclusive = !conf->shared;
    subscriber->shown.consumers++;
    return subscriber->shown.queue;
}

bool hf_source_open(hf_connection *connection, const hf_consumer_conf *conf, hf_source *source,
                    hf_err *err)
{
    hf_bytes selector = hf_trim(conf->selector).size == 0 ? (hf_bytes){0} : conf->selector;
    *source = (hf_source){.subscribes = conf->from.kind == HF_TOPIC ||
                                        (conf->from.name.size == 0 && conf->durable)};
    hf_queue *queue = source->subscribes ? open_topic(connection, conf, selector, err)
                                         : open_queue(connection, conf, selector, source, err);
    if (!queue)
        return false;
    source->queue_id = queue->id;
    queue->consumers += !conf->browses;
    source->browses = conf->browses;
    return true;
}

void hf_source_close(hf_tenant *tenant, hf_source *source)
{
    hf_queue *queue = hf_tenant_listed(tenant, source->queue_id);
    hf_subscriber *subscriber =
        queue && source->subscribes ? g_queue_peek_head(&queue->subscribers) : NULL;
    if (queue)
        queue->consumers -= !source->browses;
    if (subscriber && --subscriber->shown.consumers == 0 && !subscriber->shown.durable)
        hf_subscriptions_discard(subscriber);
    hf_selector_unref(source->selector);
    *source = (hf_source){0};
}
