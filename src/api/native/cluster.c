/* cluster.c: the nodes, and which of them has which tenant. */
#include "api/native/handlers.h"
#include "api/services.h"

#include <inttypes.h>

static json_object *url_of(const hf_node *node)
{
    return node ? json_object_new_string(node->url) : NULL;
}

static json_object *node_to_json(const hf_node *node)
{
    json_object *json = json_object_new_object();
    hf_json_add(json, "url", url_of(node));
    hf_json_add(json, "version", json_object_new_string(node->version));
    hf_json_add(json, "joinedAt", json_object_new_int64(node->joined_ms));
    hf_json_add(json, "leaving", json_object_new_boolean(node->leaving));
    return json;
}

static json_object *placement_to_json(const hf_cluster *cluster, const hf_tenant *tenant)
{
    const hf_placement *known = hf_cluster_placement(cluster, tenant);
    hf_placement placement = known ? *known : (hf_placement){0};
    bool has_standby = placement.heir != placement.owner && placement.heir_is_ready;
    g_autofree char *epoch = g_strdup_printf("%" PRId64, placement.epoch);
    json_object *json = json_object_new_object();
    hf_json_add(json, "name", json_object_new_string(hf_tenant_name(tenant)));
    hf_json_add(json, "owner", url_of(hf_cluster_node(cluster, placement.owner)));
    hf_json_add(json, "epoch", json_object_new_string(epoch));
    hf_json_add(json, "standby",
                has_standby ? url_of(hf_cluster_node(cluster, placement.heir)) : NULL);
    hf_json_add(json, "lagBytes",
                has_standby
                    ? json_object_new_uint64(placement.end - MIN(placement.followed, placement.end))
                    : NULL);
    return json;
}

static void describe(const hf_call *call, const hf_cluster *cluster, json_object *nodes,
                     json_object *tenants)
{
    for (const hf_node *node = NULL; (node = hf_cluster_next_node(cluster, node ? node->id : 0));)
        json_object_array_add(nodes, node_to_json(node));
    const hf_broker *broker = hf_call_broker(call);
    for (hf_tenant *tenant = hf_broker_next_tenant(broker, ""); tenant;
         tenant = hf_broker_next_tenant(broker, hf_tenant_name(tenant))) {
        if (hf_call_find_tenant(call, hf_text(hf_tenant_name(tenant)), &(hf_err){0}))
            json_object_array_add(tenants, placement_to_json(cluster, tenant));
    }
}

bool hf_native_get_cluster(hf_call *call, G_GNUC_UNUSED hf_err *err)
{
    const hf_cluster *cluster = hf_call_cluster(call);
    json_object *nodes = json_object_new_array();
    json_object *tenants = json_object_new_array();
    json_object *database = NULL;
    if (cluster) {
        describe(call, cluster, nodes, tenants);
        database = json_object_new_object();
        hf_json_add(database, "synchronousStandby",
                    json_object_new_boolean(hf_cluster_has_synchronous_standby(cluster)));
    }
    json_object *reply = json_object_new_object();
    hf_json_add(reply, "self", cluster ? url_of(hf_cluster_self(cluster)) : NULL);
    hf_json_add(reply, "nodes", nodes);
    hf_json_add(reply, "tenants", tenants);
    hf_json_add(reply, "database", database);
    hf_reply_json(call, 200, reply);
    return true;
}
