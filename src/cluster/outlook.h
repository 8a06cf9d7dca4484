/* outlook.h: what the latest roll says, for those who show it to people. Loop thread only.
 * Everything is borrowed until control returns to the loop. */
#pragma once

#include "cluster/cluster.h"

typedef struct {
    const hf_node *owner, *standby; /* Either may be NULL. */
    int64_t epoch;
    uint64_t lag_bytes; /* What the standby has yet to replay. */
    const char *fault;  /* Why damage has stopped it, or NULL. */
} hf_outlook;

hf_outlook hf_cluster_outlook(const hf_cluster *cluster, const hf_tenant *tenant);

/* As hf_cluster_next_node, but one for each URL: a node that was killed stays on the roll for a
 * while beside its next run. NULL starts from the first. */
const hf_node *hf_cluster_next_shown(const hf_cluster *cluster, const hf_node *after);
/* hf_lost_node, by URL. */
const GPtrArray *hf_cluster_lost(const hf_cluster *cluster);

/* The one node that reports on the tenant: its owner, or failing that the eldest. */
const hf_node *hf_cluster_reporter(const hf_cluster *cluster, const hf_tenant *tenant);
