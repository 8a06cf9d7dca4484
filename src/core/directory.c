/* Finding a tenant's destinations, and how many more it may have. */
#include "base/text.h"
#include "core/state.h"
#include "core/subscriptions.h"

static size_t lasting_count(const hf_tenant *tenant, hf_kind kind)
{
    return (size_t)g_tree_nnodes(tenant->named[kind]) - tenant->temporaries[kind];
}

static size_t used(const hf_tenant *tenant, hf_quota quota)
{
    switch (quota) {
    case HF_QUOTA_QUEUES:
        return lasting_count(tenant, HF_QUEUE) -
               hf_subscriptions_own_queue_count(tenant->subscriptions);
    case HF_QUOTA_TOPICS:
        return lasting_count(tenant, HF_TOPIC);
    case HF_QUOTA_SUBSCRIPTIONS:
        return hf_subscriptions_durable_count(tenant->subscriptions);
    case HF_QUOTA_CONNECTIONS:
        return (size_t)g_tree_nnodes(tenant->connections.by_id);
    default:
        return 0;
    }
}

hf_usage hf_tenant_usage(const hf_tenant *tenant, hf_quota quota)
{
    return (hf_usage){tenant->serving ? used(tenant, quota) : 0, tenant->commons->quotas[quota]};
}

bool hf_tenant_check_quota(const hf_tenant *tenant, hf_quota quota, hf_err *err)
{
    static const char *const nouns[HF_QUOTA_COUNT] = {"queue", "topic", "durable subscription",
                                                      "connection", "temporary destination"};
    hf_usage usage = hf_tenant_usage(tenant, quota);
    return usage.used < usage.max ||
           hf_fail(err, HF_E_QUOTA, "tenant '%s' has %zu %s%s, and its quota is %zu", tenant->name,
                   usage.used, nouns[quota], hf_plural(usage.used), usage.max);
}

hf_queue *hf_tenant_listed(const hf_tenant *tenant, uint64_t id)
{
    hf_queue *queue = tenant->serving ? g_hash_table_lookup(tenant->queues_by_id, &id) : NULL;
    return queue && queue->listed ? queue : NULL;
}

bool hf_tenant_check_room(const hf_tenant *tenant, hf_err *err)
{
    return g_hash_table_size(tenant->queues_by_id) + tenant->rehearsal.stand_ins < HF_MAX_QUEUES ||
           hf_fail(err, HF_E_CONFLICT,
                   "tenant '%s' has %d destinations, which is the limit; delete some", tenant->name,
                   HF_MAX_QUEUES);
}

hf_queue *hf_tenant_look_up(const hf_tenant *tenant, hf_kind kind, hf_bytes name)
{
    char key[HF_MAX_NAME_LENGTH + 1];
    return hf_copy_text(key, sizeof key, name) ? g_tree_lookup(tenant->named[kind], key) : NULL;
}

hf_queue *hf_tenant_find(hf_tenant *tenant, hf_kind kind, hf_bytes name, hf_err *err)
{
    if (!hf_tenant_check(tenant, err))
        return NULL;
    hf_queue *queue = hf_tenant_look_up(tenant, kind, name);
    if (queue)
        return queue;
    hf_kind other = 0;
    while (other < HF_KIND_COUNT && (other == HF_LOG || !hf_tenant_look_up(tenant, other, name)))
        other++;
    hf_code code = hf_kind_missing(kind);
    if (hf_is_temporary(name) && other == HF_KIND_COUNT)
        hf_err_set(err, code, "the temporary %s '%.*s' no longer exists", hf_kind_name(kind),
                   HF_SHOW(name));
    else if (other < HF_KIND_COUNT)
        hf_err_set(err, code, "there is no %s '%.*s' in tenant '%s', but a %s has that name",
                   hf_kind_name(kind), HF_SHOW(name), tenant->name, hf_kind_name(other));
    else
        hf_err_set(err, code,
                   "there is no %s '%.*s' in tenant '%s'; check its spelling and letter case, or "
                   "create it",
                   hf_kind_name(kind), HF_SHOW(name), tenant->name);
    return NULL;
}

hf_queue *hf_tenant_next(hf_tenant *tenant, hf_kind kind, const char *after)
{
    GTreeNode *node = tenant->serving ? g_tree_upper_bound(tenant->named[kind], after) : NULL;
    return node ? g_tree_node_value(node) : NULL;
}
