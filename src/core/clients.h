/* clients.h: connections, sessions and what they own, as the files that implement them share them.
 */
#pragma once

#include "core/consumer.h"
#include "core/lines.h"
#include "core/plan.h"
#include "core/state.h"

struct hf_connection {
    uint64_t id;
    hf_tenant *tenant;
    const hf_actor *actor;
    hf_task *on_broken;
    hf_err *broken; /* The reason, or NULL. */
    char *client_id;
    bool started, used;
    int64_t opened_ms;
    uint64_t sent, delivered;
    GQueue sessions;
    GArray *temporaries; /* Their ids, since an operator may delete one. */
};

typedef struct {
    hf_receipt receipt;
    GList link;
    int64_t at_ms;
    hf_transaction *taken_by;
    bool handed;
    bool indexed; /* It is in by_lease, and so are all before it. */
    bool alone;   /* A suspect, delivered with nothing else unsettled. */
} hf_delivery;

/* Where a session stands with suspects. It is HF_MIXING again whenever it has nothing unsettled. */
typedef enum {
    HF_MIXING,
    HF_CLEARING,  /* A suspect waits for what is unsettled. */
    HF_ISOLATING, /* A suspect is out. */
    HF_GIVEN_UP,  /* One of those two took too long. */
} hf_quarantine;

struct hf_session {
    hf_connection *connection;
    GList link;
    hf_ack_mode mode;
    GQueue consumers, transactions;
    GQueue deliveries;    /* Oldest first. */
    GHashTable *by_lease; /* Filled only when one is settled out of turn. */
    hf_claims claims;
    hf_quarantine quarantine;
    hf_task patience;
    GQueue turned_away; /* The tasks of consumers that wait for the session to take more. */
};

/* connection.c */

hf_publisher hf_connection_publisher(const hf_connection *connection);

/* session.c */

/* Puts back all that it holds, and ends the requests of its consumers, but frees nothing. */
void hf_session_let_go(hf_session *session, hf_departure departure);
/* Whether it takes deliveries now, of messages that are not suspects. */
bool hf_session_is_open(const hf_session *session);
/* Whether it may be delivered such a message now. If not, park on turned_away. */
bool hf_session_admits(hf_session *session, bool suspect, int64_t patience_ms);
void hf_session_add_delivery(hf_session *session, hf_receipt receipt, bool suspect);
hf_delivery *hf_session_find_delivery(const hf_session *session, hf_receipt receipt);
/* Puts it back as a failure that cause describes, and forgets it. */
void hf_session_fail_delivery(hf_session *session, hf_delivery *delivery, const char *cause);
/* Acknowledging these hf_delivery values as part of something larger: what to reserve, and doing
 * it. */
size_t hf_session_bytes_to_acknowledge(const hf_session *session, const GPtrArray *deliveries);
void hf_session_write_acknowledgements(hf_session *session, const GPtrArray *deliveries);
/* Whether its connection is whole, and may send there if that exists. */
bool hf_session_check_reach(const hf_session *session, hf_destination to, hf_err *err);

/* departure.c */

/* Takes the session's deliveries, of which there must be some. */
void hf_departure_put_back(hf_session *session, hf_departure departure);

/* transaction.c */

hf_transaction *hf_transaction_new(hf_session *session);
/* Drops its sends. Its deliveries are the session's again. */
void hf_transaction_abandon(hf_transaction *transaction);
bool hf_transaction_check_room(const hf_transaction *transaction, hf_err *err);

/* consumer.c */

/* The connection has broken. */
void hf_consumer_interrupt(hf_consumer *consumer);
/* NULL once it is gone. */
hf_queue *hf_consumer_queue(const hf_consumer *consumer);

/* source.c: what a consumer takes from. */

typedef struct {
    uint64_t queue_id;
    hf_selector *selector; /* For a topic it is the subscription that selects. */
    bool subscribes, browses;
} hf_source;

bool hf_source_open(hf_connection *connection, const hf_consumer_conf *conf, hf_source *source,
                    hf_err *err);
/* Accepts one that is closed. */
void hf_source_close(hf_tenant *tenant, hf_source *source);
