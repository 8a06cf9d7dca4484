/* gateway.h: what this layer needs of a cluster, and what it offers to one. Loop thread only.
 *
 * A call for a tenant that is elsewhere goes to the gateway in place of its handler. The tenant's
 * owner judges it afresh, holds it for the sync, and formats the reply, which is relayed as it is.
 */
#pragma once

#include "http/call.h"
#include "http/stream.h"

/* What the header Upgrade says when another node asks for a tunnel. */
#define HF_TUNNEL_PROTOCOL "holdfast-tunnel/1"

typedef struct hf_service hf_service;

/* Embed it. */
typedef struct hf_gateway hf_gateway;
struct hf_gateway {
    bool (*is_here)(hf_gateway *gateway, const hf_tenant *tenant);
    /* Attaches hooks to call, and later refuses it, relays a reply, or gives it back. */
    void (*pass_on)(hf_gateway *gateway, hf_call *call, hf_tenant *tenant);
    /* Takes a connection that has asked for a tunnel, and has had no answer yet. */
    void (*upgrade)(hf_gateway *gateway, hf_service *service, hf_socket socket, const char *peer);
};

/* A request as its client wrote it. */
typedef struct {
    hf_bytes head, body;
    bool chunked; /* The head says so. The body is without that framing. */
    const char *peer;
    bool secure;
} hf_raw_request;

/* Borrowed from call. */
hf_raw_request hf_call_raw_request(const hf_call *call);

/* The rest is for a call that the gateway has been given. */

/* Ends the hooks, soon, and has the call judged afresh. If regardless, it then runs on this node
 * wherever its tenant is. */
void hf_call_give_back(hf_call *call, bool regardless);

/* Replies with bytes that another node has formatted. start has the whole status line. rest is NULL
 * or gives what follows, with HF_UNKNOWN_SIZE. Like any reply, it may give way to a refusal. */
void hf_reply_relay(hf_call *call, hf_bytes start, hf_reply_source *rest, bool ends_by_closing);
/* Replaces the hooks, and keeps their state. */
void hf_call_change_hooks(hf_call *call, const hf_call_hooks *hooks);
