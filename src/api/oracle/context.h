/* context.h: messaging contexts, which hold a client's connections from one request to the next.
 *
 * Each request that has no valid cookie makes one, so they are never refused. Those that hold a
 * connection are bounded by the tenant's quota of connections. The empty ones give way, least
 * recently used first, and mostly to their like: a user's that were never used again are counted
 * apart from the user's others. */
#pragma once

#include "api/oracle/dialect.h"
#include "api/oracle/holdings.h"
#include "base/text.h"
#include "core/connection.h"

enum {
    HF_ORACLE_DEFAULT_MII_S = 300,
    HF_ORACLE_MAX_MII_S = 900,
    HF_ORACLE_MAX_EMPTY_CONTEXTS = 100000,
    HF_ORACLE_MAX_EMPTY_OF_A_SORT = 10000, /* For each user. */
    HF_ORACLE_SECRET_LENGTH = 2 * HF_HEX64_LENGTH,
};

typedef struct hf_oracle_contexts hf_oracle_contexts;

typedef struct hf_oracle_context {
    hf_oracle_contexts *all;
    uint64_t number;
    /* The cookie: the number in hex, which is the context's public id, and then a secret. */
    char cookie[HF_HEX64_LENGTH + HF_ORACLE_SECRET_LENGTH + 1];
    char token[HF_ORACLE_SECRET_LENGTH + 1]; /* Empty while none is asked for. */
    hf_tenant *tenant;
    hf_user *user;
    uint64_t registry_version; /* At which user was last seen unchanged. */

    int64_t mii_s, used_us;
    size_t waiting; /* Receives. */
    hf_task expiry;

    bool has_returned; /* Its cookie has come back. */
    /* While it is empty: its user's empty contexts, and its place among those and among all. */
    struct hf_oracle_empties *own;
    GList own_link, all_link;

    GQueue connections;
    hf_oracle_account account;
    GHashTable *objects, *receives; /* NULL until needed. */
} hf_oracle_context;

static inline hf_bytes hf_oracle_context_id(const hf_oracle_context *context)
{
    return (hf_bytes){context->cookie, HF_HEX64_LENGTH};
}

/* The caller's new context. */
hf_oracle_context *hf_oracle_context_open(const hf_call *call);
/* Closes all that it holds, and frees it. */
void hf_oracle_context_close(hf_oracle_context *context, hf_departure departure);
/* Starts its inactive interval anew. Call it too when it has gained or lost a connection. */
void hf_oracle_context_touch(hf_oracle_context *context);
void hf_oracle_context_set_mii(hf_oracle_context *context, int64_t mii_s);
/* Makes a new anti-CSRF token. */
void hf_oracle_context_protect(hf_oracle_context *context);

/* The one that the call's cookie names, if that is its user's and the user has not changed since.
 * It may be of another tenant. */
hf_oracle_context *hf_oracle_callers_context(const hf_call *call);
/* In a cluster: whether the call's cookie was given to its user for another tenant. */
bool hf_oracle_cookie_is_from_elsewhere(const hf_call *call);
/* Of any tenant: the first whose number is greater than after, or NULL. */
hf_oracle_context *hf_oracle_next_context(const hf_call *call, uint64_t after);
/* Of any tenant, or NULL. */
hf_oracle_context *hf_oracle_context_by_id(const hf_call *call, hf_bytes id);

/* What every reply has. context may be NULL. */
void hf_oracle_add_reply_headers(hf_call *call, const hf_oracle_context *context);
