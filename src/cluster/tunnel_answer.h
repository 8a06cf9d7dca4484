/* tunnel_answer.h: the other end of tunnel_dial.h. Until a dialler has proved itself it learns
 * nothing, and holds a seat for a few seconds at most. */
#pragma once

#include "cluster/tunnel_proof.h"

/* Embed it, zeroed, and fill in the first group. */
typedef struct hf_answerer hf_answerer;
struct hf_answerer {
    hf_tunnels *tunnels;
    /* Hands over a tunnel, which has nothing buffered and needs a task. peer is the greeting's. */
    void (*proven)(hf_answerer *answerer, hf_tunnel *tunnel, hf_cargo cargo, const char *peer);

    GQueue unproven;
};

/* Takes socket, which has asked for the upgrade from that address. */
void hf_answerer_add(hf_answerer *answerer, hf_socket socket, const char *address);
/* Closes those that are not proven yet. */
void hf_answerer_clear(hf_answerer *answerer);
