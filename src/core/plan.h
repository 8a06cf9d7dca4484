/* plan.h: the one way that messages are sent: to queues and topics, all of them or none. A tenant
 * has one plan, which is begun, added to, reserved and stored within one callback. */
#pragma once

#include "core/record.h"
#include "core/send.h"

typedef struct hf_plan hf_plan;

hf_plan *hf_plan_new(hf_tenant *tenant);
void hf_plan_free(hf_plan *plan);

/* Whose messages a no-local subscription leaves out. Zeroed, it is no JMS client. */
typedef struct {
    uint64_t connection_id;
    hf_bytes client_id;
} hf_publisher;

hf_plan *hf_plan_begin(hf_tenant *tenant, hf_publisher publisher);
/* A queue, a declared topic, or a stand-in for an undeclared one that lasts as long as the plan. */
hf_queue *hf_plan_destination(hf_plan *plan, hf_destination to, hf_err *err);
/* Checks and routes outgoing, which it borrows. */
bool hf_plan_add(hf_plan *plan, hf_queue *destination, hf_outgoing *outgoing, hf_err *err);
/* Checks that every queue has room, and reserves extra_bytes too. */
bool hf_plan_reserve(hf_plan *plan, size_t extra_bytes, hf_err *err);
void hf_plan_store(hf_plan *plan);

/* Gives an upper bound of what storing it takes. */
bool hf_outgoing_check(const hf_queue *queue, const hf_outgoing *outgoing, size_t *bytes,
                       hf_err *err);
/* A copy in one block, with all that it points to. Free it with g_free. */
hf_outgoing *hf_outgoing_copy(const hf_outgoing *outgoing);
/* Sets the queue and the deadlines in the record of a message that is sent there. */
void hf_outgoing_place(const hf_queue *queue, const hf_outgoing *outgoing,
                       hf_message_record *record);

/* A whole plan. */
bool hf_send_as(hf_tenant *tenant, hf_publisher publisher, hf_destination to, hf_outgoing *messages,
                size_t count, hf_err *err);
