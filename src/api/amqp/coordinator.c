/* coordinator.c: local transactions. Any link of the connection can send in one, but only those of
 * the coordinator's own session can receive in it. An id is a counter's 8 bytes. */
#include "api/amqp/link.h"
#include "api/amqp/terminus.h"

void hf_amqp_coordinator_open(hf_amqp_link *link)
{
    static const char *const capabilities[] = {"amqp:local-transactions", "amqp:multi-txns-per-ssn",
                                               NULL};
    hf_amqp_put_symbols(pn_terminus_capabilities(pn_link_target(link->engine)), capabilities);
    link->in.coordinates = link->session->transacted = true;
}

static void forget(hf_amqp_transaction *transaction)
{
    hf_amqp_link *coordinator = transaction->coordinator;
    g_hash_table_remove(coordinator->connection->transactions, &transaction->id);
    g_queue_unlink(&coordinator->in.transactions, &transaction->member);
    g_free(transaction);
}

void hf_amqp_coordinator_close(hf_amqp_link *link, bool roll_back)
{
    for (GList *next = link->in.transactions.head; next;) {
        hf_amqp_transaction *transaction = next->data;
        next = next->next;
        if (roll_back)
            hf_transaction_free(transaction->core);
        forget(transaction);
    }
}

static hf_amqp_transaction *find(hf_amqp_connection *connection, hf_bytes id, hf_amqp_error *error)
{
    uint64_t number = 0;
    if (id.size == sizeof number)
        memcpy(&number, id.data, sizeof number);
    hf_amqp_transaction *found = g_hash_table_lookup(connection->transactions, &number);
    if (!found)
        (void)hf_amqp_refuse(error, "amqp:transaction:unknown-id",
                             "the transaction was not declared on this connection, or has ended");
    return found;
}

hf_amqp_transaction *hf_amqp_transaction_of(hf_amqp_connection *connection, pn_delivery_t *delivery,
                                            uint64_t *outcome, hf_amqp_error *error)
{
    pn_data_t *state = pn_disposition_data(pn_delivery_remote(delivery));
    hf_bytes id = {0};
    pn_data_rewind(state);
    if (pn_data_next(state) && pn_data_enter(state) && pn_data_next(state)) {
        id = hf_amqp_bytes(pn_data_get_binary(state));
        if (pn_data_next(state) && pn_data_enter(state) && pn_data_next(state))
            *outcome = pn_data_get_ulong(state);
    }
    return find(connection, id, error);
}

/* Both of these states begin with the id. */
static void set_state(pn_delivery_t *delivery, uint64_t type,
                      const hf_amqp_transaction *transaction)
{
    pn_data_t *state = pn_disposition_data(pn_delivery_local(delivery));
    pn_data_clear(state);
    pn_data_put_list(state);
    pn_data_enter(state);
    pn_data_put_binary(state, pn_bytes(sizeof transaction->id, (const char *)&transaction->id));
    if (type == HF_AMQP_TRANSACTIONAL) {
        pn_data_put_described(state);
        pn_data_enter(state);
        pn_data_put_ulong(state, PN_ACCEPTED);
        pn_data_put_list(state);
    }
    pn_data_rewind(state);
    pn_delivery_update(delivery, type);
}

void hf_amqp_accept_in(const hf_amqp_transaction *transaction, pn_delivery_t *delivery)
{
    set_state(delivery, HF_AMQP_TRANSACTIONAL, transaction);
}

static bool declare(hf_amqp_link *link, pn_delivery_t *delivery, hf_err *err)
{
    hf_amqp_connection *connection = link->connection;
    hf_transaction *core = hf_transaction_begin(link->session->core, err);
    if (!core)
        return false;
    hf_amqp_transaction *transaction = g_new(hf_amqp_transaction, 1);
    *transaction = (hf_amqp_transaction){++connection->last_transaction_id, link,
                                         .member.data = transaction, .core = core};
    g_hash_table_insert(connection->transactions, &transaction->id, transaction);
    g_queue_push_tail_link(&link->in.transactions, &transaction->member);
    set_state(delivery, HF_AMQP_DECLARED, transaction);
    return true;
}

/* A failed commit has its cause's condition: Qpid JMS reads amqp:transaction:rollback as doubt. */
static bool discharge(hf_amqp_transaction *transaction, pn_delivery_t *delivery, bool fail,
                      hf_err *err)
{
    bool done = fail || hf_transaction_commit(transaction->core, err);
    if (!done && err->code == HF_E_AGAIN)
        return false;
    hf_transaction_free(transaction->core);
    forget(transaction);
    if (done)
        pn_delivery_update(delivery, PN_ACCEPTED);
    return done;
}

bool hf_amqp_coordinate(hf_amqp_link *link, pn_delivery_t *delivery, hf_bytes message,
                        hf_amqp_error *error)
{
    hf_amqp_control control;
    if (!hf_amqp_decode_control(message, &control, &error->err)) {
        error->condition = HF_AMQP_DECODE_ERROR;
        return false;
    }
    if (control.global)
        return hf_amqp_refuse(error, HF_AMQP_NOT_IMPLEMENTED,
                              "only local transactions are supported, and no distributed ones");
    if (!control.discharge)
        return declare(link, delivery, &error->err);
    hf_amqp_transaction *transaction = find(link->connection, control.id, error);
    return transaction && discharge(transaction, delivery, control.fail, &error->err);
}
