/* forward_guest.h: the calls that come through tunnels, on the node that runs them. Each is judged
 * as if its client had come here, and none is passed on again. Its forwarder keeps the time. */
#pragma once

#include "cluster/forward_wire.h"

/* Embed it, zeroed. */
typedef struct {
    GQueue members;
    bool stopping;
} hf_guests;

/* Takes tunnel. */
void hf_guests_add(hf_guests *all, hf_service *service, hf_tunnel *tunnel);
/* Hurries their calls, and has each tunnel close once its call is over. */
void hf_guests_stop(hf_guests *all);
/* Closes them now. */
void hf_guests_cut_off(hf_guests *all);
