/* outlet.h: where a request sends its messages: the queue or the topic that its path names. */
#pragma once

#include "core/topic.h"
#include "http/call.h"

/* Valid until control returns to the loop. */
typedef struct {
    hf_queue *queue; /* NULL for a topic. */
    hf_bytes name;
} hf_outlet;

static inline bool hf_outlet_find(const hf_call *call, hf_outlet *outlet, hf_err *err)
{
    hf_kind kind = HF_QUEUE;
    *outlet = (hf_outlet){.name = hf_call_destination(call, &kind)};
    if (kind == HF_TOPIC)
        return hf_topic_check_known(hf_call_tenant(call), outlet->name, err);
    outlet->queue = hf_tenant_find(hf_call_tenant(call), kind, outlet->name, err);
    return outlet->queue != NULL;
}

static inline bool hf_outlet_send(const hf_call *call, hf_outlet outlet, hf_outgoing *messages,
                                  size_t count, hf_err *err)
{
    return outlet.queue ? hf_send(outlet.queue, messages, count, err)
                        : hf_publish(hf_call_tenant(call), outlet.name, messages, count, err);
}
