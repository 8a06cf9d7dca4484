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

/* The headers that a delivery shares with the reply to its send. */
typedef struct {
    hf_destination destination;
    hf_bytes message_id;
    int64_t timestamp_ms, expires_ms;
} hf_oracle_stamp;

void hf_oracle_encode_stamp(const hf_message *message, const hf_oracle_stamp *stamp,
                            hf_oracle_header_sink *sink, void *context);
/* A sink whose context is an hf_call. */
hf_oracle_header_sink hf_oracle_add_to_reply;

/* The values of deliveryMode, by hf_message.non_persistent, and of messageType, by kind and then
 * HTTP. Both end with NULL. */
extern const char *const hf_oracle_delivery_modes[];
extern const char *const hf_oracle_message_types[];
enum { HF_ORACLE_HTTP = HF_BODY_OBJECT + 1 };

/* The wire of a message of type HTTP is this, and then its Content-Language. */
#define HF_ORACLE_HTTP_MARK "H"
#define HF_GROUP_SEQ_PROPERTY "JMSXGroupSeq"
