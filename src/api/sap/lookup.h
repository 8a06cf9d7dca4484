/* lookup.h: one message, by its key. */
#pragma once

#include "api/body.h"
#include "api/sap/request.h"
#include "core/browse.h"

typedef struct {
    hf_kind kind;
    hf_bytes destination;
    hf_bytes key; /* A jmsMessageId or, in a store, an entry's key. */
    /* Optional. Copies what it needs of the message, and calls nothing in the core. */
    void (*keep)(hf_sap_request *request, const hf_queued *queued);
    /* Goes on from there, like a handler. */
    bool (*then)(hf_sap_request *request, uint64_t id, hf_err *err);
} hf_sap_lookup;

/* A message that is missing is refused. The bytes in plan must outlive the look-up. */
bool hf_sap_look_up(hf_sap_request *request, hf_sap_lookup plan, hf_err *err);

/* A `then` that replies with the rows. */
bool hf_sap_then_finish(hf_sap_request *request, uint64_t id, hf_err *err);

/* Counts the request, until it ends, among the downloads, unless there are too many. */
bool hf_sap_begin_download(hf_sap_request *request, hf_err *err);
/* For a `then`: replies with the body of the message that was found. It fills in body's call and
 * failed; the caller ends it. */
void hf_sap_send_body(hf_sap_request *request, hf_body_reply *body, uint64_t id);
