/* link.h: sessions, and the three kinds of link: a client's producer, its consumer, and its
 * transaction coordinator.
 *
 * A function here that returns false has met HF_E_AGAIN, unless it has an error to fill. It has
 * changed nothing that matters, and is called again for the same event. */
#pragma once

#include "api/amqp/connection.h"
#include "api/amqp/errors.h"
#include "core/consumer.h"

typedef struct {
    hf_amqp_connection *connection;
    GList member;
    uint64_t number; /* Its channel. */
    pn_session_t *engine;
    hf_session *core;
    GQueue links;
    bool transacted; /* It has had a coordinator. */
} hf_amqp_session;

/* A producer or a coordinator. */
typedef struct {
    bool coordinates;
    GQueue transactions; /* Those that it has declared. */
    GString *partial;    /* The delivery so far, if it does not come and go with one frame. */
    hf_err *refusal;     /* Why that delivery's bytes are being dropped. */
} hf_amqp_inbound;

/* A consumer or a browser. */
typedef struct {
    hf_consumer *core;
    char *subscription; /* A durable one's name. */
    bool global, browses, presettles;
    hf_task supply;
    struct {
        size_t count; /* 0 if there is none. */
        bool drains, fruitful;
    } request;
    GQueue parcels;
    hf_err *ending; /* Why it is to be closed once its parcels have left. */
    uint32_t sequence;
    size_t unsettled_bytes;
} hf_amqp_outbound;

typedef struct {
    hf_amqp_connection *connection;
    hf_amqp_session *session;
    GList member;
    uint64_t number; /* Its handle and its channel, until the peer detaches. */
    size_t weight;   /* Of its attach frame. */
    pn_link_t *engine;
    hf_destination node;    /* The name is owned. A relay and a coordinator have none. */
    bool owns_node;         /* It is a temporary one, which ends with the link. */
    hf_amqp_error *failure; /* The broker has refused or closed the link. */
    bool detached;          /* The peer has. It remains while the peer may still settle. */
    hf_task expiry;
    hf_amqp_inbound in;
    hf_amqp_outbound out;
} hf_amqp_link;

/* link.c */

bool hf_amqp_attach(hf_amqp_session *session, pn_link_t *engine);
bool hf_amqp_detach(hf_amqp_link *link, bool closing);
/* Closes it from the broker's side. */
void hf_amqp_link_fail(hf_amqp_link *link, const hf_amqp_error *error);
/* Ends its work in the core and frees it, and the engine's link too. */
void hf_amqp_link_free(hf_amqp_link *link);
/* Frees it when the core's connection is gone. */
void hf_amqp_link_discard(hf_amqp_link *link);
/* Makes the link's node a copy of destination. */
void hf_amqp_link_set_node(hf_amqp_link *link, hf_destination destination);
/* Makes the temporary destination that a dynamic terminus asks for, and gives it the address. */
bool hf_amqp_link_make_node(hf_amqp_link *link, pn_terminus_t *terminus, hf_err *err);

/* producer.c */

bool hf_amqp_producer_open(hf_amqp_link *link, hf_amqp_error *error);
/* Takes what has come of the link's current delivery. */
bool hf_amqp_take_transfer(hf_amqp_link *link);
void hf_amqp_drop_partial(hf_amqp_link *link);

/* coordinator.c */

enum { HF_AMQP_DECLARED = 0x33, HF_AMQP_TRANSACTIONAL = 0x34 }; /* States of a delivery. */

typedef struct {
    uint64_t id;
    hf_amqp_link *coordinator;
    GList member;
    hf_transaction *core;
} hf_amqp_transaction;

void hf_amqp_coordinator_open(hf_amqp_link *link);
/* Carries out a declare or a discharge, and gives delivery its outcome unless that fails. */
bool hf_amqp_coordinate(hf_amqp_link *link, pn_delivery_t *delivery, hf_bytes message,
                        hf_amqp_error *error);
/* Ends its transactions. Without roll_back they are left to the end of the core's session. */
void hf_amqp_coordinator_close(hf_amqp_link *link, bool roll_back);
/* The one that the peer's transactional state names, and the outcome within that state, or 0. */
hf_amqp_transaction *hf_amqp_transaction_of(hf_amqp_connection *connection, pn_delivery_t *delivery,
                                            uint64_t *outcome, hf_amqp_error *error);
void hf_amqp_accept_in(const hf_amqp_transaction *transaction, pn_delivery_t *delivery);

/* consumer.c */

bool hf_amqp_consumer_open(hf_amqp_link *link, hf_amqp_error *error);
/* For a link that named only its durable subscription, and now wants messages. */
bool hf_amqp_consumer_resume(hf_amqp_link *link, hf_err *err);
bool hf_amqp_unsubscribe(hf_amqp_link *link, hf_err *err);

/* delivery.c */

/* A pre-settled delivery, which is done with once the output is written up to end. */
typedef struct {
    hf_session *session;
    hf_receipt receipt;
    uint64_t end;
} hf_amqp_handover;

/* A delivery's tag: all that its settlement needs, so that nothing else has to be kept. */
typedef struct {
    hf_receipt receipt;
    int64_t expires_ms;
    uint32_t sequence; /* On its link. */
    uint32_t bytes;    /* What the engine holds for it. */
} hf_amqp_tag;

/* Fills in the callbacks. */
void hf_amqp_deliver_to(hf_amqp_link *link, hf_consumer_conf *conf);
/* Sends and asks for what the link's credit and the connection's room allow. */
void hf_amqp_supply(hf_amqp_link *link);
/* Closes the consumer, and puts back what has not left. */
void hf_amqp_stop_supply(hf_amqp_link *link);
/* Call it after each write. */
void hf_amqp_deliveries_written(hf_amqp_connection *connection);

/* outcome.c */

/* Applies what the peer has said of these deliveries of its consumers, and empties the array. */
void hf_amqp_take_outcomes(GPtrArray *deliveries);
/* Puts back all that the link's peer has not settled, uncharged. */
void hf_amqp_put_back(hf_amqp_link *link);
