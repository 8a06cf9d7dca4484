/* connection.h: a JMS client's presence in a tenant. It owns sessions and temporary destinations,
 * and may own a client id. None of this outlives the process. The rules in tenant.h apply.
 *
 * The dialect checks its user's roles. The core checks that the actor reaches each destination;
 * anyone may send to a temporary one, whose name cannot be guessed.
 *
 * A connection breaks when its tenant stops serving, or when an operator ends it. It has then let
 * go of everything, and each call that can fail does, but it must still be closed. */
#pragma once

#include "base/runtime.h"
#include "core/queue.h"

typedef struct hf_connection hf_connection;

/* Borrows actor and on_broken, a task that is run when the connection breaks, or NULL. It starts
 * stopped. Fails with HF_E_QUOTA. */
hf_connection *hf_connection_open(hf_tenant *tenant, const hf_actor *actor, hf_task *on_broken,
                                  hf_err *err);

typedef enum {
    HF_CLOSED,    /* By the client. */
    HF_VANISHED,  /* Lost or timed out: what it had not settled may be the cause. */
    HF_DISMISSED, /* By the broker, as when it stops: no message is to blame. */
} hf_departure;

/* Closes its sessions, deletes its temporary destinations, and frees it with all that it owns. No
 * callback follows. */
void hf_connection_close(hf_connection *connection, hf_departure departure);
/* Fails, with the reason, once it has broken. */
bool hf_connection_check(const hf_connection *connection, hf_err *err);

/* Once, before it is started or has a session: else HF_E_CONFLICT. Fails with HF_E_IN_USE if
 * another connection of the tenant has that id. */
bool hf_connection_set_client_id(hf_connection *connection, hf_bytes client_id, hf_err *err);
/* For a protocol in which a client may give an id without asking to be its only owner. Such
 * connections can share one; it still fails if its owner is not one of them. */
bool hf_connection_share_client_id(hf_connection *connection, hf_bytes client_id, hf_err *err);

/* While it is stopped, its consumers find nothing. */
void hf_connection_set_started(hf_connection *connection, bool started);

/* Makes a queue or a topic that ends with the connection, and that only it can consume from. Fails
 * with HF_E_QUOTA. */
hf_queue *hf_temporary_create(hf_connection *connection, hf_kind kind, hf_err *err);
/* Fails with HF_E_NO_QUEUE or HF_E_NO_TOPIC unless it is the connection's own, and with HF_E_IN_USE
 * while it has consumers, unless even_in_use. */
bool hf_temporary_delete(hf_connection *connection, hf_destination temporary, bool even_in_use,
                         hf_err *err);
/* Its hf_queue values of both kinds, oldest first. The caller owns the array. */
GPtrArray *hf_connection_temporaries(const hf_connection *connection);

/* Borrowed until the connection next changes. */
typedef struct {
    uint64_t id; /* Grows from one connection to the next. */
    const hf_actor *actor;
    const char *client_id; /* Or NULL. */
    bool started;
    int64_t opened_ms;
    size_t sessions, consumers, unsettled;
    int64_t oldest_unsettled_ms; /* When it was delivered; 0 if there is none. */
    uint64_t sent, delivered;
} hf_connection_info;

hf_connection_info hf_connection_describe(const hf_connection *connection);
/* The names of the queues that it consumes from, each once. The caller owns the array, whose
 * elements are borrowed until control returns to the loop. */
GPtrArray *hf_connection_queues(const hf_connection *connection);
/* The tenant's first whose id is greater than after, or NULL. */
hf_connection *hf_connection_next(hf_tenant *tenant, uint64_t after);
/* Breaks it, for an operator. Its deliveries go back uncharged. Fails with HF_E_NO_CONNECTION. */
bool hf_connection_end(hf_tenant *tenant, uint64_t id, const hf_actor *actor, hf_err *err);
