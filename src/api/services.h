/* services.h: what the server hands to the dialects, beyond the broker. */
#pragma once

#include "cluster/outlook.h"
#include "cluster/tunnel.h"
#include "http/call.h"
#include "push/push.h"

typedef struct {
    hf_push *push;
    hf_cluster *cluster; /* NULL for a server on its own, as is tunnels. */
    hf_tunnels *tunnels; /* For cluster/forward_fetch.h. */
    struct hf_sap_rate *sap_rate;
    struct hf_sap_state *sap;
    struct hf_oracle_contexts *oracle;
    bool oracle_worker_listeners;
} hf_services;

static inline hf_push *hf_call_push(const hf_call *call)
{
    return ((hf_services *)hf_call_services(call))->push;
}

static inline hf_cluster *hf_call_cluster(const hf_call *call)
{
    return ((hf_services *)hf_call_services(call))->cluster;
}

/* A tenant that another node owns counts as served, unless that one says otherwise. */
static inline bool hf_check_served(const hf_call *call, const hf_tenant *tenant, hf_err *err)
{
    const hf_cluster *cluster = hf_call_cluster(call);
    const char *fault = cluster ? hf_cluster_outlook(cluster, tenant).fault : NULL;
    if (fault)
        return hf_fail(err, HF_E_UNAVAILABLE, "%s", fault);
    if (cluster && hf_cluster_is_abandoned(cluster, tenant))
        return hf_fail(err, HF_E_UNAVAILABLE, "tenant '%s' has no owner", hf_tenant_name(tenant));
    const hf_node *owner = NULL;
    return (!cluster || hf_cluster_locate(cluster, tenant, &owner, err)) &&
           (owner || hf_tenant_check(tenant, err));
}

static inline struct hf_sap_state *hf_call_sap(const hf_call *call)
{
    return ((hf_services *)hf_call_services(call))->sap;
}
