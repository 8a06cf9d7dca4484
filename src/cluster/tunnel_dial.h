/* tunnel_dial.h: opening a tunnel to another node. Nothing of a client's is sent before that node
 * has proved itself. */
#pragma once

#include "cluster/tunnel_proof.h"

typedef struct hf_dial hf_dial;

/* Runs done when it is over, which is within a few seconds. peer may be NULL. */
hf_dial *hf_dial_start(hf_tunnels *all, const hf_node *node, hf_cargo cargo, const char *peer,
                       hf_task *done);
/* Hands over the tunnel, once, with done as its task. Fails with HF_E_AGAIN until it is over;
 * then with HF_E_QUOTA if either node has no room for it, or else with HF_E_UNAVAILABLE. */
hf_tunnel *hf_dial_result(hf_dial *dial, hf_err *err);
/* At any time. */
void hf_dial_free(hf_dial *dial);
