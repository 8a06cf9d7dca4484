#include "cluster/forward.h"

#include "cluster/forward_call.h"
#include "cluster/forward_guest.h"
#include "cluster/tunnel_answer.h"
#include "cluster/tunnel_pursuit.h"

enum { STOP_TIMEOUT_MS = 5000 };

struct hf_forwarder {
    hf_forwarder_conf conf;
    hf_gateway gateway;
    hf_service *service;
    hf_answerer answerer;
    hf_guests guests;
    hf_task cut_off;
    hf_tunnels tunnels;
};

static hf_forwarder *forwarder_of(hf_gateway *gateway)
{
    return HF_OWNER(gateway, hf_forwarder, gateway);
}

static bool is_here(hf_gateway *gateway, const hf_tenant *tenant)
{
    return hf_is_here(forwarder_of(gateway)->conf.cluster, tenant);
}

static void pass_on(hf_gateway *gateway, hf_call *call, hf_tenant *tenant)
{
    hf_forward_call(&forwarder_of(gateway)->tunnels, call, tenant);
}

static void upgrade(hf_gateway *gateway, hf_service *service, hf_socket socket, const char *peer)
{
    hf_forwarder *self = forwarder_of(gateway);
    self->service = service;
    hf_answerer_add(&self->answerer, socket, peer);
    if (self->guests.stopping)
        hf_answerer_clear(&self->answerer);
}

static void on_proven(hf_answerer *answerer, hf_tunnel *tunnel, hf_cargo cargo, const char *peer)
{
    hf_forwarder *self = HF_OWNER(answerer, hf_forwarder, answerer);
    int64_t node = tunnel->node;
    if (cargo == HF_CARRIES_HTTP)
        hf_guests_add(&self->guests, self->service, tunnel);
    else if (cargo == HF_CARRIES_AMQP)
        self->conf.serve_amqp(self->conf.context, hf_tunnel_release(tunnel), node, peer);
    else
        hf_tunnel_close(tunnel);
}

static void cut_off(hf_task *task)
{
    hf_guests_cut_off(&HF_OWNER(task, hf_forwarder, cut_off)->guests);
}

hf_forwarder *hf_forwarder_new(const hf_forwarder_conf *conf)
{
    hf_forwarder *self = g_new0(hf_forwarder, 1);
    self->conf = *conf;
    self->gateway = (hf_gateway){is_here, pass_on, upgrade};
    self->answerer = (hf_answerer){&self->tunnels, .proven = on_proven};
    self->cut_off.run = cut_off;
    self->tunnels.loop = conf->loop;
    self->tunnels.runtime = conf->runtime;
    self->tunnels.cluster = conf->cluster;
    self->tunnels.seats = conf->seats;
    return self;
}

hf_gateway *hf_forwarder_gateway(hf_forwarder *forwarder)
{
    return &forwarder->gateway;
}

hf_tunnels *hf_forwarder_tunnels(hf_forwarder *forwarder)
{
    return &forwarder->tunnels;
}

void hf_forwarder_stop(hf_forwarder *forwarder)
{
    hf_answerer_clear(&forwarder->answerer);
    hf_guests_stop(&forwarder->guests);
    hf_task_after(forwarder->conf.runtime, &forwarder->cut_off, STOP_TIMEOUT_MS);
}

bool hf_forwarder_finish(hf_forwarder *forwarder)
{
    hf_tunnels_drop_idle(&forwarder->tunnels);
    return forwarder->tunnels.unfreed == 0;
}

void hf_forwarder_free(hf_forwarder *forwarder)
{
    hf_task_cancel(&forwarder->cut_off);
    hf_tunnels_clear(&forwarder->tunnels);
    g_free(forwarder);
}
