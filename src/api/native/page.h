/* page.h: answering with one page of a browse, by the request's filters, limit and cursor. */
#pragma once

#include "core/browse.h"
#include "http/call.h"

typedef struct hf_page_form hf_page_form;
struct hf_page_form {
    const char *name; /* Of the array. */
    hf_sequence sequence;
    unsigned details;    /* hf_detail bits: what to read. */
    unsigned parts;      /* For hf_native_write_message. */
    int64_t earliest_ms; /* Unless 0: what arrived before this, and never failed, is not read. */
    /* Optional: whether the user may see this one. */
    bool (*admits)(const hf_call *call, const hf_queued *queued);
    /* Optional: in place of hf_native_write_message. */
    void (*write)(GString *out, const hf_user *user, const hf_queued *queued);
};

/* Each ends a handler. A NULL queue means the whole tenant. */
bool hf_native_reply_page(hf_call *call, hf_queue *queue, hf_page_form form, hf_err *err);
/* A log that has had no entry yet is empty. */
bool hf_native_reply_log_page(hf_call *call, const char *log, hf_page_form form, hf_err *err);
