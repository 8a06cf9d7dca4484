/* send.h: putting messages on a queue. The rules in tenant.h apply. */
#pragma once

#include "core/queue.h"

enum { HF_MAX_BATCH_MESSAGES = 10000, HF_MAX_BATCH_BYTES = 128 * 1024 * 1024 };

typedef struct {
    hf_message message;
    int64_t delay_ms;
    int64_t ttl_ms; /* From now; 0 for none. The queue's expireAfterMs applies if it is sooner. */
    hf_bytes idempotency_key;

    /* Set by hf_send. A duplicate stores nothing, and has the id of the original. */
    uint64_t id;
    bool duplicate;
} hf_outgoing;

/* Stores all of messages or none. Checks every limit and encoding in message.h. */
bool hf_send(hf_queue *queue, hf_outgoing *messages, size_t count, hf_err *err);
