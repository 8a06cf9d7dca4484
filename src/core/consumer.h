/* consumer.h: a session's consumers and browsers. The rules in tenant.h and connection.h apply.
 *
 * A suspect, a message whose last consumer vanished, is delivered with nothing else unsettled on
 * the session, and nothing follows until it is settled. A client that acknowledges only now and
 * then would wait for ever, so after the queue's leaseMs the session goes on regardless. */
#pragma once

#include "core/session.h"

enum { HF_MAX_CONSUMERS = 10000 }; /* Of a session. */

typedef struct hf_consumer hf_consumer;

typedef struct {
    /* A queue, a topic or a pattern of topics. With no name, a durable subscription that exists. */
    hf_destination from;
    hf_bytes selector; /* Blank for none. */
    bool browses;      /* A queue: shows each waiting message once, and takes none. */

    /* Topics only. Without a subscription's name, it has a subscription to itself. A name goes with
     * the connection's client id, unless it is global; without a client id it must be global. A
     * subscription that differs in pattern, selector or no_local is replaced, and its messages are
     * deleted. */
    hf_bytes subscription;
    bool durable, shared, global;
    bool no_local;

    size_t max_bytes; /* Of a message's body and properties; 0 for any. */

    /* Optional, and asked before a request takes its first message: false ends it with none. */
    bool (*has_room)(void *context);
    /* Called for each message. It only encodes: it must not call the core. Nothing may be shown to
     * the client before finished, and then hf_tenant_await, have said so. A browser's receipts are
     * zero. */
    void (*deliver)(void *context, const hf_queued *queued, hf_receipt receipt);
    /* Ends a request, never from within a function of this header; it may make the next, or close
     * the consumer. A failure, such as a deleted queue, is final for the consumer, unless it is
     * HF_E_TOO_LARGE: a full transaction, or a message past max_bytes. */
    void (*finished)(void *context, size_t delivered, const hf_err *failure);
    void *context;
} hf_consumer_conf;

/* Fails with HF_E_NO_QUEUE, HF_E_NO_TOPIC, HF_E_NO_SUBSCRIPTION, HF_E_BAD_SELECTOR, HF_E_FORBIDDEN,
 * HF_E_QUOTA or HF_E_INVALID; with HF_E_IN_USE for another connection's temporary destination, and
 * for a subscription that has a consumer and is not shared or would have to be replaced. */
hf_consumer *hf_consumer_open(hf_session *session, const hf_consumer_conf *conf, hf_err *err);
/* Frees it, with no further callback. Its deliveries stay with the session. A subscription that is
 * not durable ends with its last consumer. */
void hf_consumer_close(hf_consumer *consumer);

#define HF_WAIT_FOR_EVER INT64_MAX

/* Delivers up to count messages, one request at a time. It finishes with the first that it finds,
 * which may be fewer than are there, so only a request that delivers none shows that none is there.
 * A stopped connection and a paused queue have none. */
void hf_consumer_request(hf_consumer *consumer, size_t count, int64_t wait_ms);
/* Ends the request, if there is one, with no further callback. What it has delivered stands;
 * what a browser has must not be shown, and comes again. */
void hf_consumer_cancel(hf_consumer *consumer);
