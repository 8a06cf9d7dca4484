/* node.h: the steps that a node of a cluster adds to starting and stopping. They turn the loop. */
#pragma once

#include "cluster/cluster.h"
#include "server/loop.h"
#include "server/settings.h"

/* Refuses if own_files, the data directory, has tenants, which the node would not serve. */
hf_database *hf_node_open_database(hf_loop *loop, const hf_settings *settings,
                                   hf_storage *own_files, size_t cache_bytes, hf_err *err);
/* What was advertised, with the bound port if it has none. The caller frees it. */
char *hf_node_url(GUri *advertised, const struct sockaddr_storage *bound);
bool hf_node_await_registry(hf_loop *loop, hf_cluster *cluster, hf_broker *broker, hf_err *err);
void hf_node_hand_over(hf_loop *loop, hf_cluster *cluster);
