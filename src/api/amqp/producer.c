/* producer.c: transfers from the client. Each is settled as soon as the core has answered; the
 * output's gate holds that settlement, and the credit that follows it, until the sync. */
#include "api/amqp/link.h"
#include "api/amqp/terminus.h"
#include "base/log.h"

enum {
    CREDIT = 2048,
    MAX_DELIVERY_BYTES = HF_MAX_BODY_BYTES + HF_MAX_WIRE_BYTES,
};

static bool open_target(hf_amqp_link *link, pn_terminus_t *target, hf_err *err)
{
    hf_amqp_connection *connection = link->connection;
    if (pn_terminus_get_type(target) == PN_UNSPECIFIED)
        return hf_fail(err, HF_E_INVALID, "a sending link needs a target");
    /* A consumer needs these two as much as a producer does. */
    bool coordinates = pn_terminus_get_type(target) == PN_COORDINATOR;
    bool dynamic = pn_terminus_is_dynamic(target);
    hf_roles roles = HF_ROLE_SEND | (coordinates || dynamic ? HF_ROLE_RECEIVE : 0);
    if (!hf_user_may(connection->user, roles, (hf_bytes){0}, err))
        return false;
    if (coordinates) {
        hf_amqp_coordinator_open(link);
        return true;
    }
    if (dynamic)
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

bool hf_amqp_producer_open(hf_amqp_link *link, hf_amqp_error *error)
{
    pn_link_t *engine = link->engine;
    if (!open_target(link, pn_link_target(engine), &error->err))
        return false;
    pn_link_set_snd_settle_mode(engine, pn_link_remote_snd_settle_mode(engine));
    pn_link_set_max_message_size(engine, MAX_DELIVERY_BYTES);
    pn_link_flow(engine, CREDIT);
    return true;
}

/* Gathering a delivery. */

void hf_amqp_drop_partial(hf_amqp_link *link)
{
    g_clear_pointer(&link->in.refusal, g_free);
    if (!link->in.partial)
        return;
    link->connection->server->incoming_bytes -= link->in.partial->len;
    g_string_free(g_steal_pointer(&link->in.partial), true);
}

static void keep(hf_amqp_link *link, hf_bytes bytes)
{
    if (!link->in.partial)
        link->in.partial = g_string_sized_new(bytes.size);
    hf_append(link->in.partial, bytes);
    link->connection->server->incoming_bytes += bytes.size;
}

/* A delivery that has the budget to itself may exceed it, or a small budget would shut it out. */
static bool check_room(const hf_amqp_link *link, size_t more, hf_err *err)
{
    const hf_amqp_server *server = link->connection->server;
    size_t own = link->in.partial ? link->in.partial->len : 0;
    size_t budget = server->conf.memory_budget / 2;
    if (own + more > MAX_DELIVERY_BYTES)
        return hf_fail(err, HF_E_TOO_LARGE, "a message can have at most %d bytes",
                       MAX_DELIVERY_BYTES);
    return server->incoming_bytes == own || server->incoming_bytes + more <= budget ||
           hf_fail(err, HF_E_MEMORY_FULL,
                   "messages on their way in have used up their %zu KiB of memory; send it "
                   "again, or raise --memory",
                   budget / HF_KIB);
}

/* Returns the delivery so far. */
static hf_bytes gather(hf_amqp_link *link, bool whole)
{
    char *payload = link->connection->server->payload;
    ssize_t size = pn_link_recv(link->engine, payload, HF_AMQP_MAX_FRAME_BYTES);
    hf_bytes bytes = {payload, (size_t)MAX(size, 0)};
    hf_err err;
    if (link->in.refusal || link->failure || (whole && !link->in.partial))
        return bytes;
    if (bytes.size > 0 && !check_room(link, bytes.size, &err)) {
        hf_amqp_drop_partial(link);
        link->in.refusal = g_memdup2(&err, sizeof err);
        return bytes;
    }
    keep(link, bytes);
    return hf_bytes_of(link->in.partial);
}

/* Storing it. */

static bool send_message(hf_amqp_link *link, hf_bytes bytes, hf_transaction *transaction,
                         hf_amqp_error *error)
{
    hf_amqp_connection *connection = link->connection;
    hf_amqp_server *server = connection->server;
    hf_err *err = &error->err;
    hf_amqp_incoming incoming;
    if (!hf_amqp_decode(server->codec, bytes, hf_now_ms(server->runtime), &incoming, err)) {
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
    if (link->failure)
        *error = *link->failure;
    else if (link->in.refusal)
        error->err = *link->in.refusal;
    return !link->failure && !link->in.refusal;
}

static bool carry_out(hf_amqp_link *link, pn_delivery_t *delivery, hf_bytes bytes,
                      hf_amqp_error *error)
{
    if (link->in.coordinates)
        return check_intact(link, error) && hf_amqp_coordinate(link, delivery, bytes, error);
    if (pn_delivery_remote_state(delivery) != HF_AMQP_TRANSACTIONAL) {
        if (!check_intact(link, error) || !send_message(link, bytes, NULL, error))
            return false;
        pn_delivery_update(delivery, PN_ACCEPTED);
        return true;
    }
    uint64_t outcome = 0;
    hf_amqp_transaction *transaction =
        hf_amqp_transaction_of(link->connection, delivery, &outcome, error);
    if (!transaction)
        return false;
    if (!check_intact(link, error) || !send_message(link, bytes, transaction->core, error)) {
        hf_transaction_doom(transaction->core, &error->err); /* Its sender does not wait to hear. */
        return false;
    }
    hf_amqp_accept_in(transaction, delivery);
    return true;
}

/* The sender of a pre-settled delivery hears no outcome, so it loses its link instead. */
static void reject(hf_amqp_link *link, pn_delivery_t *delivery, const hf_amqp_error *error)
{
    hf_amqp_connection *connection = link->connection;
    if (!pn_delivery_settled(delivery)) {
        hf_amqp_explain(pn_disposition_condition(pn_delivery_local(delivery)), error,
                        connection->user);
        pn_delivery_update(delivery, PN_REJECTED);
    } else if (!link->failure) {
        hf_log(HF_LOG_WARNING,
               "refused a pre-settled AMQP message of user '%s' at %s, and closed its link: %s",
               hf_user_name(connection->user), connection->peer, error->err.message);
        hf_amqp_link_fail(link, error);
    }
}

bool hf_amqp_take_transfer(hf_amqp_link *link)
{
    pn_link_t *engine = link->engine;
    pn_delivery_t *delivery = pn_link_current(engine);
    if (!pn_delivery_aborted(delivery)) {
        bool whole = !pn_delivery_partial(delivery);
        hf_bytes bytes = gather(link, whole);
        if (!whole)
            return true;
        hf_amqp_error error;
        error.condition = NULL;
        if (carry_out(link, delivery, bytes, &error)) {
            /* It has its outcome. */
        } else if (error.err.code != HF_E_AGAIN) {
            reject(link, delivery, &error);
        } else {
            if (!link->in.partial)
                keep(link, bytes);
            return false;
        }
    }
    hf_amqp_drop_partial(link);
    pn_delivery_settle(delivery);
    int credit = pn_link_credit(engine);
    if (credit <= CREDIT / 2)
        pn_link_flow(engine, CREDIT - MAX(credit, -CREDIT));
    return true;
}
