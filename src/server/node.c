#include "server/node.h"

#include "core/places.h"

hf_database *hf_node_open_database(hf_loop *loop, const hf_settings *settings,
                                   hf_storage *own_files, size_t cache_bytes, hf_err *err)
{
    bool has_tenants = false;
    if (!own_files->has_any(own_files, HF_TENANTS_DIRECTORY, &has_tenants, err))
        return NULL;
    if (has_tenants) {
        hf_err_set(err, HF_E_CONFLICT,
                   "%s holds the messages of a server on its own, which a node would not serve; "
                   "carry them over with `holdfast backup` and `holdfast restore`, and give the "
                   "node another --data",
                   settings->data);
        return NULL;
    }
    hf_database *database =
        hf_database_open(&(hf_database_conf){.runtime = hf_loop_runtime(loop),
                                             .url = settings->postgres,
                                             .connections = (size_t)settings->postgres_connections,
                                             .cache_bytes = cache_bytes,
                                             .lease_ms = settings->lease_ms},
                         err);
    if (!database)
        hf_err_prefix(err, "cannot use the database");
    return database;
}

char *hf_node_url(GUri *advertised, const struct sockaddr_storage *bound)
{
    int port = g_uri_get_port(advertised);
    return g_uri_join(G_URI_FLAGS_NONE, g_uri_get_scheme(advertised), NULL,
                      g_uri_get_host(advertised), port > 0 ? port : hf_address_port(bound), "",
                      NULL, NULL);
}

bool hf_node_await_registry(hf_loop *loop, hf_cluster *cluster, hf_broker *broker, hf_err *err)
{
    hf_runtime *runtime = hf_loop_runtime(loop);
    int64_t until_us = hf_monotonic_us(runtime) + hf_cluster_patience_ms(cluster) * 1000;
    while (!hf_registry_check(hf_broker_registry(broker), err)) {
        if (hf_monotonic_us(runtime) >= until_us)
            return hf_wrap(err, "cannot join the cluster");
        hf_loop_run_once(loop);
    }
    return true;
}

void hf_node_hand_over(hf_loop *loop, hf_cluster *cluster)
{
    hf_cluster_leave(cluster);
    while (!hf_cluster_has_handed_over(cluster))
        hf_loop_run_once(loop);
}
