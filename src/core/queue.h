/* queue.h: defining queues and reading their state. The rules in tenant.h apply. */
#pragma once

#include "core/message.h"
#include "core/tenant.h"

enum { HF_MAX_QUEUES = 100000 };

/* Creates the queue, or gives an existing one this policy. A NULL policy means the defaults for a
 * new queue and no change for an existing one. */
hf_queue *hf_queue_define(hf_tenant *tenant, hf_bytes name, const hf_policy *policy, bool *created,
                          hf_err *err);
/* Fails with HF_E_CONFLICT if it holds messages, unless with_messages. Its receivers and browses
 * end with HF_E_NO_QUEUE. */
bool hf_queue_delete(hf_queue *queue, bool with_messages, hf_err *err);

const char *hf_queue_name(const hf_queue *queue);
const hf_policy *hf_queue_policy(const hf_queue *queue);

typedef struct {
    size_t depth; /* The sum of in_state. */
    size_t in_state[HF_STATE_COUNT];
    uint64_t bytes;
    size_t receivers;       /* Waiting now. */
    uint64_t expired;       /* Since the queue was made. */
    uint64_t dead_lettered; /* Likewise. */
} hf_queue_stats;

hf_queue_stats hf_queue_get_stats(const hf_queue *queue);
