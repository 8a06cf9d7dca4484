/* session.c: beginning and ending sessions, their windows, and passing each frame to its link. */
#include "api/amqp/say.h"

static int by_role_and_name(const void *a, const void *b)
{
    const hf_amqp_link *first = a;
    const hf_amqp_link *second = b;
    return first->sends != second->sends ? first->sends - second->sends
                                         : strcmp(first->name, second->name);
}

static bool begin(hf_amqp_connection *connection, const hf_amqp_frame *frame, hf_amqp_error *error)
{
    void *channel = GUINT_TO_POINTER(frame->channel);
    if (frame->channel >= HF_MAX_SESSIONS)
        return hf_amqp_refuse(error, HF_AMQP_FRAMING_ERROR, "channel %d is past the last, %d",
                              frame->channel, HF_MAX_SESSIONS - 1);
    if (hf_amqp_is_given(frame->begin.remote_channel))
        return hf_amqp_refuse(error, HF_AMQP_ILLEGAL_STATE,
                              "a begin frame answers one that the broker did not send");
    if (g_hash_table_contains(connection->sessions, channel))
        return hf_amqp_refuse(error, HF_AMQP_ILLEGAL_STATE, "channel %d has a session already",
                              frame->channel);
    hf_session *core = hf_session_open(connection->core, HF_ACK_EACH, &error->err);
    if (!core)
        return false;
    hf_amqp_session *session = g_new(hf_amqp_session, 1);
    *session = (hf_amqp_session){.connection = connection,
                                 .channel = frame->channel,
                                 .core = core,
                                 .by_handle = g_hash_table_new(NULL, NULL),
                                 .by_name = g_tree_new(by_role_and_name),
                                 .in.next_frame = (uint32_t)frame->begin.next_outgoing_id.bits,
                                 .out.window = (uint32_t)frame->begin.incoming_window.bits};
    hf_amqp_unsettled_init(&session->out.unsettled);
    g_hash_table_insert(connection->sessions, channel, session);
    hf_amqp_say_begin(session);
    return true;
}

static void discard(hf_amqp_session *session)
{
    GArray *handovers = session->connection->handovers;
    guint kept = 0;
    for (guint i = 0; i < handovers->len; i++) {
        hf_amqp_handover handover = g_array_index(handovers, hf_amqp_handover, i);
        if (handover.session != session->core)
            g_array_index(handovers, hf_amqp_handover, kept++) = handover;
    }
    g_array_set_size(handovers, kept);
    while (session->links.head)
        hf_amqp_link_discard(session->links.head->data);
    hf_amqp_unsettled_clear(&session->out.unsettled);
    g_hash_table_unref(session->by_handle);
    g_tree_unref(session->by_name);
    g_free(session);
}

void hf_amqp_discard_sessions(hf_amqp_connection *connection)
{
    GHashTableIter each;
    g_array_set_size(connection->handovers, 0);
    g_hash_table_iter_init(&each, connection->sessions);
    for (void *session; g_hash_table_iter_next(&each, NULL, &session);)
        discard(session);
    g_hash_table_remove_all(connection->sessions);
}

/* The core puts back what is unsettled, a slice at a time. */
static void end(hf_amqp_session *session)
{
    for (GList *link = session->links.head; link; link = link->next)
        hf_amqp_link_stop(link->data);
    hf_session_close(session->core, HF_CLOSED);
    hf_amqp_say_end(session);
    g_hash_table_remove(session->connection->sessions, GUINT_TO_POINTER(session->channel));
    discard(session);
}

static hf_amqp_link *find_link(const hf_amqp_session *session, hf_term handle, hf_amqp_error *error)
{
    uint32_t number = (uint32_t)handle.bits;
    hf_amqp_link *link = g_hash_table_lookup(session->by_handle, GUINT_TO_POINTER(number));
    if (!link)
        (void)hf_amqp_refuse(error, HF_AMQP_INVALID_FIELD, "handle %u has no link", number);
    return link;
}

/* What is left of an allowance, which the peer gave when it had seen that much of the count. */
static int64_t left_of(hf_term allowance, hf_term seen, uint32_t count)
{
    return MAX((int64_t)(uint32_t)allowance.bits - hf_amqp_lead(count, seen.bits), 0);
}

/* Links that wait for the window are woken after the next write. */
static bool take_flow(hf_amqp_session *session, const hf_amqp_flow_fields *flow,
                      hf_amqp_error *error)
{
    hf_amqp_link *link = NULL;
    if (hf_amqp_is_given(flow->handle) && !(link = find_link(session, flow->handle, error)))
        return false;
    session->out.window =
        left_of(flow->incoming_window, flow->next_incoming_id, session->out.next_frame);
    if (link && link->failure)
        return true;
    if (link && link->sends) {
        if (hf_amqp_is_given(flow->credit))
            link->credit = left_of(flow->credit, flow->delivery_count, link->delivery_count);
        link->out.drains = flow->drain.bits;
        hf_task_soon(session->connection->server->runtime, &link->out.supply);
    }
    /* A drain with no credit left is done already, and some clients wait to hear so. */
    if (flow->echo.bits || (link && link->sends && link->out.drains && link->credit == 0))
        hf_amqp_say_flow(session, link);
    return true;
}

/* A delivery's first transfer takes the next id, and its others can only repeat that. */
static bool number_delivery(hf_amqp_link *link, hf_term given, hf_amqp_error *error)
{
    hf_amqp_session *session = link->session;
    hf_amqp_arrival *arrival = &link->in.arrival;
    if (!arrival->begun) {
        if (!session->in.numbered)
            session->in.next_delivery = (uint32_t)given.bits;
        session->in.numbered = arrival->begun = true;
        arrival->id = session->in.next_delivery++;
    }
    return !hf_amqp_is_given(given) || given.bits == arrival->id ||
           hf_amqp_refuse(error, "amqp:session:invalid-field",
                          "a transfer has the delivery id %" G_GUINT64_FORMAT ", where %u is due",
                          given.bits, arrival->id);
}

static bool take_transfer(hf_amqp_session *session, const hf_amqp_frame *frame,
                          hf_amqp_error *error)
{
    hf_amqp_link *link = find_link(session, frame->transfer.handle, error);
    if (!link)
        return false;
    if (link->sends)
        return hf_amqp_refuse(error, HF_AMQP_ILLEGAL_STATE,
                              "a transfer came on a link on which the client is the receiver");
    if (!number_delivery(link, frame->transfer.id, error) ||
        !hf_amqp_take_transfer(link, &frame->transfer, frame->payload, error))
        return false;
    if (++session->in.next_frame % (HF_AMQP_WIDE_WINDOW / 2) == 0)
        hf_amqp_say_flow(session, NULL);
    return true;
}

bool hf_amqp_session_take(hf_amqp_connection *connection, const hf_amqp_frame *frame,
                          hf_amqp_error *error)
{
    if (frame->performative == HF_AMQP_BEGIN)
        return begin(connection, frame, error);
    hf_amqp_session *session =
        g_hash_table_lookup(connection->sessions, GUINT_TO_POINTER(frame->channel));
    if (!session)
        return hf_amqp_refuse(error, "amqp:not-allowed", "channel %d has no session",
                              frame->channel);
    hf_amqp_link *link = NULL;
    switch (frame->performative) {
    case HF_AMQP_ATTACH:
        return hf_amqp_attach(session, frame, error);
    case HF_AMQP_FLOW:
        return take_flow(session, &frame->flow, error);
    case HF_AMQP_TRANSFER:
        return take_transfer(session, frame, error);
    case HF_AMQP_DISPOSITION: /* As a receiver, the broker has settled everything already. */
        return !frame->disposition.receives.bits ||
               hf_amqp_take_outcomes(session, &frame->disposition, &error->err);
    case HF_AMQP_DETACH:
        return (link = find_link(session, frame->detach.handle, error)) &&
               hf_amqp_detach(link, frame->detach.closed.bits, error);
    default:
        end(session);
        return true;
    }
}
