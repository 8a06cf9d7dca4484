/* result.h: how one push ended. */
#pragma once

#include "base/bytes.h"

typedef enum {
    HF_PUSH_DELIVERED,
    HF_PUSH_REJECTED, /* The message can never succeed. */
    HF_PUSH_FAILED,   /* Through the fault of the message or of the receiver: it does not say. */
    HF_PUSH_OUTAGE,   /* Through no fault of the message. */
    HF_PUSH_UNSENT,   /* It never left the broker. */
} hf_push_outcome;

/* What a failure rule can ask about. */
typedef enum {
    HF_CAUSE_NONE,       /* It did not fail, or the reason is the broker's own. */
    HF_CAUSE_CONNECTION, /* No answer came. */
    HF_CAUSE_SEND,       /* A destination refused it. */
    HF_CAUSE_HOPS,       /* It has been forwarded too often. */
    HF_CAUSE_STATUS,
} hf_push_cause;

typedef struct {
    hf_push_outcome outcome;
    hf_bytes error;         /* Borrowed UTF-8, with no secret in it. */
    int64_t retry_after_ms; /* 0 unless the receiver asked for a pause. */
    hf_push_cause cause;
    int status; /* With HF_CAUSE_STATUS. */
} hf_push_result;
