/* forward.h: lets any node serve any client. Loop thread only.
 *
 * It is the HTTP server's gateway: it passes calls to their tenants' owners (forward_call.h), and
 * runs those that other nodes pass to this one (forward_guest.h). AMQP has its own relay, over the
 * same tunnels. */
#pragma once

#include "cluster/tunnel.h"
#include "http/gateway.h"

typedef struct hf_forwarder hf_forwarder;

/* Everything pointed to is borrowed, and outlives the forwarder. */
typedef struct {
    uv_loop_t *loop;
    hf_runtime *runtime;
    hf_cluster *cluster;
    hf_seats *seats;
    /* Takes a connection on which another node relays the AMQP client at peer. */
    void (*serve_amqp)(void *context, hf_socket socket, int64_t node, const char *peer);
    void *context;
} hf_forwarder_conf;

hf_forwarder *hf_forwarder_new(const hf_forwarder_conf *conf);
hf_gateway *hf_forwarder_gateway(hf_forwarder *forwarder);
hf_tunnels *hf_forwarder_tunnels(hf_forwarder *forwarder);

/* When the HTTP server is told to stop: finishes other nodes' calls in flight, and declines the
 * rest. What is left after a few seconds is cut off. This node's own calls still go out. */
void hf_forwarder_stop(hf_forwarder *forwarder);
/* Once the HTTP and AMQP servers have stopped, keep the loop turning until this is true. */
bool hf_forwarder_finish(hf_forwarder *forwarder);
/* Then, and before the HTTP server is freed. */
void hf_forwarder_free(hf_forwarder *forwarder);
