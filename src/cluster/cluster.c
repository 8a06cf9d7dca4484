#include "cluster/member.h"
#include "core/places.h"

#include <sodium.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    LEAVE_MS = 30000,
    TAKEOVER_MS = 5000, /* After the lease has run out. */
};

hf_cluster *hf_cluster_new(const hf_cluster_conf *conf)
{
    hf_cluster *cluster = g_new(hf_cluster, 1);
    *cluster = (hf_cluster){
        .conf = *conf,
        .runtime = hf_broker_runtime(conf->broker),
        .lease_ms = hf_database_get_conf(conf->database)->lease_ms,
        .self.version = HF_VERSION,
        .roll = hf_roll_new(),
        .heartbeat.wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .planned = g_array_new(false, false, sizeof(hf_placement)),
        .draining = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)hf_tenant_unref, g_free),
        .reconcile.run = hf_duties_reconcile,
        .ownerless = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)hf_tenant_unref, g_free),
    };
    HF_ASSERT(cluster->heartbeat.wake >= 0);
    hf_journal_watch(hf_system_journal(cluster), &cluster->reconcile);
    return cluster;
}

void hf_cluster_join(hf_cluster *cluster, const char *url, const char *fingerprint)
{
    cluster->self.url = g_strdup(url);
    cluster->self.fingerprint = g_strdup(fingerprint);
    hf_heartbeat_start(cluster);
}

void hf_cluster_leave(hf_cluster *cluster)
{
    cluster->self.leaving = true;
    cluster->leave_until_us =
        hf_monotonic_us(cluster->runtime) + LEAVE_MS * G_TIME_SPAN_MILLISECOND;
    hf_cluster_refresh(cluster);
}

static bool has_successor(const hf_cluster *cluster)
{
    for (const hf_node *node = NULL; (node = hf_cluster_next_node(cluster, node ? node->id : 0));) {
        if (!node->leaving && node->id != cluster->self.id)
            return true;
    }
    return false;
}

bool hf_cluster_has_handed_over(const hf_cluster *cluster)
{
    if (!cluster->has_lease || hf_monotonic_us(cluster->runtime) >= cluster->leave_until_us ||
        !has_successor(cluster))
        return true;
    const hf_broker *broker = cluster->conf.broker;
    for (hf_tenant *tenant = hf_broker_next_tenant(broker, ""); tenant;
         tenant = hf_broker_next_tenant(broker, hf_tenant_name(tenant))) {
        const hf_placement *placement = hf_cluster_placement(cluster, tenant);
        if (placement &&
            (placement->owner == cluster->self.id || placement->heir == cluster->self.id) &&
            !hf_journal_get_standing(hf_tenant_journal(tenant)).stopped)
            return false;
    }
    const hf_node *self = hf_cluster_self(cluster);
    return !self || self->leaving;
}

void hf_cluster_close(hf_cluster *cluster)
{
    cluster->closing = true;
    hf_task_cancel(&cluster->heartbeat.lapse);
    g_hash_table_remove_all(cluster->draining);
    g_hash_table_remove_all(cluster->ownerless);
    hf_cluster_refresh(cluster);
}

void hf_cluster_free(hf_cluster *cluster)
{
    hf_task_cancel(&cluster->reconcile);
    close(cluster->heartbeat.wake);
    g_hash_table_unref(cluster->draining);
    g_hash_table_unref(cluster->ownerless);
    g_array_unref(cluster->planned);
    hf_roll_free(cluster->roll);
    g_free(cluster->self.url);
    g_free(cluster->self.fingerprint);
    sodium_memzero(cluster, sizeof *cluster);
    g_free(cluster);
}

const hf_node *hf_cluster_self(const hf_cluster *cluster)
{
    return cluster->has_lease ? hf_cluster_node(cluster, cluster->self.id) : NULL;
}

const hf_node *hf_cluster_node(const hf_cluster *cluster, int64_t id)
{
    const hf_node *node = id > 0 ? hf_cluster_next_node(cluster, id - 1) : NULL;
    return node && node->id == id ? node : NULL;
}

const hf_node *hf_cluster_next_node(const hf_cluster *cluster, int64_t after)
{
    const GPtrArray *nodes = cluster->roll->nodes;
    for (guint i = 0; i < nodes->len; i++) {
        if (((const hf_node *)nodes->pdata[i])->id > after)
            return nodes->pdata[i];
    }
    return NULL;
}

bool hf_cluster_is_eldest(const hf_cluster *cluster)
{
    return hf_cluster_next_node(cluster, 0) == hf_cluster_self(cluster);
}

const hf_placement *hf_cluster_placement(const hf_cluster *cluster, const hf_tenant *tenant)
{
    return g_hash_table_lookup(cluster->roll->placements,
                               hf_journal_get_standing(hf_tenant_journal(tenant)).path);
}

bool hf_cluster_has_synchronous_standby(const hf_cluster *cluster)
{
    return cluster->roll->has_synchronous_standby;
}

bool hf_cluster_locate(const hf_cluster *cluster, const hf_tenant *tenant, const hf_node **owner,
                       hf_err *err)
{
    *owner = NULL;
    hf_storage *storage = hf_database_storage(cluster->conf.database);
    if (!storage->check_lease(storage, err))
        return false;
    if (hf_tenant_check(tenant, err) ? !g_hash_table_contains(cluster->draining, tenant)
                                     : err->code == HF_E_NO_TENANT)
        return true;

    const hf_placement *placement = hf_cluster_placement(cluster, tenant);
    if (placement && placement->owner != cluster->self.id)
        *owner = hf_cluster_node(cluster, placement->owner);
    return *owner || hf_journal_get_standing(hf_tenant_journal(tenant)).stopped ||
           hf_fail(err, HF_E_AGAIN, "tenant '%s' is changing hands between nodes",
                   hf_tenant_name(tenant));
}

int64_t hf_cluster_patience_ms(const hf_cluster *cluster)
{
    return cluster->lease_ms + TAKEOVER_MS;
}

void hf_cluster_await_news(hf_cluster *cluster, hf_task *task)
{
    hf_task_park(task, &cluster->awaiting_news);
}
