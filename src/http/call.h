/* call.h: one HTTP request, as a dialect sees it. Loop thread only.
 *
 * Before a handler runs, the router has checked the origin, the credentials, the role, the tenant
 * and the user's reach, and has read the body. The reply, whatever it says, is held back until the
 * state that the call saw is synced; if that fails, the dialect's 503 goes out instead. */
#pragma once

#include "access/access.h"

typedef struct hf_call hf_call;

typedef enum { HF_GET, HF_POST, HF_PUT, HF_PATCH, HF_DELETE, HF_METHOD_COUNT } hf_method;

const char *hf_method_name(hf_method method);
/* Such as "Not Found"; empty for a status that is never sent. */
const char *hf_status_reason(int status);

/* Returns true once it has replied or arranged to; false with err to have the dialect refuse.
 * After HF_E_AGAIN it is run again from the top, with no reply headers and no state. */
typedef bool hf_handler(hf_call *call, hf_err *err);

enum { HF_SMALL_BODY_BYTES = 1024 * 1024 };

typedef struct {
    hf_method method;
    /* Below the API's prefix. A segment {name} is a parameter. {queue}, {store} or {topic} is
     * checked against the user's reach. {name*}, followed by one last literal, spans segments. */
    const char *path;
    hf_handler *handler;
    hf_roles needs;  /* Any one of these; 0 for any user. */
    bool anonymous;  /* Needs no credentials, and has no user or tenant. */
    bool linkable;   /* Anonymous and without data, so any site may link to it. */
    bool serverwide; /* Concerns the registry, so it works whatever the tenant's state. */
    /* In a cluster a call runs on its tenant's owner, and a serverwide one where it arrives. With
     * this, that too runs on the owner if one can be reached. */
    bool prefers_owner;
    const char *owner_parameter; /* Names the tenant whose owner is meant, if not the call's. */
    size_t max_body;             /* 0 for HF_SMALL_BODY_BYTES. */
    const void *data;            /* The dialect's. */
} hf_route;

/* A dialect. */
typedef struct {
    /* Such as "/v1". It may hold parameters. Paths under no API are refused by the first one. */
    const char *prefix;
    const char *name; /* For the audit log. */
    const hf_route *routes;
    size_t route_count;
    /* A tenant is named by this path parameter or else by this header; without either it is the
     * user's own. Only an owner may name another; to anyone else it does not exist. */
    const char *tenant_parameter;
    const char *tenant_header;
    /* Optional: stands in for hf_call_find_tenant, where a tenant has other spellings. */
    hf_tenant *(*find_tenant)(const hf_call *call, hf_bytes name, hf_err *err);
    const char *token_cookie; /* A cookie that may carry a token, or NULL. */
    /* Optional. Runs after the credentials are checked and before the role is, for anonymous
     * routes too, and perhaps more than once. It returns true to let the call go on, and never
     * replies. */
    hf_handler *admit;
    /* Replies with the dialect's form of failure. call may have no route, user or tenant. */
    void (*refuse)(hf_call *call, const hf_err *failure);
} hf_api;

/* The request. All results are borrowed from call, and absent bytes mean "not given". */

/* HF_GET for HEAD. In a refusal it may be HF_METHOD_COUNT, for a method that no route can have. */
hf_method hf_call_method(const hf_call *call);
const hf_route *hf_call_route(const hf_call *call);
bool hf_call_is_secure(const hf_call *call);
const char *hf_call_peer(const hf_call *call);
/* Whether another node has passed it on. The two above are then about that node's client. */
bool hf_call_is_forwarded(const hf_call *call);
/* A path parameter, percent-decoded. */
hf_bytes hf_call_parameter(const hf_call *call, const char *name);
/* The first header of that name in any letter case, without the blanks around it. */
hf_bytes hf_call_header(const hf_call *call, const char *name);
/* The first query parameter of that name, decoded. One with no "=" is present and empty. */
hf_bytes hf_call_query(const hf_call *call, const char *name);
/* The first cookie of that name. */
hf_bytes hf_call_cookie(const hf_call *call, const char *name);
hf_bytes hf_call_body(const hf_call *call);

typedef struct {
    hf_bytes name, value;
} hf_field;

/* All of them, in order. */
const hf_field *hf_call_headers(const hf_call *call, size_t *count);
const hf_field *hf_call_queries(const hf_call *call, size_t *count);

hf_broker *hf_call_broker(const hf_call *call);
hf_access *hf_call_access(const hf_call *call);
void *hf_call_services(const hf_call *call);
hf_user *hf_call_user(const hf_call *call);
/* The bearer or cookie token that the caller came with. */
hf_bytes hf_call_token(const hf_call *call);
hf_tenant *hf_call_tenant(const hf_call *call);
/* The tenant of that name, by the rule in hf_api, for a route that is serverwide. */
hf_tenant *hf_call_find_tenant(const hf_call *call, hf_bytes name, hf_err *err);
/* The caller, for the core. */
const hf_actor *hf_call_actor(const hf_call *call);
/* The name in the parameter {queue}, {store} or {topic}, and which it is. */
hf_bytes hf_call_destination(const hf_call *call, hf_kind *kind);
/* The destination of that name. */
hf_queue *hf_call_queue(const hf_call *call, hf_err *err);

typedef struct {
    hf_usage connections, memory;
} hf_http_load;

/* The connections of every protocol, and the memory of all calls. */
hf_http_load hf_call_server_load(const hf_call *call);

/* Counts bytes more against the memory budget until the call ends, for what a handler holds over
 * several turns. Fails with HF_E_MEMORY_FULL. */
bool hf_call_reserve(hf_call *call, size_t bytes, hf_err *err);
/* Gives back bytes that were reserved. */
void hf_call_unreserve(hf_call *call, size_t bytes);

#define HF_UNKNOWN_SIZE UINT64_MAX

/* The body of a streamed reply. Embed it in state that lasts until the call has ended. */
typedef struct hf_reply_source hf_reply_source;
struct hf_reply_source {
    uint64_t size;      /* Or HF_UNKNOWN_SIZE, and it is sent in chunks. */
    size_t piece_bytes; /* The longest piece, for the memory budget. */
    /* Gives the next piece, which is copied at once. An empty one ends a body of unknown size. It
     * is called as fast as the peer reads, and never before the gate opens or for HEAD.
     * HF_E_AGAIN means "not yet": schedule wake when there is more; it may also be asked sooner.
     * Any other failure cuts the connection, so that the peer cannot take the body for whole. */
    bool (*pull)(hf_reply_source *source, hf_bytes *piece, hf_task *wake, hf_err *err);
};

/* The reply. Exactly one of the last four ends a call, which may be gone when it returns. */

/* Copies both. A control character in value is sent as a space, so text stays text. */
void hf_reply_header(hf_call *call, const char *name, hf_bytes value);
/* Copies body. content_type may be NULL. */
void hf_reply(hf_call *call, int status, const char *content_type, hf_bytes body);
/* Only for a call that has hooks. The gate covers the state at this moment, not at each pull. */
void hf_reply_stream(hf_call *call, int status, const char *content_type, hf_reply_source *source);
/* Takes value. */
void hf_reply_json(hf_call *call, int status, json_object *value);
/* Drops the headers given so far and has the dialect refuse. */
void hf_refuse(hf_call *call, const hf_err *failure);

/* For a handler that replies later, or that must know whether its reply got out. */

typedef enum {
    HF_REPLY_UNSENT,  /* None of the handler's reply was written. */
    HF_REPLY_BROKEN,  /* Some was, and then the peer hung up or the write failed. */
    HF_REPLY_WRITTEN, /* The kernel has all of it, and no hang-up was seen before the last write. */
} hf_reply_fate;

typedef struct {
    /* Optional. The server is stopping or the tenant moving, and there is no reply yet: cut any
     * wait short. */
    void (*hurry)(void *state);
    /* Optional. The peer will send no more. It may be called more than once. */
    void (*hung_up)(void *state);
    /* The call is over: stop whatever would reply, and free state. Called exactly once, and never
     * from within a function of this header. */
    void (*ended)(void *state, hf_reply_fate fate);
    /* The reply hands over messages: end the call, unsent, as soon as the peer stops sending.
     * Otherwise a peer that only closed its sending side still gets its reply. Such a reply also
     * gives way to a refusal, and is unsent, if the credentials have lapsed or memory is short. */
    bool needs_listener;
} hf_call_hooks;

/* hooks must be static. If the handler then fails, ended is called with HF_REPLY_UNSENT. */
void hf_call_attach(hf_call *call, const hf_call_hooks *hooks, void *state);
