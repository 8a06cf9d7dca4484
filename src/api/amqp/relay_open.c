/* relay_open.c: until the owner answers the open frame, the client's further input is held back.
 * So an attempt that fails has done nothing, and can be made again, or end on this node. */
#include "api/amqp/relay.h"
#include "cluster/tunnel_pursuit.h"

struct hf_amqp_routing {
    hf_amqp_connection *connection;
    hf_tenant *tenant;
    hf_task task;
    hf_pursuit pursuit;
    hf_tunnel *tunnel;
    GQueue hold; /* Of the connection's input. */
};

void hf_amqp_stop_routing(hf_amqp_connection *connection)
{
    GString *prelude = g_steal_pointer(&connection->relay.prelude);
    if (prelude) {
        sodium_memzero(prelude->str, prelude->len);
        g_string_free(prelude, true);
    }
    g_autofree hf_amqp_routing *self = g_steal_pointer(&connection->relay.routing);
    if (!self)
        return;
    hf_task_wake_all(connection->server->runtime, &self->hold);
    hf_task_cancel(&self->task);
    hf_pursuit_clear(&self->pursuit);
    g_clear_pointer(&self->tunnel, hf_tunnel_close);
    hf_tenant_unref(self->tenant);
}

/* The length of what the client has had from this node too: SASL, and then AMQP's header. 0 until
 * something follows that. */
static size_t measure_greeting(hf_bytes output)
{
    for (size_t at = 0; at + HF_AMQP_HEADER_BYTES < output.size;) {
        hf_bytes next = hf_after(output, at);
        if (hf_has_prefix(next, HF_LITERAL("AMQP\0")))
            return at + HF_AMQP_HEADER_BYTES;
        bool is_header = hf_has_prefix(next, HF_LITERAL("AMQP"));
        at += is_header ? HF_AMQP_HEADER_BYTES
                        : MAX(hf_amqp_frame_size(next.data), HF_AMQP_HEADER_BYTES);
    }
    return 0;
}

/* Returns whether the connection has been opened, here or there. */
static bool try_owner(hf_amqp_routing *self, hf_err *err)
{
    hf_amqp_connection *connection = self->connection;
    if (!self->tunnel) {
        if (!hf_pursue(&self->pursuit, &self->tunnel, err))
            return false;
        if (!self->tunnel) {
            hf_amqp_stop_routing(connection);
            hf_amqp_open(connection);
            return true;
        }
        hf_append(self->tunnel->output, hf_bytes_of(connection->relay.prelude));
    }
    hf_tunnel_flush(self->tunnel);
    size_t greeting_size = measure_greeting(hf_tunnel_input(self->tunnel));
    if (greeting_size > 0) {
        hf_tunnel_consume(self->tunnel, greeting_size);
        hf_amqp_relay_start(connection, g_steal_pointer(&self->tunnel), greeting_size);
        return true;
    }
    hf_err_set(err, HF_E_AGAIN, "its owner did not open the connection");
    if (hf_tunnel_is_lost(self->tunnel)) {
        g_clear_pointer(&self->tunnel, hf_tunnel_close);
        hf_pursuit_set_back(&self->pursuit, err);
    }
    return false;
}

static void advance(hf_task *task)
{
    hf_amqp_routing *self = HF_OWNER(task, hf_amqp_routing, task);
    hf_err err;
    if (!try_owner(self, &err) && err.code != HF_E_AGAIN)
        hf_amqp_refuse_open(self->connection, &err);
}

static hf_tenant *absent_tenant(hf_amqp_connection *connection)
{
    hf_tunnels *tunnels = connection->server->conf.tunnels;
    hf_err refusal;
    hf_tenant *tenant = tunnels ? hf_amqp_find_tenant(connection, &refusal) : NULL;
    return tenant && !hf_is_here(tunnels->cluster, tenant) ? tenant : NULL;
}

void hf_amqp_route(hf_amqp_connection *connection)
{
    hf_amqp_server *server = connection->server;
    hf_tenant *tenant = absent_tenant(connection);
    if (!tenant) {
        hf_amqp_stop_routing(connection);
        hf_amqp_open(connection);
    } else if (connection->relay.node) {
        /* It is closed with no answer, and its relay looks again. */
        hf_stream_abort(&connection->stream);
        hf_amqp_close(connection, HF_DISMISSED);
    } else {
        hf_amqp_routing *self = connection->relay.routing = g_new(hf_amqp_routing, 1);
        *self = (hf_amqp_routing){.connection = connection,
                                  .tenant = hf_tenant_ref(tenant),
                                  .task.run = advance,
                                  .pursuit = {server->conf.tunnels, tenant, HF_CARRIES_AMQP,
                                              connection->peer, .wake = &self->task}};
        hf_task_park(&connection->retry, &self->hold);
        hf_task_soon(server->runtime, &self->task);
    }
}
