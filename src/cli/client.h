/* client.h: blocking calls to a server's native API, over one connection. */
#pragma once

#include "base/json.h"
#include "cli/target.h"

typedef struct hf_client hf_client;

/* options were declared by hf_target_declare. Connects on the first call. */
hf_client *hf_client_new(const hf_options *options, hf_err *err);
void hf_client_free(hf_client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_client, hf_client_free)

typedef struct {
    const char *name;
    const char *value; /* NULL or empty to leave it out. */
} hf_header;

/* A call to /v1/queues[/QUEUE]SUFFIX. Everything is borrowed. */
typedef struct {
    const char *method;
    const char *queue;        /* Optional, and not escaped. */
    const char *suffix;       /* Optional, and escaped: the rest of the path, and the query. */
    const hf_header *headers; /* Optional. Ends with a NULL name. */
    json_object *json;        /* The body, if any, is this */
    hf_bytes body;            /* or this. */
    int64_t wait_ms;          /* How long the server may rightly stay silent. */
} hf_request;

/* Returns the reply's JSON, which the caller owns. A refusal fails with the server's code and
 * detail; a server that cannot be reached, or whose reply was lost, with HF_E_UNAVAILABLE. */
json_object *hf_client_call(hf_client *client, const hf_request *request, hf_err *err);
/* The HTTP status of the last reply. */
long hf_client_status(const hf_client *client);

/* A member that a reply must have. Borrowed from object. */
json_object *hf_reply_member(json_object *object, const char *name, json_type type, hf_err *err);
