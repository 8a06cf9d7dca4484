/* cluster.h: this process as one of several nodes on one database. Loop thread only.
 *
 * It keeps the node's lease, has the broker's journals serve, follow or rest as the database says,
 * and tells where a tenant is. What it tells may be a moment old, so a node that is asked about a
 * tenant that it does not own says so, and does nothing. */
#pragma once

#include "core/broker.h"

typedef struct hf_cluster hf_cluster;

enum { HF_NODE_KEY_BYTES = 32 };

/* One run of one process: a node that starts again, or was given up for dead, is a new one. */
typedef struct {
    int64_t id;
    char *url;         /* http://HOST:PORT or https://HOST:PORT. */
    char *fingerprint; /* For https: the SHA-256 of its certificate, in hex. Otherwise empty. */
    char *version;
    uint8_t key[HF_NODE_KEY_BYTES]; /* A secret that only those who can read the database know. */
    int64_t joined_ms;
    bool leaving; /* It is handing over its tenants, and will then stop. */
} hf_node;

/* Nodes are borrowed until control returns to the loop. */

/* NULL while this one has no lease. */
const hf_node *hf_cluster_self(const hf_cluster *cluster);
/* NULL once that one has left, or has been given up for dead. */
const hf_node *hf_cluster_node(const hf_cluster *cluster, int64_t id);
/* The one with the least id above that; 0 starts from the first. */
const hf_node *hf_cluster_next_node(const hf_cluster *cluster, int64_t after);

/* Sets *owner to the node to pass the tenant's calls to, or to NULL if they are for this one, which
 * may still have to refuse them. Fails with HF_E_AGAIN while the tenant is changing hands, and with
 * HF_E_UNAVAILABLE while this node has no lease. */
bool hf_cluster_locate(const hf_cluster *cluster, const hf_tenant *tenant, const hf_node **owner,
                       hf_err *err);
/* How long a call should wait for its tenant to find an owner: longer than a failover takes. */
int64_t hf_cluster_patience_ms(const hf_cluster *cluster);

/* Runs task when the answers above may have changed, which is within a second. */
void hf_cluster_await_news(hf_cluster *cluster, hf_task *task);
/* An answer has proved wrong: asks the database now. */
void hf_cluster_refresh(hf_cluster *cluster);
