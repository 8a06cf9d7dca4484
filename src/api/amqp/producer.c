/* producer.c: transfers from the client. Each is settled as soon as the core has answered; the
 * output's gate holds that settlement, and the credit that follows it, until the sync. */
#include "api/amqp/say.h"
#include "base/log.h"

enum { CREDIT = 2048 };

static bool open_node(hf_amqp_link *link, hf_amqp_terminus *target, hf_err *err)
{
    hf_amqp_connection *connection = link->connection;
    if (target->dynamic)
        return hf_amqp_link_make_node(link, target, err);
    hf_destination to = hf_amqp_terminus_destination(target);
    if (!to.name.data)
        return true;
    if (!hf_amqp_resolve(connection->tenant, connection->user, &to, err) ||
        !hf_session_check_destination(link->session->core, to, err))
        return false;
    hf_amqp_link_set_node(link, to);
    return true;
}

bool hf_amqp_producer_open(hf_amqp_link *link, hf_amqp_terminus *target, GString *answer,
                           hf_amqp_error *error)
{
    bool coordinates = target->code == HF_AMQP_COORDINATOR;
    if (!coordinates && target->code != HF_AMQP_TARGET)
        return hf_fail(&error->err, HF_E_INVALID, "a sending link needs a target");
    /* A consumer needs these two as much as a producer does. */
    hf_roles roles = HF_ROLE_SEND | (coordinates || target->dynamic ? HF_ROLE_RECEIVE : 0);
    if (!hf_user_may(link->connection->user, roles, (hf_bytes){0}, &error->err))
        return false;
    if (coordinates) {
        link->in.coordinates = link->session->transacted = true;
        hf_amqp_put_coordinator(answer);
        return true;
    }
    if (!open_node(link, target, &error->err))
        return false;
    hf_amqp_put_terminus(answer, target);
    return true;
}

void hf_amqp_renew_credit(hf_amqp_link *link)
{
    if (link->credit > CREDIT / 2 || link->failure)
        return;
    link->credit = CREDIT;
    hf_amqp_say_flow(link->session, link);
}

/* Gathering a delivery. */

/* Keeps only the first size bytes of what has come. */
static void cut_partial(hf_amqp_link *link, size_t size)
{
    GString **partial = &link->in.arrival.partial;
    if (!*partial)
        return;
    link->connection->server->incoming_bytes -= (*partial)->len - size;
    g_string_truncate(*partial, size);
    if (size == 0)
        g_string_free(g_steal_pointer(partial), true);
}

/* The first reason stands. */
static void refuse_arrival(hf_amqp_link *link, const hf_err *reason)
{
    cut_partial(link, 0);
    if (!link->in.arrival.refusal)
        link->in.arrival.refusal = g_memdup2(reason, sizeof *reason);
}

/* The first transfer that names a transaction decides, so that no later one takes it out. */
static void join_transaction(hf_amqp_link *link, hf_amqp_state state)
{
    hf_amqp_arrival *arrival = &link->in.arrival;
    hf_err err;
    if (!arrival->transactional) {
        arrival->transactional = state.transactional;
        arrival->transaction_id = state.transaction_id;
    } else if (state.transactional && state.transaction_id != arrival->transaction_id) {
        hf_err_set(&err, HF_E_INVALID, "the transfers of one message name different transactions");
        refuse_arrival(link, &err);
    }
}

/* The transaction that waits for the rest of the delivery, or NULL. */
static hf_amqp_transaction *awaiting_transaction(const hf_amqp_link *link)
{
    const hf_amqp_arrival *arrival = &link->in.arrival;
    return arrival->awaited
               ? g_hash_table_lookup(link->connection->transactions, &arrival->transaction_id)
               : NULL;
}

static void await_rest(hf_amqp_link *link)
{
    hf_amqp_arrival *arrival = &link->in.arrival;
    if (!arrival->transactional || arrival->awaited || link->in.coordinates)
        return;
    hf_amqp_transaction *transaction =
        g_hash_table_lookup(link->connection->transactions, &arrival->transaction_id);
    if (transaction) {
        transaction->partial_sends++;
        arrival->awaited = true;
    }
}

void hf_amqp_cut_off_arrival(hf_amqp_link *link)
{
    hf_amqp_transaction *transaction = awaiting_transaction(link);
    if (!transaction)
        return;
    hf_err reason;
    hf_err_set(&reason, HF_E_INVALID, "a link ended in the middle of one of its messages");
    hf_transaction_doom(transaction->core, &reason);
}

void hf_amqp_drop_arrival(hf_amqp_link *link)
{
    hf_amqp_transaction *transaction = awaiting_transaction(link);
    if (transaction)
        transaction->partial_sends--;
    cut_partial(link, 0);
    g_free(link->in.arrival.refusal);
    link->in.arrival = (hf_amqp_arrival){0};
}

/* A delivery that has the budget to itself may exceed it, or a small budget would shut it out. */
static bool check_room(const hf_amqp_link *link, size_t more, hf_err *err)
{
    const hf_amqp_server *server = link->connection->server;
    size_t own = link->in.arrival.partial ? link->in.arrival.partial->len : 0;
    size_t budget = server->conf.memory_budget / 2;
    if (own + more > HF_AMQP_MAX_DELIVERY_BYTES)
        return hf_fail(err, HF_E_TOO_LARGE, "a message can have at most %d bytes",
                       HF_AMQP_MAX_DELIVERY_BYTES);
    return server->incoming_bytes == own || server->incoming_bytes + more <= budget ||
           hf_fail(err, HF_E_MEMORY_FULL,
                   "messages on their way in have used up their %zu KiB of memory; send it "
                   "again, or raise --memory",
                   budget / HF_KIB);
}

/* Returns the delivery so far. */
static hf_bytes gather(hf_amqp_link *link, hf_bytes payload, bool whole)
{
    hf_amqp_arrival *arrival = &link->in.arrival;
    hf_err err;
    if (arrival->refusal || link->failure || (whole && !arrival->partial))
        return payload;
    if (payload.size > 0 && !check_room(link, payload.size, &err)) {
        refuse_arrival(link, &err);
        return payload;
    }
    if (!arrival->partial)
        arrival->partial = g_string_sized_new(payload.size);
    hf_append(arrival->partial, payload);
    link->connection->server->incoming_bytes += payload.size;
    return hf_bytes_of(arrival->partial);
}

/* Storing it. */

static bool send_message(hf_amqp_link *link, hf_bytes bytes, hf_transaction *transaction,
                         hf_amqp_error *error)
{
    hf_amqp_connection *connection = link->connection;
    hf_amqp_server *server = connection->server;
    hf_err *err = &error->err;
    hf_amqp_incoming incoming;
    if (!hf_amqp_decode(server->codec, bytes, connection->fed_ms, &incoming, err)) {
        error->condition = err->code == HF_E_INVALID ? HF_AMQP_DECODE_ERROR : NULL;
        return false;
    }
    hf_destination to = link->node.name.data ? link->node : incoming.to;
    if (!to.name.data)
        return hf_fail(err, HF_E_INVALID, "a message on a link with no address needs a `to`");
    if (link->owns_node && !hf_user_may(connection->user, HF_ROLE_SEND, (hf_bytes){0}, err))
        return false;
    return hf_amqp_resolve(connection->tenant, connection->user, &to, err) &&
           (transaction ? hf_transaction_send(transaction, to, &incoming.outgoing, err)
                        : hf_session_send(link->session->core, to, &incoming.outgoing, err));
}

static bool check_intact(const hf_amqp_link *link, hf_amqp_error *error)
{
    const hf_err *refusal = link->in.arrival.refusal;
    if (link->failure)
        *error = *link->failure;
    else if (refusal)
        error->err = *refusal;
    return !link->failure && !refusal;
}

/* Appends the state that answers it, unless it fails. */
static bool carry_out(hf_amqp_link *link, hf_bytes bytes, GString *state, hf_amqp_error *error)
{
    if (link->in.coordinates)
        return check_intact(link, error) && hf_amqp_coordinate(link, bytes, state, error);
    if (!link->in.arrival.transactional) {
        if (!check_intact(link, error) || !send_message(link, bytes, NULL, error))
            return false;
        hf_amqp_put_outcome(state, HF_AMQP_ACCEPTED);
        return true;
    }
    hf_amqp_transaction *transaction =
        hf_amqp_find_transaction(link->connection, link->in.arrival.transaction_id, error);
    if (!transaction)
        return false;
    if (!check_intact(link, error) || !send_message(link, bytes, transaction->core, error)) {
        hf_transaction_doom(transaction->core, &error->err); /* Its sender does not wait to hear. */
        return false;
    }
    hf_amqp_put_accepted_in(state, transaction->id);
    return true;
}

/* The sender of a pre-settled delivery hears no outcome, so it loses its link instead. */
static void reject(hf_amqp_link *link, GString *state, const hf_amqp_error *error)
{
    hf_amqp_connection *connection = link->connection;
    if (!link->in.arrival.settled) {
        hf_amqp_put_rejected(state, error, connection->user);
    } else if (!link->failure) {
        hf_log(HF_LOG_WARNING,
               "refused a pre-settled AMQP message of user '%s' at %s, and closed its link: %s",
               hf_user_name(connection->user), connection->peer, error->err.message);
        hf_amqp_link_fail(link, error);
    }
}

static bool take_last_payload(hf_amqp_link *link, hf_bytes payload, hf_amqp_error *error)
{
    const hf_amqp_arrival *arrival = &link->in.arrival;
    GString *state = g_string_truncate(link->connection->server->state, 0);
    hf_bytes whole = gather(link, payload, true);
    if (!carry_out(link, whole, state, error)) {
        if (error->err.code == HF_E_AGAIN) {
            cut_partial(link, whole.size - payload.size);
            return false;
        }
        reject(link, state, error);
    }
    if (!arrival->settled)
        hf_amqp_say_settled(link->session, true, arrival->id, hf_bytes_of(state));
    return true;
}

bool hf_amqp_take_transfer(hf_amqp_link *link, const hf_amqp_transfer_fields *transfer,
                           hf_bytes payload, hf_amqp_error *error)
{
    link->in.arrival.settled |= transfer->settled.bits != 0;
    if (hf_amqp_is_given(transfer->state))
        join_transaction(link, hf_amqp_read_state(transfer->state));
    if (transfer->format.bits != 0) {
        hf_err_set(&error->err, HF_E_INVALID,
                   "the message-format 0x%x is not supported; send each message by itself",
                   (unsigned)transfer->format.bits);
        refuse_arrival(link, &error->err);
    }
    if (transfer->more.bits && !transfer->aborted.bits) {
        gather(link, payload, false);
        await_rest(link);
        return true;
    }
    if (!transfer->aborted.bits && !take_last_payload(link, payload, error))
        return false;
    hf_amqp_drop_arrival(link);
    link->delivery_count++;
    link->credit--;
    hf_amqp_renew_credit(link);
    return true;
}
