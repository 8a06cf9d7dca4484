/* server.c: listening, the one timer, and stopping. */
#include "http/server.h"

#include "base/log.h"
#include "http/connection.h"

enum {
    LEAVING_TIMEOUT_MS = 2000,
    STOP_TIMEOUT_MS = 5000,
    TICK_MS = 500,
    LIMIT_WARNING_INTERVAL_MS = 60000,
};

typedef struct {
    hf_acceptor acceptor;
    hf_http_server *server;
    hf_tls *tls;
} listener;

struct hf_http_server {
    hf_service service;
    GPtrArray *listeners;
    size_t open_listeners;
    uv_timer_t ticker; /* Runs while there are connections. */
    uint64_t next_warning_ms;

    uint64_t cut_off_ms;
    void (*stopped)(void *context);
    void *stopped_context;

    hf_connections connections;
};

static void on_ticker_closed(uv_handle_t *ticker)
{
    hf_http_server *server = HF_OWNER(ticker, hf_http_server, ticker);
    server->stopped(server->stopped_context);
}

static void finish_if_stopped(hf_http_server *server)
{
    hf_connections *all = &server->connections;
    if (all->stopping && server->open_listeners == 0 && g_queue_is_empty(&all->members))
        uv_close((uv_handle_t *)&server->ticker, on_ticker_closed);
}

static void on_emptied(hf_connections *all)
{
    hf_http_server *server = HF_OWNER(all, hf_http_server, connections);
    uv_timer_stop(&server->ticker);
    finish_if_stopped(server);
}

static void on_tick(uv_timer_t *ticker)
{
    hf_http_server *server = HF_OWNER(ticker, hf_http_server, ticker);
    if (server->connections.stopping && uv_now(ticker->loop) >= server->cut_off_ms)
        hf_connections_cut_off(&server->connections);
    else
        hf_connections_time_out(&server->connections);
}

static void warn_if_full(hf_http_server *server)
{
    const hf_http_conf *conf = &server->service.conf;
    uint64_t now_ms = uv_now(conf->loop);
    if (!hf_seats_are_full(conf->seats) || now_ms < server->next_warning_ms)
        return;
    server->next_warning_ms = now_ms + LIMIT_WARNING_INTERVAL_MS;
    hf_log(HF_LOG_WARNING, "refusing connections at the limit of %zu; see max-connections",
           conf->seats->max);
}

static void on_accepted(hf_acceptor *acceptor, int socket, const char *peer)
{
    listener *self = HF_OWNER(acceptor, listener, acceptor);
    hf_http_server *server = self->server;
    warn_if_full(server);
    hf_connections_add(&server->connections, socket, peer, self->tls);
    if (!uv_is_active((uv_handle_t *)&server->ticker))
        uv_timer_start(&server->ticker, on_tick, TICK_MS, TICK_MS);
}

static void on_listener_closed(hf_acceptor *acceptor)
{
    hf_http_server *server = HF_OWNER(acceptor, listener, acceptor)->server;
    server->open_listeners--;
    finish_if_stopped(server);
}

static void free_listener(void *pointer)
{
    listener *self = pointer;
    hf_tls_free(self->tls);
    g_free(self);
}

hf_http_server *hf_http_server_new(const hf_http_conf *conf)
{
    hf_http_server *server = g_new0(hf_http_server, 1);
    server->service = (hf_service){
        .conf = *conf,
        .runtime = hf_broker_runtime(conf->broker),
        .router = hf_router_new(conf->apis),
        .date_s = -1,
        .common_headers = g_string_new(NULL),
    };
    server->listeners = g_ptr_array_new_with_free_func(free_listener);
    uv_timer_init(conf->loop, &server->ticker);
    server->connections.service = &server->service;
    server->connections.emptied = on_emptied;
    server->connections.serving.length_ms = conf->idle_timeout_ms;
    server->connections.leaving.length_ms = LEAVING_TIMEOUT_MS;
    return server;
}

static bool open_listener(listener *self, const struct sockaddr *address,
                          struct sockaddr_storage *bound, hf_err *err)
{
    if (hf_acceptor_open(&self->acceptor, self->server->service.conf.loop, address, bound, err))
        return true;
    char host[INET6_ADDRSTRLEN] = "";
    uv_ip_name(address, host, sizeof host);
    /* Both families keep the port in the same place. */
    unsigned port = ntohs(((const struct sockaddr_in *)address)->sin_port);
    return hf_wrap(err, "cannot listen on port %u of %s", port, host);
}

bool hf_http_server_listen(hf_http_server *server, const struct sockaddr *address,
                           const hf_tls_files *tls, struct sockaddr_storage *bound, hf_err *err)
{
    listener *self = g_new0(listener, 1);
    self->server = server;
    self->acceptor.runtime = server->service.runtime;
    self->acceptor.accepted = on_accepted;
    self->acceptor.closed = on_listener_closed;
    if ((tls && !(self->tls = hf_tls_load(tls, "http/1.1", err))) ||
        !open_listener(self, address, bound, err)) {
        free_listener(self);
        return false;
    }
    g_ptr_array_add(server->listeners, self);
    server->open_listeners++;
    return true;
}

bool hf_http_server_quiesce(hf_http_server *server, const hf_tenant *tenant)
{
    return hf_service_quiesce(&server->service, tenant);
}

void hf_http_server_stop(hf_http_server *server, void (*stopped)(void *context), void *context)
{
    server->stopped = stopped;
    server->stopped_context = context;
    server->cut_off_ms = uv_now(server->service.conf.loop) + STOP_TIMEOUT_MS;
    for (guint i = 0; i < server->listeners->len; i++) {
        listener *self = g_ptr_array_index(server->listeners, i);
        hf_acceptor_close(&self->acceptor);
    }
    hf_connections_stop(&server->connections);
    finish_if_stopped(server);
}

void hf_http_server_free(hf_http_server *server)
{
    g_ptr_array_unref(server->listeners);
    hf_router_free(server->service.router);
    g_string_free(server->service.common_headers, true);
    g_free(server);
}
