#include "cluster/tunnel_dial.h"

typedef enum { RESOLVING, CONNECTING, AWAITING_CHALLENGE, AWAITING_PROOF, OVER } stage;

struct hf_dial {
    hf_tunnels *all;
    hf_task *done;
    int64_t node;
    char *url;
    stage stage;
    hf_err failure; /* HF_OK once it has succeeded. */
    hf_task step, expiry;

    uv_getaddrinfo_t lookup;
    bool looking_up, freed;
    struct addrinfo *addresses, *untried;
    hf_tunnel *tunnel;
    hf_transcript said;
};

static const char no_room_here[] = "this node has as many tunnels as its max-connections";
static const char no_room_there[] = "it has as many connections as its max-connections";

static bool is_secure(const hf_dial *self)
{
    return g_str_has_prefix(self->url, "https:");
}

static void halt(hf_dial *self)
{
    self->stage = OVER;
    hf_task_cancel(&self->step);
    hf_task_cancel(&self->expiry);
}

static void give_up(hf_dial *self, const char *reason)
{
    hf_code code =
        reason == no_room_here || reason == no_room_there ? HF_E_QUOTA : HF_E_UNAVAILABLE;
    hf_err_set(&self->failure, code, "cannot reach the node %s: %s", self->url, reason);
    hf_tunnels_warn(self->all, &self->failure);
    g_clear_pointer(&self->tunnel, hf_tunnel_close);
    halt(self);
    hf_task_soon(self->all->runtime, self->done);
}

/* reason is why the one before failed. */
static void try_next_address(hf_dial *self, const char *reason)
{
    hf_tunnels *all = self->all;
    hf_err err;
    hf_err_set(&err, HF_E_IO, "%s", reason);
    g_clear_pointer(&self->tunnel, hf_tunnel_close);
    if (!hf_tunnels_make_room(all)) {
        give_up(self, no_room_here);
        return;
    }
    for (hf_socket socket; !self->tunnel && self->untried; self->untried = self->untried->ai_next)
        if (hf_socket_dial(self->untried->ai_addr, is_secure(self) ? all->tls : NULL, &socket,
                           &err))
            self->tunnel = hf_tunnel_open(all, socket, true, &self->step);
    if (!self->tunnel) {
        give_up(self, err.message);
        return;
    }
    self->tunnel->node = self->node;
    self->stage = CONNECTING;
}

static bool has_certificate(const hf_dial *self, const hf_node *node)
{
    g_autofree char *shown = hf_tls_peer_fingerprint(self->tunnel->stream.session);
    return g_strcmp0(shown, node->fingerprint) == 0;
}

/* Each stage returns NULL, or why the dial has failed. */

static const char *ask_for_upgrade(hf_dial *self, const hf_node *node)
{
    if (self->tunnel->stream.blocked || self->tunnel->stream.handshaking)
        return NULL;
    if (is_secure(self) && !has_certificate(self, node))
        return "its certificate is not the one that it has announced";
    g_string_append_printf(self->tunnel->output,
                           "GET /tunnel HTTP/1.1\r\nHost: %s\r\n" HF_TUNNEL_UPGRADE_HEADERS,
                           strstr(self->url, "//") + strlen("//"));
    self->stage = AWAITING_CHALLENGE;
    return NULL;
}

static const char *greet(hf_dial *self)
{
    hf_bytes input = hf_tunnel_input(self->tunnel);
    size_t size = HF_TUNNEL_SWITCH.size + HF_CHALLENGE_BYTES;
    if (hf_has_prefix(input, HF_LITERAL("HTTP/1.1 503 ")))
        return no_room_there;
    if (!hf_has_prefix(HF_TUNNEL_SWITCH,
                       (hf_bytes){input.data, MIN(input.size, HF_TUNNEL_SWITCH.size)}))
        return "what answers there is not a node of this cluster";
    if (input.size < size)
        return NULL;
    const hf_node *own = hf_cluster_self(self->all->cluster);
    if (!own)
        return "this node has no lease";

    hf_greeting *greeting = &self->said.greeting;
    memcpy(self->said.challenge, input.data + HF_TUNNEL_SWITCH.size, HF_CHALLENGE_BYTES);
    hf_tunnel_consume(self->tunnel, size);
    hf_store_u64(greeting->from, (uint64_t)own->id);
    hf_store_u64(greeting->to, (uint64_t)self->node);
    hf_random(self->all->runtime, greeting->challenge, sizeof greeting->challenge);
    hf_append(self->tunnel->output, (hf_bytes){(const char *)greeting, sizeof *greeting});
    hf_append_proof(self->tunnel->output, self->said, HF_DIALLER_SIDE, own);
    self->stage = AWAITING_PROOF;
    return NULL;
}

static const char *check_proof(hf_dial *self, const hf_node *node)
{
    hf_bytes input = hf_tunnel_input(self->tunnel);
    if (input.size < crypto_auth_BYTES)
        return hf_tunnel_is_lost(self->tunnel) ? "it did not accept this node's proof" : NULL;
    if (!hf_is_proof(input.data, self->said, HF_ANSWERER_SIDE, node))
        return "what answers there does not know that node's key";
    hf_tunnel_consume(self->tunnel, crypto_auth_BYTES);
    halt(self);
    self->failure.code = HF_OK;
    self->tunnel->wake = self->done;
    hf_task_soon(self->all->runtime, self->done);
    return NULL;
}

static void step(hf_task *task)
{
    hf_dial *self = HF_OWNER(task, hf_dial, step);
    hf_tunnel *tunnel = self->tunnel;
    const hf_node *node = hf_cluster_node(self->all->cluster, self->node);
    if (node && self->stage == CONNECTING && hf_tunnel_is_lost(tunnel)) {
        try_next_address(self, hf_tunnel_loss(tunnel));
        return;
    }
    const char *objection = !node                               ? "it is no longer in the cluster"
                            : self->stage == CONNECTING         ? ask_for_upgrade(self, node)
                            : self->stage == AWAITING_CHALLENGE ? greet(self)
                                                                : check_proof(self, node);
    if (objection)
        give_up(self, objection);
    else if (self->stage != OVER && hf_tunnel_is_lost(tunnel))
        give_up(self, hf_tunnel_loss(tunnel));
    else
        hf_tunnel_flush(tunnel);
}

static void expire(hf_task *task)
{
    hf_dial *self = HF_OWNER(task, hf_dial, expiry);
    give_up(self,
            self->stage == RESOLVING ? "looking up its name takes too long" : "it does not answer");
}

static void on_resolved(uv_getaddrinfo_t *lookup, int status, struct addrinfo *addresses)
{
    hf_dial *self = HF_OWNER(lookup, hf_dial, lookup);
    self->all->unfreed--;
    self->looking_up = false;
    self->addresses = self->untried = addresses;
    if (self->freed)
        hf_dial_free(self);
    else if (self->stage == RESOLVING)
        try_next_address(self, status < 0 ? uv_strerror(status) : "it has no usable address");
}

static void resolve(hf_dial *self)
{
    g_autofree char *host = NULL;
    int port = 0;
    if (!g_uri_split_network(self->url, G_URI_FLAGS_NONE, NULL, &host, &port, NULL)) {
        give_up(self, "that is not a URL");
        return;
    }
    g_autofree char *service = g_strdup_printf("%d", port);
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    int status = uv_getaddrinfo(self->all->loop, &self->lookup, on_resolved, host, service, &hints);
    if (status < 0) {
        give_up(self, uv_strerror(status));
        return;
    }
    self->looking_up = true;
    self->all->unfreed++;
}

hf_dial *hf_dial_start(hf_tunnels *all, const hf_node *node, hf_cargo cargo, const char *peer,
                       hf_task *done)
{
    hf_dial *self = g_new(hf_dial, 1);
    *self = (hf_dial){.all = all,
                      .done = done,
                      .node = node->id,
                      .url = g_strdup(node->url),
                      .failure.code = HF_E_AGAIN,
                      .step.run = step,
                      .expiry.run = expire,
                      .said.greeting.cargo = (char)cargo};
    if (peer)
        g_strlcpy(self->said.greeting.peer, peer, sizeof self->said.greeting.peer);
    hf_task_after(all->runtime, &self->expiry, HF_HANDSHAKE_TIMEOUT_MS);
    hf_err err;
    if (is_secure(self) && !all->tls && !(all->tls = hf_tls_new_client(&err)))
        give_up(self, err.message);
    else
        resolve(self);
    return self;
}

hf_tunnel *hf_dial_result(hf_dial *dial, hf_err *err)
{
    if (dial->failure.code == HF_OK)
        return g_steal_pointer(&dial->tunnel);
    *err = dial->failure;
    return NULL;
}

void hf_dial_free(hf_dial *dial)
{
    halt(dial);
    g_clear_pointer(&dial->tunnel, hf_tunnel_close);
    dial->freed = true;
    if (dial->looking_up) {
        uv_cancel((uv_req_t *)&dial->lookup);
        return;
    }
    uv_freeaddrinfo(dial->addresses);
    g_free(dial->url);
    g_free(dial);
}
