#include "cluster/outlook.h"

#include "cluster/member.h"
#include "core/places.h"

hf_outlook hf_cluster_outlook(const hf_cluster *cluster, const hf_tenant *tenant)
{
    const hf_placement *placement = hf_cluster_placement(cluster, tenant);
    if (!placement)
        return (hf_outlook){0};
    bool has_standby = placement->heir != placement->owner && placement->heir_is_ready;
    const char *path = hf_journal_get_standing(hf_tenant_journal(tenant)).path;
    return (hf_outlook){.owner = hf_cluster_node(cluster, placement->owner),
                        .standby = has_standby ? hf_cluster_node(cluster, placement->heir) : NULL,
                        .epoch = placement->epoch,
                        .lag_bytes = placement->end - MIN(placement->followed, placement->end),
                        .fault = g_hash_table_lookup(cluster->roll->faults, path)};
}

static bool has_later_run(const hf_cluster *cluster, const hf_node *node)
{
    for (const hf_node *later = node; (later = hf_cluster_next_node(cluster, later->id));) {
        if (g_str_equal(later->url, node->url))
            return true;
    }
    return false;
}

const hf_node *hf_cluster_next_shown(const hf_cluster *cluster, const hf_node *after)
{
    const hf_node *node = hf_cluster_next_node(cluster, after ? after->id : 0);
    while (node && has_later_run(cluster, node))
        node = hf_cluster_next_node(cluster, node->id);
    return node;
}

const GPtrArray *hf_cluster_lost(const hf_cluster *cluster)
{
    return cluster->roll->lost;
}

/* A node serves a tenant a moment before its roll says so. */
const hf_node *hf_cluster_reporter(const hf_cluster *cluster, const hf_tenant *tenant)
{
    if (hf_tenant_check(tenant, &(hf_err){0}))
        return hf_cluster_node(cluster, cluster->self.id);
    const hf_node *owner = hf_cluster_outlook(cluster, tenant).owner;
    return owner ? owner : hf_cluster_next_node(cluster, 0);
}
