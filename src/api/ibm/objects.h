/* objects.h: queue managers, queues and subscriptions, as IBM's administration sees them. The
 * callers check roles; the user's reach is checked here. */
#pragma once

#include "api/ibm/listing.h"

/* manager.c: the call's tenant, or for a serverwide route each one that the user may name. */

extern const hf_ibm_table hf_ibm_manager_table;
hf_ibm_step hf_ibm_step_managers;

/* queues.c */

extern const hf_ibm_table hf_ibm_queue_table;
hf_ibm_step hf_ibm_step_queues;

/* A queue's facts. While it is being defined, only the first two count. */
typedef struct {
    hf_bytes name;
    hf_policy policy;
    hf_bytes definition_type;
    int64_t depth, receivers, oldest_s;
} hf_ibm_queue_facts;

hf_queue *hf_ibm_find_queue(const hf_call *call, hf_bytes name, hf_err *err);

/* A definition begins with one of the first two, goes through hf_ibm_set, and is then saved. */

/* like names a queue to take attributes from, or is absent. Fails with HF_E_CONFLICT if the queue
 * exists, unless replace. */
bool hf_ibm_begin_define(const hf_call *call, hf_bytes name, hf_bytes like, bool replace,
                         hf_ibm_queue_facts *queue, hf_err *err);
bool hf_ibm_begin_alter(const hf_call *call, hf_bytes name, hf_ibm_queue_facts *queue, hf_err *err);
/* Needs the role admin to change more than whether puts and gets are inhibited. */
bool hf_ibm_save_queue(const hf_call *call, hf_ibm_queue_facts *queue, hf_err *err);

/* subscriptions.c */

extern const hf_ibm_table hf_ibm_subscription_table;
hf_ibm_step hf_ibm_step_subscriptions;

typedef struct {
    hf_bytes name;
    hf_subscription_conf conf;
    hf_bytes destination;
    bool managed; /* It has a queue of its own. */
    int64_t depth, consumers;
} hf_ibm_subscription_facts;

/* What the core calls it. The result borrows from name and strings. */
hf_subscription_name hf_ibm_subscription_name(const hf_call *call, hf_bytes name,
                                              GStringChunk *strings);

/* A definition goes as a queue's does. The facts borrow from strings, and from what is set. */

typedef enum { HF_IBM_CREATE, HF_IBM_REPLACE, HF_IBM_ALTER } hf_ibm_intent;

bool hf_ibm_begin_subscription(const hf_call *call, hf_bytes name, hf_ibm_intent intent,
                               GStringChunk *strings, hf_ibm_subscription_facts *subscription,
                               hf_err *err);
bool hf_ibm_save_subscription(const hf_call *call, hf_ibm_subscription_facts *subscription,
                              hf_err *err);
