#include "core/session.h"

#include "core/clients.h"

static hf_tenant *tenant_of(const hf_session *session)
{
    return session->connection->tenant;
}

static void take_more(hf_session *session)
{
    hf_task_wake_all(tenant_of(session)->runtime, &session->turned_away);
}

static void give_up_quarantine(hf_task *task)
{
    hf_session *session = HF_OWNER(task, hf_session, patience);
    session->quarantine = HF_GIVEN_UP;
    take_more(session);
}

static void end_quarantine(hf_session *session)
{
    session->quarantine = HF_MIXING;
    hf_task_cancel(&session->patience);
}

hf_session *hf_session_open(hf_connection *connection, hf_ack_mode mode, hf_err *err)
{
    if (!hf_connection_check(connection, err))
        return NULL;
    if (connection->sessions.length >= HF_MAX_SESSIONS) {
        hf_err_set(err, HF_E_QUOTA, "the connection has %d sessions, which is the limit",
                   HF_MAX_SESSIONS);
        return NULL;
    }
    hf_session *session = g_new(hf_session, 1);
    *session = (hf_session){.connection = connection,
                            .link.data = session,
                            .mode = mode,
                            .by_lease = g_hash_table_new(g_int64_hash, g_int64_equal),
                            .patience.run = give_up_quarantine};
    g_queue_push_tail_link(&connection->sessions, &session->link);
    connection->used = true;
    if (mode == HF_ACK_TRANSACTED)
        hf_transaction_new(session);
    return session;
}

hf_transaction *hf_session_transaction(const hf_session *session)
{
    return session->mode == HF_ACK_TRANSACTED ? session->transactions.head->data : NULL;
}

static bool is_in_quarantine(const hf_session *session)
{
    return session->quarantine == HF_CLEARING || session->quarantine == HF_ISOLATING;
}

bool hf_session_is_open(const hf_session *session)
{
    return session->connection->started && session->deliveries.length < HF_MAX_UNSETTLED &&
           !is_in_quarantine(session);
}

bool hf_session_admits(hf_session *session, bool suspect, int64_t patience_ms)
{
    if (suspect && session->quarantine == HF_MIXING && session->deliveries.length > 0)
        session->quarantine = HF_CLEARING;
    if (is_in_quarantine(session) && !hf_task_is_scheduled(&session->patience))
        hf_task_after(tenant_of(session)->runtime, &session->patience, patience_ms);
    return hf_session_is_open(session);
}

void hf_session_add_delivery(hf_session *session, hf_receipt receipt, bool suspect)
{
    hf_delivery *delivery = g_new(hf_delivery, 1);
    *delivery = (hf_delivery){.receipt = receipt,
                              .link.data = delivery,
                              .at_ms = hf_id_time_ms(receipt.lease),
                              .alone = suspect && session->deliveries.length == 0};
    if (delivery->alone)
        session->quarantine = HF_ISOLATING;
    g_queue_push_tail_link(&session->deliveries, &delivery->link);
    session->connection->delivered++;
}

static hf_delivery *look_up(const hf_session *session, uint64_t lease)
{
    for (GList *link = session->deliveries.tail; link; link = link->prev) {
        hf_delivery *delivery = link->data;
        if (delivery->indexed)
            break;
        delivery->indexed =
            g_hash_table_insert(session->by_lease, &delivery->receipt.lease, delivery);
    }
    return g_hash_table_lookup(session->by_lease, &lease);
}

hf_delivery *hf_session_find_delivery(const hf_session *session, hf_receipt receipt)
{
    hf_delivery *delivery = session->deliveries.head ? session->deliveries.head->data : NULL;
    if (delivery && delivery->receipt.lease != receipt.lease)
        delivery = look_up(session, receipt.lease);
    return delivery && !delivery->taken_by ? delivery : NULL;
}

static void forget_delivery(hf_session *session, hf_delivery *delivery)
{
    bool was_full = session->deliveries.length >= HF_MAX_UNSETTLED;
    g_queue_unlink(&session->deliveries, &delivery->link);
    if (delivery->indexed)
        g_hash_table_remove(session->by_lease, &delivery->receipt.lease);
    g_free(delivery);
    if (session->deliveries.length == 0)
        end_quarantine(session);
    if (was_full || session->deliveries.length == 0)
        take_more(session);
}

static void settle(hf_session *session, hf_delivery *delivery, const hf_verdict *verdict)
{
    hf_settle_unattended(tenant_of(session), verdict, delivery->receipt);
    forget_delivery(session, delivery);
}

void hf_session_fail_delivery(hf_session *session, hf_delivery *delivery, const char *cause)
{
    settle(session, delivery, &(hf_verdict){HF_NACK, hf_text(cause), .first_at_once = true});
}

void hf_session_settle(hf_session *session, hf_receipt receipt, const hf_verdict *verdict)
{
    hf_delivery *delivery = hf_session_find_delivery(session, receipt);
    if (delivery)
        settle(session, delivery, verdict);
}

void hf_session_handed(hf_session *session, hf_receipt receipt, hf_handover handover)
{
    hf_delivery *delivery = hf_session_find_delivery(session, receipt);
    if (!delivery)
        return;
    delivery->handed = handover == HF_HANDED;
    if (!delivery->handed)
        settle(session, delivery,
               &(hf_verdict){.outcome = handover == HF_NOT_HANDED ? HF_RECALL : HF_RELEASE});
    else if (session->mode == HF_ACK_TRANSACTED)
        hf_transaction_take(hf_session_transaction(session), receipt);
    else if (session->mode != HF_ACK_CLIENT)
        settle(session, delivery, &(hf_verdict){.outcome = HF_ACK});
}

/* What the client is to acknowledge. The caller owns the array. */
static GPtrArray *handed_deliveries(const hf_session *session)
{
    GPtrArray *handed = g_ptr_array_new();
    GList *link = session->mode == HF_ACK_CLIENT ? session->deliveries.head : NULL;
    for (; link; link = link->next) {
        if (((hf_delivery *)link->data)->handed)
            g_ptr_array_add(handed, link->data);
    }
    return handed;
}

size_t hf_session_bytes_to_acknowledge(const hf_session *session, const GPtrArray *deliveries)
{
    size_t bytes = deliveries->len > 0 ? HF_QUEUE_RECORD_BYTES : 0;
    for (guint i = 0; i < deliveries->len; i++)
        bytes += hf_lease_bytes_to_end(tenant_of(session),
                                       ((hf_delivery *)deliveries->pdata[i])->receipt);
    return bytes;
}

void hf_session_write_acknowledgements(hf_session *session, const GPtrArray *deliveries)
{
    for (guint i = 0; i < deliveries->len; i++) {
        hf_lease_end(tenant_of(session), ((hf_delivery *)deliveries->pdata[i])->receipt);
        forget_delivery(session, deliveries->pdata[i]);
    }
}

bool hf_session_acknowledge(hf_session *session, hf_err *err)
{
    if (!hf_connection_check(session->connection, err))
        return false;
    g_autoptr(GPtrArray) handed = handed_deliveries(session);
    if (handed->len > 0 &&
        !hf_tenant_reserve(tenant_of(session), HF_CLAIM_DRAIN,
                           hf_session_bytes_to_acknowledge(session, handed), err))
        return false;
    hf_session_write_acknowledgements(session, handed);
    return true;
}

void hf_session_recover(hf_session *session)
{
    g_autoptr(GPtrArray) handed = handed_deliveries(session);
    for (guint i = 0; i < handed->len; i++)
        hf_session_fail_delivery(session, handed->pdata[i], "the session was recovered");
}

void hf_session_let_go(hf_session *session, hf_departure departure)
{
    hf_claims_clear(&session->claims);
    for (GList *link = session->consumers.head; link; link = link->next)
        hf_consumer_interrupt(link->data);
    for (GList *link = session->transactions.head; link; link = link->next)
        hf_transaction_abandon(link->data);
    if (!session->deliveries.head)
        return;
    g_hash_table_remove_all(session->by_lease);
    hf_departure_put_back(session, departure);
    end_quarantine(session);
}

void hf_session_close(hf_session *session, hf_departure departure)
{
    hf_session_let_go(session, departure);
    while (session->consumers.head)
        hf_consumer_close(session->consumers.head->data);
    while (session->transactions.head)
        hf_transaction_free(session->transactions.head->data);
    g_queue_unlink(&session->connection->sessions, &session->link);
    g_hash_table_unref(session->by_lease);
    g_free(session);
}

bool hf_session_check_reach(const hf_session *session, hf_destination to, hf_err *err)
{
    return hf_connection_check(session->connection, err) &&
           (hf_is_temporary(to.name) ||
            hf_actor_check_reach(session->connection->actor, to.name, err));
}

bool hf_session_check_destination(const hf_session *session, hf_destination to, hf_err *err)
{
    return hf_session_check_reach(session, to, err) &&
           hf_plan_destination(hf_plan_begin(tenant_of(session), (hf_publisher){0}), to, err);
}

bool hf_session_send(hf_session *session, hf_destination to, hf_outgoing *outgoing, hf_err *err)
{
    hf_connection *connection = session->connection;
    if (session->mode == HF_ACK_TRANSACTED)
        return hf_transaction_send(hf_session_transaction(session), to, outgoing, err);
    if (!hf_session_check_reach(session, to, err) ||
        !hf_send_as(connection->tenant, hf_connection_publisher(connection), to, outgoing, 1, err))
        return false;
    connection->sent++;
    return true;
}
