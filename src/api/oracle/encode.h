/* encode.h: a message as Oracle delivers it, to a consumer, a browser or a listener's URL. */
#pragma once

#include "core/message.h"

/* Both are borrowed. name is a valid header name; value may hold control characters. */
typedef void hf_oracle_header_sink(void *context, const char *name, hf_bytes value);

/* Gives each header, Content-Type among them, to sink. now_ms is the time of receipt. */
void hf_oracle_encode_headers(const hf_queued *queued, int64_t now_ms, hf_oracle_header_sink *sink,
                              void *context);
/* Appends the body. Any thread. */
void hf_oracle_encode_body(hf_body_kind kind, hf_bytes body, GString *out);
