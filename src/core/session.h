/* session.h: deliveries that are not settled yet, and transactions. The rules in tenant.h and
 * connection.h apply. A delivery lasts as long as its session. Whatever settles one cannot fail: it
 * takes effect as soon as the journal has room, and ignores a receipt that the session does not
 * hold. */
#pragma once

#include "core/connection.h"
#include "core/lease.h"
#include "core/send.h"

enum { HF_MAX_SESSIONS = 10000, HF_MAX_UNSETTLED = 100000 }; /* Of a connection; of a session. */

typedef struct hf_session hf_session;
typedef struct hf_transaction hf_transaction;

typedef enum {
    HF_ACK_AUTO, /* A delivery is acknowledged once it has been handed over. */
    HF_ACK_DUPS_OK,
    HF_ACK_CLIENT,
    HF_ACK_TRANSACTED, /* It has a transaction, which takes each send and each delivery. */
    HF_ACK_EACH, /* The client gives each delivery a verdict, and begins transactions itself. */
} hf_ack_mode;

/* Fails with HF_E_QUOTA. */
hf_session *hf_session_open(hf_connection *connection, hf_ack_mode mode, hf_err *err);
/* Rolls back, puts back what is unsettled, and frees it with its consumers and transactions. No
 * callback follows. */
void hf_session_close(hf_session *session, hf_departure departure);

/* Whether the session may send there: a queue exists, a temporary topic too, and the actor reaches
 * it. Any other topic need not be declared. */
bool hf_session_check_destination(const hf_session *session, hf_destination to, hf_err *err);
/* To a queue or a topic, and into the session's transaction if it is transacted. */
bool hf_session_send(hf_session *session, hf_destination to, hf_outgoing *outgoing, hf_err *err);

/* In every mode but HF_ACK_EACH, the dialect says what became of each delivery. */

typedef enum {
    HF_NOT_HANDED,  /* None of it left the broker. */
    HF_HALF_HANDED, /* Some did, and the rest cannot. */
    HF_HANDED,
} hf_handover;

void hf_session_handed(hf_session *session, hf_receipt receipt, hf_handover handover);
/* Acknowledges all that has been handed over, or nothing. Does nothing but under HF_ACK_CLIENT. */
bool hf_session_acknowledge(hf_session *session, hf_err *err);
/* Fails all that has been handed over, as a rollback does. Does nothing but under HF_ACK_CLIENT. */
void hf_session_recover(hf_session *session);
/* NULL unless it is transacted. */
hf_transaction *hf_session_transaction(const hf_session *session);

/* Under HF_ACK_EACH. verdict must be valid, and not HF_EXTEND. */
void hf_session_settle(hf_session *session, hf_receipt receipt, const hf_verdict *verdict);

/* A transaction holds up to HF_MAX_BATCH_MESSAGES sends and deliveries, and HF_MAX_BATCH_BYTES.
 * After a commit or a rollback it is empty, and can be used again. */

enum { HF_MAX_TRANSACTIONS = 100 }; /* Of a session. */

/* Under HF_ACK_EACH. Fails with HF_E_QUOTA. */
hf_transaction *hf_transaction_begin(hf_session *session, hf_err *err);
/* Rolls it back, and frees it. Only for one from hf_transaction_begin. */
void hf_transaction_free(hf_transaction *transaction);

/* Checks and copies the message, and sets its id and sent_ms. Never fails with HF_E_AGAIN. A
 * failure leaves the transaction as it was. */
bool hf_transaction_send(hf_transaction *transaction, hf_destination to, hf_outgoing *outgoing,
                         hf_err *err);
/* The commit is to acknowledge this delivery of the transaction's session. From now on an ordered
 * queue lets that session have the next in line. Past the limit, it dooms the transaction. */
void hf_transaction_take(hf_transaction *transaction, hf_receipt receipt);
/* Makes the next commit fail with reason: for when the client will not hear of a refusal. */
void hf_transaction_doom(hf_transaction *transaction, const hf_err *reason);

/* All in one batch, or nothing. After HF_E_AGAIN it stands as it was; any other failure has rolled
 * it back. */
bool hf_transaction_commit(hf_transaction *transaction, hf_err *err);
/* Drops the sends. Each delivery that it took has failed: the first time it comes back at once, and
 * after that with its queue's backoff. */
void hf_transaction_rollback(hf_transaction *transaction);
