/* oauth.h: an endpoint's access token, by the client credentials grant. Loop thread only. */
#pragma once

#include "push/agent.h"
#include "push/endpoint.h"

/* Embed it, zeroed, and fill in the first group. */
typedef struct hf_oauth hf_oauth;
struct hf_oauth {
    const hf_endpoint *endpoint;
    hf_agent *agent;
    hf_runtime *runtime;
    /* A request for a token has ended: with token, a GRefString, or else with error. */
    void (*fetched)(hf_oauth *oauth, char *token, hf_bytes error);

    char *token;
    int64_t refresh_us, expires_us;
    bool fetching;
    hf_fetch fetch;
};

/* After its agent is freed. */
void hf_oauth_clear(hf_oauth *oauth);

/* The token as a borrowed GRefString, or NULL, and then `fetched` will be called. One that is near
 * its end is still returned while the next is fetched. */
char *hf_oauth_token(hf_oauth *oauth);
/* The receiver has refused token. It is dropped, unless it has been replaced already. */
void hf_oauth_refused(hf_oauth *oauth, const char *token);
