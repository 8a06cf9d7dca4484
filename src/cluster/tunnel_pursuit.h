/* tunnel_pursuit.h: getting a tunnel to a tenant's owner, whichever node that turns out to be. It
 * waits while the tenant changes hands or its owner cannot be reached, for as long as the cluster's
 * patience lasts. */
#pragma once

#include "cluster/tunnel_dial.h"

static inline bool hf_is_here(const hf_cluster *cluster, const hf_tenant *tenant)
{
    const hf_node *owner = NULL;
    hf_err ignored;
    return hf_cluster_locate(cluster, tenant, &owner, &ignored) && !owner;
}

/* Embed it, zeroed, and fill in the first group. What that points to is borrowed. */
typedef struct {
    hf_tunnels *tunnels;
    const hf_tenant *tenant;
    hf_cargo cargo;
    const char *peer; /* For AMQP. */
    hf_task *wake;    /* Also the tunnel's task. */

    hf_dial *dial;
    int64_t until_ms;
    int64_t pause_ms; /* After the last setback. */
} hf_pursuit;

/* Sets *tunnel, to NULL if the tenant is here. Fails with HF_E_AGAIN until wake has run, with
 * HF_E_QUOTA if there is no room for a tunnel, and with HF_E_UNAVAILABLE when it gives up. */
bool hf_pursue(hf_pursuit *pursuit, hf_tunnel **tunnel, hf_err *err);
/* The tunnel's node has done nothing, for the reason in err. Makes that HF_E_AGAIN, or else
 * HF_E_UNAVAILABLE. */
void hf_pursuit_set_back(hf_pursuit *pursuit, hf_err *err);
void hf_pursuit_clear(hf_pursuit *pursuit);
