/* events.c: from the engine's events to their handlers, and sessions. */
#include "api/amqp/link.h"

static void begin_session(hf_amqp_connection *connection, pn_session_t *engine)
{
    hf_err err;
    if (pn_session_get_context(engine)) {
        hf_amqp_fail(connection, HF_VANISHED, HF_AMQP_ILLEGAL_STATE,
                     "a begin frame answers one that the broker did not send");
        return;
    }
    uint64_t channel = connection->frame.channel;
    if (g_hash_table_contains(connection->numbers, &channel)) {
        hf_amqp_fail(connection, HF_VANISHED, HF_AMQP_ILLEGAL_STATE,
                     "channel %d has a session already", connection->frame.channel);
        return;
    }
    hf_session *core = hf_session_open(connection->core, HF_ACK_EACH, &err);
    if (!core) {
        hf_amqp_fail(connection, HF_DISMISSED, hf_amqp_condition_of(err.code), "%s", err.message);
        return;
    }
    hf_amqp_session *session = g_new(hf_amqp_session, 1);
    *session = (hf_amqp_session){connection, .member.data = session, .number = channel,
                                 .engine = engine, .core = core};
    g_hash_table_add(connection->numbers, &session->number);
    g_queue_push_tail_link(&connection->sessions, &session->member);
    pn_session_set_context(engine, session);
    pn_session_open(engine);
}

static void free_session(hf_amqp_session *session)
{
    GArray *handovers = session->connection->handovers;
    guint kept = 0;
    for (guint i = 0; i < handovers->len; i++) {
        hf_amqp_handover handover = g_array_index(handovers, hf_amqp_handover, i);
        if (handover.session != session->core)
            g_array_index(handovers, hf_amqp_handover, kept++) = handover;
    }
    g_array_set_size(handovers, kept);
    pn_session_set_context(session->engine, NULL);
    g_hash_table_remove(session->connection->numbers, &session->number);
    g_queue_unlink(&session->connection->sessions, &session->member);
    g_free(session);
}

/* The engine frees a delivery only while its session is still open. */
static void end_session(hf_amqp_session *session)
{
    hf_amqp_connection *connection = session->connection;
    pn_session_t *engine = session->engine;
    while (session->links.head)
        hf_amqp_link_free(session->links.head->data);
    hf_session_close(session->core, HF_CLOSED);
    free_session(session);
    pn_session_close(engine);
    hf_amqp_flush(connection);
    pn_session_free(engine);
}

void hf_amqp_discard_sessions(hf_amqp_connection *connection)
{
    g_array_set_size(connection->handovers, 0);
    while (connection->sessions.head) {
        hf_amqp_session *session = connection->sessions.head->data;
        while (session->links.head)
            hf_amqp_link_discard(session->links.head->data);
        free_session(session);
    }
}

static bool take_delivery(hf_amqp_connection *connection, pn_delivery_t *delivery)
{
    pn_link_t *engine = pn_delivery_link(delivery);
    hf_amqp_link *link = pn_link_get_context(engine);
    if (pn_link_is_receiver(engine))
        return !link || delivery != pn_link_current(engine) || hf_amqp_take_transfer(link);
    if (connection->frame.performative == HF_AMQP_TRANSFER)
        hf_amqp_fail(connection, HF_VANISHED, HF_AMQP_ILLEGAL_STATE,
                     "a transfer came on a link on which the client is the receiver");
    else if (link)
        g_ptr_array_add(connection->server->settled, delivery);
    return true;
}

static bool handle_for_link(pn_event_type_t type, hf_amqp_link *link)
{
    if (type != PN_LINK_FLOW)
        return hf_amqp_detach(link, type == PN_LINK_REMOTE_CLOSE);
    if (pn_link_is_sender(link->engine) && !link->detached && !link->failure)
        hf_task_soon(link->connection->server->runtime, &link->out.supply);
    return true;
}

static bool handle(hf_amqp_connection *connection, pn_event_t *event)
{
    pn_event_type_t type = pn_event_type(event);
    void *subject = pn_event_context(event);
    switch (type) {
    case PN_DELIVERY:
        return take_delivery(connection, subject);
    case PN_LINK_FLOW:
    case PN_LINK_REMOTE_DETACH:
    case PN_LINK_REMOTE_CLOSE:
        return !pn_link_get_context(subject) || handle_for_link(type, pn_link_get_context(subject));
    case PN_LINK_REMOTE_OPEN:
        return hf_amqp_attach(pn_session_get_context(pn_link_session(subject)), subject);
    case PN_SESSION_REMOTE_OPEN:
        begin_session(connection, subject);
        return true;
    case PN_SESSION_REMOTE_CLOSE:
        end_session(pn_session_get_context(subject));
        return true;
    case PN_CONNECTION_REMOTE_OPEN:
        hf_amqp_open(connection);
        return true;
    case PN_CONNECTION_REMOTE_CLOSE:
        hf_amqp_close(connection, HF_CLOSED);
        return true;
    case PN_TRANSPORT_ERROR: /* The engine has told the peer why. */
        hf_amqp_close(connection, HF_VANISHED);
        return true;
    default:
        return true;
    }
}

void hf_amqp_dispatch(hf_amqp_connection *connection)
{
    pn_collector_t *events = connection->engine.collector;
    GPtrArray *settled = connection->server->settled;
    for (pn_event_t *event; connection->phase < HF_AMQP_CLOSING &&
                            !hf_task_is_scheduled(&connection->retry) &&
                            (event = pn_collector_peek(events));) {
        if (handle(connection, event))
            pn_collector_pop(events);
        else
            hf_tenant_retry_later(connection->tenant, &connection->retry);
    }
    if (settled->len > 0) {
        hf_amqp_take_outcomes(settled);
        connection->outcomes_wait = connection->tenant && hf_is_settling(connection->tenant);
    }
}
