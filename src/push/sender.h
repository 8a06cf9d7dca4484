/* sender.h: pushes to one endpoint: it signs each, adds the credentials, and judges the answer.
 * Loop thread only. */
#pragma once

#include "push/agent.h"
#include "push/endpoint.h"
#include "push/request.h"
#include "push/result.h"
#include "push/signature.h"

typedef struct hf_sender hf_sender;

/* What to push. Embed it, zeroed, and fill in the first group. It can be sent again once done. */
typedef struct hf_parcel hf_parcel;
struct hf_parcel {
    char id[HF_WEBHOOK_ID_SIZE];
    GString *headers;          /* Owned. From hf_sender_headers. */
    hf_bytes body;             /* Borrowed. */
    const char *repeat_header; /* Optional: set to "true" if it has to be sent twice. */
    /* Never called from within hf_sender_send. It may free parcel, but not the sender. */
    void (*done)(hf_parcel *parcel, const hf_push_result *result);

    /* The sender's. */
    hf_sender *sender;
    hf_fetch fetch;
    size_t own_header_bytes;
    char *token;
    bool refused_once, repeated;
};

void hf_parcel_clear(hf_parcel *parcel);

/* Borrows endpoint. */
hf_sender *hf_sender_new(hf_network *network, const hf_endpoint *endpoint);
/* Drops the parcels that are on their way, with no callback. */
void hf_sender_free(hf_sender *sender);

/* The endpoint's headers, and those of others that it lacks. The caller owns the result. */
GString *hf_sender_headers(const hf_sender *sender, hf_bytes others);
void hf_sender_send(hf_sender *sender, hf_parcel *parcel);
