/* forward_call.h: a client's call, on the node that passes it to its tenant's owner.
 *
 * It is sent again only if it has certainly not run. If the owner is lost after it has left, the
 * client hears that the outcome is unknown. */
#pragma once

#include "cluster/tunnel.h"
#include "http/gateway.h"

/* As hf_gateway's pass_on. tenant lasts as long as call. */
void hf_forward_call(hf_tunnels *tunnels, hf_call *call, const hf_tenant *tenant);
