/* cluster.c: the nodes, and which of them has which tenant. */
#include "api/native/handlers.h"
#include "api/services.h"
#include "cluster/outlook.h"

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

static json_object *list_nodes(const hf_cluster *cluster)
{
    json_object *nodes = json_object_new_array();
    for (const hf_node *node = NULL; cluster && (node = hf_cluster_next_shown(cluster, node));)
        json_object_array_add(nodes, node_to_json(node));
    return nodes;
}

static json_object *list_lost(const hf_cluster *cluster)
{
    json_object *nodes = json_object_new_array();
    for (guint i = 0; cluster && i < hf_cluster_lost(cluster)->len; i++) {
        const hf_lost_node *lost = hf_cluster_lost(cluster)->pdata[i];
        json_object *json = json_object_new_object();
        hf_json_add(json, "url", json_object_new_string(lost->url));
        hf_json_add(json, "lostAt", json_object_new_int64(lost->at_ms));
        json_object_array_add(nodes, json);
    }
    return nodes;
}

static json_object *tenant_to_json(const hf_cluster *cluster, const hf_tenant *tenant)
{
    hf_outlook outlook = hf_cluster_outlook(cluster, tenant);
    g_autofree char *epoch = g_strdup_printf("%" PRId64, outlook.epoch);
    json_object *json = json_object_new_object();
    hf_json_add(json, "name", json_object_new_string(hf_tenant_name(tenant)));
    hf_json_add(json, "owner", url_of(outlook.owner));
    hf_json_add(json, "epoch", json_object_new_string(epoch));
    hf_json_add(json, "standby", url_of(outlook.standby));
    hf_json_add(json, "lagBytes",
                outlook.standby ? json_object_new_uint64(outlook.lag_bytes) : NULL);
    if (outlook.fault)
        hf_json_add(json, "fault", json_object_new_string(outlook.fault));
    return json;
}

static json_object *list_tenants(const hf_call *call, const hf_cluster *cluster)
{
    json_object *tenants = json_object_new_array();
    const hf_broker *broker = hf_call_broker(call);
    for (hf_tenant *tenant = hf_broker_next_tenant(broker, ""); cluster && tenant;
         tenant = hf_broker_next_tenant(broker, hf_tenant_name(tenant))) {
        if (hf_call_find_tenant(call, hf_text(hf_tenant_name(tenant)), &(hf_err){0}))
            json_object_array_add(tenants, tenant_to_json(cluster, tenant));
    }
    return tenants;
}

static json_object *database_to_json(const hf_cluster *cluster)
{
    json_object *json = json_object_new_object();
    hf_json_add(json, "synchronousStandby",
                json_object_new_boolean(hf_cluster_has_synchronous_standby(cluster)));
    return json;
}

bool hf_native_get_cluster(hf_call *call, G_GNUC_UNUSED hf_err *err)
{
    const hf_cluster *cluster = hf_call_cluster(call);
    json_object *reply = json_object_new_object();
    hf_json_add(reply, "self", cluster ? url_of(hf_cluster_self(cluster)) : NULL);
    hf_json_add(reply, "nodes", list_nodes(cluster));
    hf_json_add(reply, "lost", list_lost(cluster));
    hf_json_add(reply, "tenants", list_tenants(call, cluster));
    hf_json_add(reply, "database", cluster ? database_to_json(cluster) : NULL);
    hf_reply_json(call, 200, reply);
    return true;
}
