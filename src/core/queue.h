/* queue.h: defining destinations and reading their state. A store, a log or a declared topic is an
 * hf_queue too, with another kind in its policy. The rules in tenant.h apply. */
#pragma once

#include "core/actor.h"
#include "core/message.h"
#include "core/tenant.h"

enum { HF_MAX_QUEUES = 100000 }; /* Of all kinds. */

/* The log of finished messages. Like the audit log, it exists from its first entry. */
#define HF_HISTORY_LOG "history"

/* Creates a queue, a store or a topic, or gives an existing one this policy. A NULL policy means
 * the defaults for a new one and no change for an existing one. The actor must reach a
 * dead-letter place that is new, unless it is the default. */
hf_queue *hf_queue_define(hf_tenant *tenant, hf_kind kind, hf_bytes name, const hf_policy *policy,
                          const hf_actor *actor, bool *created, hf_err *err);
/* Fails with HF_E_CONFLICT if it holds messages or is a topic with subscriptions of that very
 * pattern, unless with_messages, which deletes those too; and with HF_E_IN_USE if a subscription
 * fills it. Its receivers and browses end with the error for a missing one. */
bool hf_queue_delete(hf_queue *queue, bool with_messages, const hf_actor *actor, hf_err *err);
/* Whether its messages, and the subscriptions that fill it, would allow that. */
bool hf_queue_check_deletion(hf_queue *queue, bool with_messages, hf_err *err);

/* Fails with HF_E_DELIVER_DISABLED. */
bool hf_queue_check_delivery(const hf_queue *queue, hf_err *err);

const char *hf_queue_name(const hf_queue *queue);
const hf_policy *hf_queue_policy(const hf_queue *queue);

/* Since the tenant began to serve. A topic has only arrivals. */
typedef struct {
    uint64_t arrived, delivered, completed, failed;
    uint64_t retried; /* Of those that failed, the ones that stayed. */
} hf_traffic;

typedef struct {
    size_t depth; /* The sum of in_state. */
    size_t in_state[HF_STATE_COUNT];
    uint64_t bytes;   /* As stored. */
    size_t receivers; /* Waiting now. */
    size_t overdue;
    int64_t oldest_ms; /* When the oldest message arrived, and its id; 0 if there is none. */
    uint64_t oldest_id;
    size_t held; /* The dead letters that hold a key or the whole queue, and the id of the first. */
    uint64_t blocking_id;
    size_t dead_letters;    /* Of any origin, that are parked here now. */
    uint64_t expired;       /* Since the queue was made. */
    uint64_t dead_lettered; /* Likewise. */
    size_t consumers;       /* Of sessions. */
    hf_traffic traffic;
} hf_queue_stats;

hf_queue_stats hf_queue_get_stats(const hf_queue *queue);
