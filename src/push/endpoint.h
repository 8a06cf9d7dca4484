/* endpoint.h: a URL to push to, and how: the part of a listener's definition that has the secrets.
 * No error from here repeats a value that may be one. */
#pragma once

#include "base/json.h"

/* What stands for a secret. */
#define HF_MASK "***"

/* The fields that an endpoint reads, beside "url". */
#define HF_ENDPOINT_SECRET_FIELDS "secret", "headers", "basic", "oauth"
#define HF_ENDPOINT_FIELDS "method", "timeoutMs", "retryStatuses", "ca", HF_ENDPOINT_SECRET_FIELDS

enum { HF_FIRST_ERROR_STATUS = 400, HF_LAST_ERROR_STATUS = 599 };

/* Header lines are each ended by a NUL. Immutable. */
typedef struct {
    json_object *fields; /* What the borrowed members point into. */
    const char *method;
    char *url;
    char *origin; /* Scheme, host and port. */
    int64_t timeout_ms;
    bool retried[HF_LAST_ERROR_STATUS - HF_FIRST_ERROR_STATUS + 1];
    hf_bytes ca;
    GBytes *signing_key; /* Or NULL. */
    GString *headers;    /* The user's own, and Basic credentials. */

    /* The request for an OAuth token; token_url is NULL without one. */
    char *token_url;
    GString *token_headers, *token_form;

    GPtrArray *secrets; /* Strings that a receiver might repeat, and an error must not. */
    json_object *shown; /* The fields with their defaults, and their secrets masked. */
} hf_endpoint;

/* Reads "url" and HF_ENDPOINT_FIELDS, and ignores any other. Keeps a reference to fields. */
hf_endpoint *hf_endpoint_parse(json_object *fields, hf_err *err);
/* Accepts NULL. */
void hf_endpoint_free(hf_endpoint *endpoint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_endpoint, hf_endpoint_free)
