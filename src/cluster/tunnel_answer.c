#include "cluster/tunnel_answer.h"

enum { GREETING_BYTES = sizeof(hf_greeting) + crypto_auth_BYTES };

typedef struct {
    hf_answerer *answerer;
    GList link;
    hf_tunnel *tunnel;
    char address[INET6_ADDRSTRLEN];
    hf_transcript said;
    int looks; /* At the roll, for a dialler that it lacked. */
    hf_task step, expiry;
} answer;

static void answer_free(answer *self)
{
    g_clear_pointer(&self->tunnel, hf_tunnel_close);
    hf_task_cancel(&self->step);
    hf_task_cancel(&self->expiry);
    g_queue_unlink(&self->answerer->unproven, &self->link);
    g_free(self);
}

static void refuse(answer *self, const char *reason)
{
    hf_err trouble;
    hf_err_set(&trouble, HF_E_FORBIDDEN, "refused a tunnel from %s: %s", self->address, reason);
    hf_tunnels_warn(self->answerer->tunnels, &trouble);
    answer_free(self);
}

static void accept_dialler(answer *self, const hf_node *own, int64_t dialler)
{
    hf_tunnel *tunnel = self->tunnel;
    hf_greeting *greeting = &self->said.greeting;
    hf_tunnel_consume(tunnel, GREETING_BYTES);
    hf_append_proof(tunnel->output, self->said, HF_ANSWERER_SIDE, own);
    if (hf_tunnel_flush(tunnel)) {
        tunnel->node = dialler;
        greeting->peer[sizeof greeting->peer - 1] = '\0';
        self->answerer->proven(self->answerer, g_steal_pointer(&self->tunnel),
                               (hf_cargo)greeting->cargo, greeting->peer);
    }
    answer_free(self);
}

static void judge(answer *self, hf_bytes input)
{
    hf_cluster *cluster = self->answerer->tunnels->cluster;
    hf_greeting *greeting = memcpy(&self->said.greeting, input.data, sizeof(hf_greeting));
    const hf_node *own = hf_cluster_self(cluster);
    const hf_node *dialler = hf_cluster_node(cluster, (int64_t)hf_load_u64(greeting->from));
    if (!own || own->id != (int64_t)hf_load_u64(greeting->to)) {
        answer_free(self); /* It is for whoever had this address before. */
    } else if (!dialler && self->looks++ < 2) {
        /* Twice, since the first news may be of a question that was asked before it joined. Its
         * joining brings news by itself, so no stranger can have the database asked. */
        hf_cluster_await_news(cluster, &self->step);
    } else if (!dialler) {
        refuse(self, "it is not a node of this cluster");
    } else if (input.size != GREETING_BYTES ||
               !hf_is_proof(input.data + sizeof *greeting, self->said, HF_DIALLER_SIDE, dialler)) {
        refuse(self, "it does not know the key of the node that it claims to be");
    } else {
        accept_dialler(self, own, dialler->id);
    }
}

static void step(hf_task *task)
{
    answer *self = HF_OWNER(task, answer, step);
    hf_bytes input = hf_tunnel_input(self->tunnel);
    if (hf_tunnel_is_lost(self->tunnel))
        answer_free(self);
    else if (hf_tunnel_flush(self->tunnel) && input.size >= GREETING_BYTES)
        judge(self, input);
}

static void expire(hf_task *task)
{
    refuse(HF_OWNER(task, answer, expiry), "it gave no proof in time");
}

void hf_answerer_add(hf_answerer *answerer, hf_socket socket, const char *address)
{
    hf_runtime *runtime = answerer->tunnels->runtime;
    answer *self = g_new(answer, 1);
    *self = (answer){answerer, .link.data = self, .step.run = step, .expiry.run = expire};
    g_queue_push_tail_link(&answerer->unproven, &self->link);
    if (!(self->tunnel = hf_tunnel_open(answerer->tunnels, socket, false, &self->step))) {
        answer_free(self);
        return;
    }
    g_strlcpy(self->address, address, sizeof self->address);
    hf_random(runtime, self->said.challenge, sizeof self->said.challenge);
    hf_append(self->tunnel->output, HF_TUNNEL_SWITCH);
    hf_append(self->tunnel->output, (hf_bytes){self->said.challenge, sizeof self->said.challenge});
    hf_task_soon(runtime, &self->step);
    hf_task_after(runtime, &self->expiry, HF_HANDSHAKE_TIMEOUT_MS);
}

void hf_answerer_clear(hf_answerer *answerer)
{
    for (answer *self; (self = g_queue_peek_head(&answerer->unproven));)
        answer_free(self);
}
