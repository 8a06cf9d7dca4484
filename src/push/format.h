/* format.h: how a message becomes the headers and the body of a push. No I/O. */
#pragma once

#include "core/message.h"

/* Holdfast has one, and a dialect may bring its own. Neither function may call the core. */
typedef struct {
    const char *name;          /* In a listener's `format`. */
    const char *repeat_header; /* The one that is "true" on a possible repeat. */
    /* By hf_add_header, Content-Type among them. A listener's own headers replace these. */
    void (*add_headers)(GString *headers, const char *listener, const hf_queued *queued,
                        int64_t now_ms);
    void (*add_body)(hf_body_kind kind, hf_bytes body, GString *out);
} hf_push_format;

extern const hf_push_format hf_native_push_format;
/* Its Holdfast-* headers. */
void hf_add_message_headers(GString *headers, const hf_queued *queued);
