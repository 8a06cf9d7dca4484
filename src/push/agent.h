/* agent.h: HTTP requests by libcurl, on the server's loop. Loop thread only.
 *
 * An agent speaks only http and https, verifies TLS, follows no redirect, uses no proxy and
 * connects to no denied address. It shares its connections with no other agent, and closes them
 * once it has been idle for a minute. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/runtime.h"

#include <uv.h>

/* What all agents share. */
typedef struct hf_network hf_network;

/* Borrows deny_list, an array of hf_ip_range. A request that would pass max_connections fails, and
 * the agents that are idle close theirs. */
hf_network *hf_network_new(uv_loop_t *loop, hf_runtime *runtime, const GArray *deny_list,
                           size_t max_connections, hf_err *err);
/* After its agents. The loop must turn once more. */
void hf_network_free(hf_network *network);
hf_runtime *hf_network_runtime(const hf_network *network);

/* Valid only during the callback that it is passed to. */
typedef struct {
    int status;           /* 0 if none came, */
    const char *failure;  /* and then why, */
    bool sent;            /* and whether the request may have reached the peer. */
    bool crowded;         /* The server has no connection to spare. */
    bool interrupted;     /* See stops_at_resend. */
    hf_bytes body;        /* Its first 64 KiB. */
    hf_bytes retry_after; /* Of a status other than 2xx. */
} hf_answer;

/* One request. Embed it. What it points to must stay until it ends. */
typedef struct hf_fetch hf_fetch;
struct hf_fetch {
    const char *method, *url;
    hf_bytes headers; /* Lines, each ended by a NUL. */
    hf_bytes body;
    /* Never called from within hf_agent_start. It may start requests, but not free the agent. */
    void (*done)(hf_fetch *fetch, const hf_answer *answer);
    /* When a connection that was used before ends with no answer, libcurl sends the request again,
     * though the peer may have acted on it. With this the answer says interrupted instead. */
    bool stops_at_resend;
};

typedef struct hf_agent hf_agent;

/* Borrows ca: the PEM certificates to trust, or absent for the system's. */
hf_agent *hf_agent_new(hf_network *network, hf_bytes ca, int64_t timeout_ms);
/* Drops its requests with no callback. */
void hf_agent_free(hf_agent *agent);
void hf_agent_start(hf_agent *agent, hf_fetch *fetch);
