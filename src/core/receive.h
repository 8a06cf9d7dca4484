/* receive.h: leasing messages, at once or as they arrive. The rules in tenant.h apply.
 * A message goes to the receiver that has waited longest among those it matches. */
#pragma once

#include "core/lease.h"
#include "core/selector.h"

enum {
    HF_MAX_RECEIVE_MESSAGES = 1000,
    HF_RECEIVE_FULL_BYTES = 4 * 1024 * 1024, /* A receive that holds this much takes no more. */
};

/* A lease with no deadline: it lasts until it is settled or the server stops. */
enum { HF_LEASE_HELD = -1 };

typedef struct hf_view hf_view;
typedef struct hf_claims hf_claims;

/* One receive. Embed it, zeroed, and fill in the first group. */
typedef struct hf_receiver hf_receiver;
struct hf_receiver {
    hf_selector *selector; /* NULL for any message. Borrowed during hf_receive only. */
    size_t max_messages;
    int64_t wait_ms;  /* How long to wait for the first message. */
    int64_t lease_ms; /* 0 for the queue's, or HF_LEASE_HELD. */
    bool text_only;   /* Any other kind stays where it is, and ends the receive: HF_E_WRONG_KIND. */
    bool intact_only; /* Likewise a damaged one that cannot be dead-lettered: HF_E_DAMAGED. */
    size_t max_message_bytes; /* Unless 0, likewise a larger one: HF_E_TOO_LARGE. */
    bool with_attempts;
    /* For a session; both may be NULL. If admits refuses a message, the receive ends. */
    hf_claims *claims;
    bool (*admits)(hf_receiver *receiver, const hf_queue *queue, bool suspect);
    /* Called for each leased message. It only encodes: it must not call the core. */
    void (*deliver)(hf_receiver *receiver, const hf_queued *queued, hf_receipt receipt);
    /* Called once, never from within hf_receive; it may free receiver. failure is NULL on success,
     * which includes finding nothing in time. */
    void (*finished)(hf_receiver *receiver, const hf_err *failure);

    /* The core's. */
    hf_view *view;
    GList link, claiming;
    hf_task task;
    hf_err *failure;
    uint64_t ticket;
    size_t messages, bytes;
    bool patient;
};

/* Fails with HF_E_IN_USE for a temporary queue, which only a session can receive from. */
bool hf_receive_check_public(const hf_queue *queue, hf_err *err);
/* Starts the receive. If it fails, no callback follows. */
bool hf_receive(hf_queue *queue, hf_receiver *receiver, hf_err *err);
/* Ends it with no further callback. Leases already delivered stand. Accepts one that has ended. */
void hf_receive_cancel(hf_receiver *receiver);
