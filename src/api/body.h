/* body.h: replying with a message's body as a file, streamed and audited. */
#pragma once

#include "core/download.h"
#include "http/call.h"

/* Embed it, zeroed, and fill in the first group. */
typedef struct hf_body_reply hf_body_reply;
struct hf_body_reply {
    hf_call *call;
    /* Returns the content type, and may add reply headers. It must not call the core. */
    hf_bytes (*describe)(hf_body_reply *reply, const hf_queued *queued);
    /* In place of the reply, for a failure as in core/download.h. It may start again. */
    void (*failed)(hf_body_reply *reply, const hf_err *failure);
    /* Optional, for a body in a container. The first is shown all of the body; the second then
     * sets before and after. */
    void (*preview)(hf_body_reply *reply, hf_bytes piece);
    void (*wrap)(hf_body_reply *reply);
    hf_bytes before, after;

    hf_download download;
    hf_reply_source source;
    char *content_type;
};

/* The call must have hooks, whose ended calls hf_body_reply_end. */
void hf_body_reply_start(hf_body_reply *reply, uint64_t id);
/* Accepts one that never started. */
void hf_body_reply_end(hf_body_reply *reply);
