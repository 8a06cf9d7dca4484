/* The listeners at work follow the definitions in each tenant's journal. When a tenant ceases or
 * begins to serve, its leases are gone and its definitions may have changed, so all of its
 * listeners are made anew. */
#include "push/push.h"

#include "base/log.h"
#include "base/text.h"
#include "core/definitions.h"
#include "push/cycles.h"
#include "push/listener.h"
#include "push/webhook.h"

#define KEY_PREFIX "listener/"

enum { STOP_GRACE_MS = 5000 };

struct hf_push {
    hf_broker *broker;
    hf_observer observer;
    hf_listener_commons commons;
    hf_webhook *webhook; /* Or NULL. */
    GHashTable *tenants; /* Each that has listeners, to a tree of them by name. */
    GHashTable *changed; /* The tenants to catch up with. Holds references. */
    GPtrArray *retiring; /* Listeners that have been replaced or deleted. */
    hf_task catch_up, tidy, give_up;
    bool stopping, out_of_time;
};

static GTree *listeners_of(const hf_push *push, const hf_tenant *tenant)
{
    return g_hash_table_lookup(push->tenants, tenant);
}

static GTreeNode *first_of(GTree *listeners)
{
    return listeners ? g_tree_node_first(listeners) : NULL;
}

static void start(hf_push *push, hf_tenant *tenant, const char *name,
                  hf_listener_definition *definition)
{
    if (!listeners_of(push, tenant))
        g_hash_table_insert(push->tenants, hf_tenant_ref(tenant), hf_name_tree_new(g_free, NULL));
    hf_listener *listener = hf_listener_new(&push->commons, tenant, name, definition);
    g_tree_insert(listeners_of(push, tenant), g_strdup(name), listener);
    if (push->stopping)
        hf_listener_halt(listener);
}

/* Its pushes in flight may finish. */
static void retire(hf_push *push, hf_listener *listener)
{
    hf_listener_resolve_alert(listener);
    hf_listener_halt(listener);
    g_ptr_array_add(push->retiring, listener);
}

static void tidy(hf_task *task)
{
    GPtrArray *retiring = HF_OWNER(task, hf_push, tidy)->retiring;
    for (guint i = retiring->len; i-- > 0;)
        if (hf_listener_is_idle(retiring->pdata[i]))
            g_ptr_array_remove_index_fast(retiring, i);
}

static void restart_listeners(hf_push *push, hf_tenant *tenant)
{
    for (GTreeNode *node = first_of(listeners_of(push, tenant)); node;
         node = g_tree_node_next(node))
        retire(push, g_tree_node_value(node));
    g_hash_table_remove(push->tenants, tenant);

    for (const char *key = NULL; (key = hf_definition_next(tenant, KEY_PREFIX, key));) {
        const char *name = key + strlen(KEY_PREFIX);
        hf_err err;
        hf_listener_definition *definition =
            hf_listener_definition_new(NULL, hf_definition_get(tenant, key), &err);
        if (definition)
            start(push, tenant, name, definition);
        else
            hf_log(HF_LOG_ERROR, "tenant '%s': listener '%s' cannot start; put it again: %s",
                   hf_tenant_name(tenant), name, err.message);
    }
}

static void catch_up(hf_task *task)
{
    hf_push *push = HF_OWNER(task, hf_push, catch_up);
    GHashTableIter at;
    g_hash_table_iter_init(&at, push->changed);
    for (void *tenant; g_hash_table_iter_next(&at, &tenant, NULL); g_hash_table_iter_remove(&at))
        restart_listeners(push, tenant);
}

static void on_tenant_changed(hf_observer *observer, hf_tenant *tenant)
{
    hf_push *push = HF_OWNER(observer, hf_push, observer);
    g_hash_table_add(push->changed, hf_tenant_ref(tenant));
    hf_task_soon(push->commons.runtime, &push->catch_up);
}

static void on_alert_changed(hf_observer *observer, hf_tenant *tenant, const hf_alert *alert,
                             hf_alert_change change)
{
    hf_webhook *webhook = HF_OWNER(observer, hf_push, observer)->webhook;
    if (webhook)
        hf_webhook_add(webhook, tenant, alert, change);
}

static void give_up(hf_task *task)
{
    hf_push *push = HF_OWNER(task, hf_push, give_up);
    push->out_of_time = true;
}

hf_push *hf_push_new(const hf_push_conf *conf, hf_err *err)
{
    hf_runtime *runtime = hf_broker_runtime(conf->broker);
    hf_network *network = hf_network_new(conf->loop, runtime, conf->deny_list, err);
    if (!network)
        return NULL;
    hf_push *push = g_new(hf_push, 1);
    *push = (hf_push){
        .broker = conf->broker,
        .observer = {on_tenant_changed, on_alert_changed},
        .commons = {.runtime = runtime, .network = network, .on_idle = &push->tidy},
        .tenants = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)hf_tenant_unref,
                                         (GDestroyNotify)g_tree_unref),
        .changed = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)hf_tenant_unref, NULL),
        .retiring = g_ptr_array_new_with_free_func((GDestroyNotify)hf_listener_free),
        .catch_up.run = catch_up,
        .tidy.run = tidy,
        .give_up.run = give_up,
    };
    if (conf->alert_url &&
        !(push->webhook = hf_webhook_new(network, conf->alert_url, conf->alert_secret, err))) {
        hf_err_prefix(err, "alert-webhook");
        hf_push_free(push);
        return NULL;
    }
    hf_broker_observe(conf->broker, &push->observer);
    for (hf_tenant *tenant = hf_broker_next_tenant(conf->broker, ""); tenant;
         tenant = hf_broker_next_tenant(conf->broker, hf_tenant_name(tenant)))
        on_tenant_changed(&push->observer, tenant);
    return push;
}

static void for_each_listener(const hf_push *push, void (*visit)(hf_listener *listener))
{
    GHashTableIter at;
    g_hash_table_iter_init(&at, push->tenants);
    for (void *listeners; g_hash_table_iter_next(&at, NULL, &listeners);)
        for (GTreeNode *node = first_of(listeners); node; node = g_tree_node_next(node))
            visit(g_tree_node_value(node));
}

void hf_push_stop(hf_push *push)
{
    push->stopping = true;
    for_each_listener(push, hf_listener_halt);
    hf_task_after(push->commons.runtime, &push->give_up, STOP_GRACE_MS);
}

bool hf_push_is_stopped(const hf_push *push)
{
    return push->out_of_time ||
           (push->commons.messages == 0 && (!push->webhook || hf_webhook_is_idle(push->webhook)));
}

void hf_push_free(hf_push *push)
{
    hf_broker_observe(push->broker, NULL);
    for_each_listener(push, hf_listener_free);
    g_hash_table_unref(push->tenants);
    g_hash_table_unref(push->changed);
    g_ptr_array_unref(push->retiring);
    g_clear_pointer(&push->webhook, hf_webhook_free);
    hf_network_free(push->commons.network);
    hf_task_cancel(&push->catch_up);
    hf_task_cancel(&push->tidy);
    hf_task_cancel(&push->give_up);
    g_free(push);
}

/* The listener of that name, whoever may reach it; or NULL. */
static hf_listener *look_up(hf_push *push, const hf_tenant *tenant, hf_bytes name)
{
    catch_up(&push->catch_up);
    char text[HF_MAX_NAME_LENGTH + 1];
    GTree *listeners = listeners_of(push, tenant);
    return listeners && hf_copy_text(text, sizeof text, name) ? g_tree_lookup(listeners, text)
                                                              : NULL;
}

static bool is_within_reach(const hf_listener *listener, const hf_actor *actor)
{
    hf_err untold;
    return hf_listener_definition_check_reach(hf_listener_definition_of(listener), actor, &untold);
}

static hf_listener *find(hf_push *push, hf_tenant *tenant, hf_bytes name, const hf_actor *actor,
                         hf_err *err)
{
    if (!hf_tenant_check(tenant, err))
        return NULL;
    hf_listener *listener = look_up(push, tenant, name);
    if (listener && is_within_reach(listener, actor))
        return listener;
    hf_err_set(err, HF_E_NO_LISTENER, "there is no listener '%.*s' in tenant '%s'", HF_SHOW(name),
               hf_tenant_name(tenant));
    return NULL;
}

/* Takes definition, which is NULL to delete. old is the listener of that name, or NULL. */
static bool replace(hf_push *push, hf_tenant *tenant, hf_bytes name, hf_listener *old,
                    hf_listener_definition *definition, const hf_actor *actor, hf_err *err)
{
    g_autofree char *key = g_strdup_printf(KEY_PREFIX "%.*s", (int)name.size, name.data);
    g_autofree char *summary =
        hf_listener_definition_summary(definition ? definition : hf_listener_definition_of(old));
    hf_event event = {definition ? "put-listener" : "delete-listener", name, 1, hf_text(summary)};
    if (!hf_definition_put(tenant, key, definition ? definition->fields : NULL, actor, &event,
                           err)) {
        hf_listener_definition_free(definition);
        return false;
    }
    if (old) {
        retire(push, old);
        g_tree_remove(listeners_of(push, tenant), key + strlen(KEY_PREFIX));
    }
    if (definition)
        start(push, tenant, key + strlen(KEY_PREFIX), definition);
    return true;
}

/* What before, which may be NULL, has named already may have gone since: a listener can still be
 * changed then. */
static bool check_exists(hf_tenant *tenant, const hf_address *address, const hf_address *before,
                         hf_err *err)
{
    return (before && hf_same_address(address, before)) ||
           hf_tenant_find(tenant, address->kind, hf_text(address->name), err);
}

static bool check_fits(const hf_push *push, hf_tenant *tenant, const hf_listener *old,
                       const hf_listener_definition *definition, hf_err *err)
{
    const hf_listener_definition *before = old ? hf_listener_definition_of(old) : NULL;
    if (!check_exists(tenant, &definition->source, before ? &before->source : NULL, err) ||
        (definition->target == HF_TO_DESTINATION &&
         !check_exists(tenant, &definition->to, before ? &before->to : NULL, err)))
        return false;

    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (GTreeNode *node = first_of(listeners_of(push, tenant)); node;
         node = g_tree_node_next(node))
        if (g_tree_node_value(node) != old)
            g_ptr_array_add(others, (void *)hf_listener_definition_of(g_tree_node_value(node)));
    if (others->len >= HF_MAX_LISTENERS)
        return hf_fail(err, HF_E_CONFLICT, "tenant '%s' has %d listeners, which is the limit",
                       hf_tenant_name(tenant), HF_MAX_LISTENERS);
    return hf_check_no_cycle(tenant, definition, others, err);
}

static bool define(hf_push *push, hf_tenant *tenant, hf_bytes name, hf_listener *old,
                   const hf_listener_definition *base, json_object *fields, const hf_actor *actor,
                   hf_err *err)
{
    g_autoptr(hf_listener_definition) definition = hf_listener_definition_new(base, fields, err);
    return definition && hf_listener_definition_check_reach(definition, actor, err) &&
           check_fits(push, tenant, old, definition, err) &&
           replace(push, tenant, name, old, g_steal_pointer(&definition), actor, err);
}

bool hf_listener_put(hf_push *push, hf_tenant *tenant, hf_bytes name, json_object *fields,
                     const hf_actor *actor, bool *created, hf_err *err)
{
    if (!hf_tenant_check(tenant, err) || !hf_check_name(name, "a listener's name", err))
        return false;
    hf_listener *old = look_up(push, tenant, name);
    if (old && !is_within_reach(old, actor))
        return hf_fail(err, HF_E_FORBIDDEN,
                       "listener '%.*s' works on destinations that are not among this user's",
                       HF_SHOW(name));
    *created = !old;
    return define(push, tenant, name, old, NULL, fields, actor, err);
}

bool hf_listener_change(hf_push *push, hf_tenant *tenant, hf_bytes name, json_object *fields,
                        const hf_actor *actor, hf_err *err)
{
    hf_listener *old = find(push, tenant, name, actor, err);
    return old &&
           define(push, tenant, name, old, hf_listener_definition_of(old), fields, actor, err);
}

bool hf_listener_delete(hf_push *push, hf_tenant *tenant, hf_bytes name, const hf_actor *actor,
                        hf_err *err)
{
    hf_listener *old = find(push, tenant, name, actor, err);
    return old && replace(push, tenant, name, old, NULL, actor, err);
}

json_object *hf_listener_describe(hf_push *push, hf_tenant *tenant, hf_bytes name,
                                  const hf_actor *actor, hf_err *err)
{
    const hf_listener *listener = find(push, tenant, name, actor, err);
    if (!listener)
        return NULL;
    json_object *description = json_object_new_object();
    hf_json_add(description, "name", hf_json_string(name));
    hf_listener_definition_show(hf_listener_definition_of(listener), description);
    hf_json_add(description, "status", hf_listener_status(listener));
    return description;
}

static bool is_queue(const hf_address *address, const char *name)
{
    return address->kind == HF_QUEUE && g_str_equal(address->name, name);
}

GArray *hf_listeners_using(hf_push *push, hf_tenant *tenant, const char *queue,
                           const hf_actor *actor)
{
    GArray *uses = g_array_new(false, false, sizeof(hf_queue_use));
    for (GTreeNode *node = first_of(listeners_of(push, tenant)); node;
         node = g_tree_node_next(node)) {
        const hf_listener *listener = g_tree_node_value(node);
        const hf_listener_definition *definition = hf_listener_definition_of(listener);
        hf_queue_use use = {g_tree_node_key(node), is_queue(&definition->source, queue)};
        bool feeds = definition->target == HF_TO_DESTINATION && is_queue(&definition->to, queue);
        if ((use.takes || feeds) && is_within_reach(listener, actor))
            g_array_append_val(uses, use);
    }
    return uses;
}

const char *hf_listener_next(hf_tenant *tenant, const char *after)
{
    g_autofree char *last = g_strconcat(KEY_PREFIX, after, NULL);
    const char *key = hf_definition_next(tenant, KEY_PREFIX, last);
    return key ? key + strlen(KEY_PREFIX) : NULL;
}
