/* waiter.h: waiting for appended records to become durable. */
#pragma once

#include "base/error.h"
#include "base/runtime.h"

/* Embed it, zeroed, and set done. */
typedef struct hf_waiter hf_waiter;
struct hf_waiter {
    /* failure is NULL if the records are synced. Otherwise they may or may not survive. */
    void (*done)(hf_waiter *waiter, const hf_err *failure);
    GQueue *list;
    GList link;
};

/* Accepts a waiter that is not waiting. */
static inline void hf_waiter_cancel(hf_waiter *waiter)
{
    if (waiter->list)
        g_queue_unlink(waiter->list, &waiter->link);
    waiter->list = NULL;
}
