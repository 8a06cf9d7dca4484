/* delivery.c: messages on their way to a consumer, in bounded memory.
 *
 * A link asks the core for as many as it has credit for, while its connection has room. A small
 * message goes straight through the engine into the output. Any other waits as a parcel, and goes
 * in pieces, since the engine keeps a buffer as large as the largest piece until the delivery is
 * settled. The engine gets no piece while the peer's window holds up the one before. */
#include "api/amqp/link.h"

enum {
    PIECE_BYTES = 8 * 1024,
    DELIVERY_BYTES = 1024, /* What the engine keeps for one, beside its buffer. */

    /* With this much, a connection asks for no more. */
    FULL_OUTPUT_BYTES = 1024 * 1024,
    FULL_PARCEL_BYTES = 8 * 1024 * 1024,
    /* What it may leave unsettled even when the server's budget is spent. */
    SURE_UNSETTLED_BYTES = 16 * 1024 * 1024,
};

typedef struct {
    hf_amqp_tag tag;
    bool begun;
    size_t size, given;
    char bytes[];
} parcel;

/* Room. */

static bool is_over_budget(hf_amqp_connection *connection)
{
    hf_amqp_server *server = connection->server;
    size_t bytes = hf_amqp_output_unwritten(&connection->output) + connection->parcel_bytes +
                   connection->unsettled_bytes;
    server->outgoing_bytes += bytes - connection->charged_bytes;
    connection->charged_bytes = bytes;
    return server->outgoing_bytes >= server->conf.memory_budget / 2;
}

static bool is_output_full(const hf_amqp_connection *connection)
{
    return hf_amqp_output_unwritten(&connection->output) >= FULL_OUTPUT_BYTES;
}

static bool is_backed_up(hf_amqp_connection *connection)
{
    if (is_over_budget(connection))
        return hf_amqp_output_unwritten(&connection->output) + connection->parcel_bytes > 0;
    return is_output_full(connection) || connection->parcel_bytes >= FULL_PARCEL_BYTES;
}

static bool holds_too_many(hf_amqp_connection *connection)
{
    return connection->unsettled_bytes >= SURE_UNSETTLED_BYTES && is_over_budget(connection);
}

/* Through the engine. */

static bool is_held_up(pn_link_t *engine)
{
    pn_delivery_t *current = pn_link_current(engine);
    return pn_link_queued(engine) > 0 || (current && pn_delivery_pending(current) > 0);
}

static void begin_delivery(hf_amqp_link *link, const hf_amqp_tag *tag)
{
    pn_delivery(link->engine, pn_dtag((const char *)tag, sizeof *tag));
    if (!link->out.presettles) {
        link->out.unsettled_bytes += tag->bytes;
        link->connection->unsettled_bytes += tag->bytes;
    }
}

static void give(hf_amqp_link *link, hf_bytes bytes)
{
    if (bytes.size > 0)
        pn_link_send(link->engine, bytes.data, bytes.size);
}

static void end_delivery(hf_amqp_link *link)
{
    if (link->out.presettles)
        pn_delivery_settle(pn_link_current(link->engine));
    else
        pn_link_advance(link->engine);
}

/* All of the delivery is in the output. */
static void hand_over(hf_amqp_link *link, hf_receipt receipt)
{
    hf_amqp_connection *connection = link->connection;
    if (!link->out.presettles || link->out.browses)
        return;
    hf_amqp_handover handover = {link->session->core, receipt,
                                 hf_amqp_output_end(&connection->output)};
    g_array_append_val(connection->handovers, handover);
}

/* Parcels. */

static parcel *add_parcel(hf_amqp_link *link, const hf_amqp_tag *tag, size_t size)
{
    parcel *added = g_malloc(sizeof *added + size);
    *added = (parcel){.tag = *tag, .size = size};
    g_queue_push_tail(&link->out.parcels, added);
    link->connection->parcel_bytes += size;
    return added;
}

static void free_parcel(hf_amqp_link *link, parcel *gone)
{
    link->connection->parcel_bytes -= gone->size;
    g_free(gone);
}

static void put_back_parcel(hf_amqp_link *link, parcel *unsent)
{
    if (link->connection->core && !link->out.browses)
        hf_session_settle(link->session->core, unsent->tag.receipt,
                          &(hf_verdict){.outcome = unsent->begun ? HF_RELEASE : HF_RECALL});
    free_parcel(link, unsent);
}

/* Returns whether all of it is in the output. */
static bool send_parcel(hf_amqp_link *link, parcel *next)
{
    while (!is_held_up(link->engine)) {
        if (next->given == next->size)
            return true;
        if (is_output_full(link->connection))
            break;
        if (!next->begun)
            begin_delivery(link, &next->tag);
        next->begun = true;
        size_t size = MIN(next->size - next->given, (size_t)PIECE_BYTES);
        give(link, (hf_bytes){next->bytes + next->given, size});
        next->given += size;
        if (next->given == next->size)
            end_delivery(link);
        hf_amqp_flush(link->connection);
    }
    return false;
}

/* Returns whether none is left. A peer may take back the credit that they were fetched for. */
static bool send_parcels(hf_amqp_link *link)
{
    GQueue *parcels = &link->out.parcels;
    for (parcel *next; (next = g_queue_peek_head(parcels));) {
        if (!next->begun && pn_link_credit(link->engine) <= 0) {
            if (link->out.browses)
                return false;
            put_back_parcel(link, g_queue_pop_head(parcels));
        } else if (send_parcel(link, next)) {
            hand_over(link, next->tag.receipt);
            free_parcel(link, g_queue_pop_head(parcels));
        } else {
            return false;
        }
    }
    return true;
}

/* From the core. */

static void deliver(void *context, const hf_queued *queued, hf_receipt receipt)
{
    hf_amqp_link *link = context;
    hf_amqp_server *server = link->connection->server;
    link->out.request.fruitful = true;
    if (!hf_amqp_user_holds(link->connection))
        return;
    hf_amqp_encoded encoded = hf_amqp_encode(server->codec, queued, hf_now_ms(server->runtime));
    const hf_bytes parts[] = {encoded.head, encoded.body, encoded.tail};
    size_t size = encoded.head.size + encoded.body.size + encoded.tail.size;
    hf_amqp_tag tag = {receipt, queued->expires_ms, link->out.sequence++,
                       (uint32_t)(DELIVERY_BYTES + MIN(2 * size, (size_t)PIECE_BYTES))};

    /* What a browser finds must wait for the end of its request. */
    if (size > PIECE_BYTES || link->out.browses || link->out.parcels.head ||
        pn_link_credit(link->engine) <= 0) {
        char *at = add_parcel(link, &tag, size)->bytes;
        for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
            at = parts[i].size > 0 ? mempcpy(at, parts[i].data, parts[i].size) : at;
        return;
    }
    begin_delivery(link, &tag);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        give(link, parts[i]);
    end_delivery(link);
    hf_amqp_flush(link->connection);
    if (is_held_up(link->engine))
        add_parcel(link, &tag, 0)->begun = true;
    else
        hand_over(link, receipt);
}

static void answer_drain(hf_amqp_link *link)
{
    pn_link_drained(link->engine);
    hf_amqp_flush(link->connection);
}

static void withdraw_request(hf_amqp_link *link)
{
    if (link->out.request.count > 0)
        hf_consumer_cancel(link->out.core);
    link->out.request.count = 0;
}

/* Its other links' requests could otherwise each bring another load. */
static void withdraw_requests(hf_amqp_connection *connection)
{
    while (connection->requesting.head) {
        hf_amqp_link *link = HF_OWNER(connection->requesting.head->data, hf_amqp_link, out.supply);
        if (!link->out.request.fruitful)
            withdraw_request(link);
        hf_task_park(&link->out.supply, &connection->crowded);
    }
}

static void on_finished(void *context, size_t delivered, const hf_err *failure)
{
    hf_amqp_link *link = context;
    hf_amqp_connection *connection = link->connection;
    link->out.request.count = 0;
    if (failure)
        link->out.ending = g_memdup2(failure, sizeof *failure);
    else if (delivered == 0 && link->out.request.drains)
        answer_drain(link);
    hf_amqp_supply(link);
    if (is_backed_up(connection))
        withdraw_requests(connection);
}

static void on_supply(hf_task *task)
{
    hf_amqp_supply(HF_OWNER(task, hf_amqp_link, out.supply));
}

void hf_amqp_deliver_to(hf_amqp_link *link, hf_consumer_conf *conf)
{
    link->out.supply.run = on_supply;
    conf->deliver = deliver;
    conf->finished = on_finished;
    conf->context = link;
}

static void request(hf_amqp_link *link, size_t credit, bool drains)
{
    hf_amqp_outbound *out = &link->out;
    hf_amqp_error error;
    error.condition = NULL;
    if (!out->core && !hf_amqp_consumer_resume(link, &error.err)) {
        hf_amqp_link_fail(link, &error);
        return;
    }
    if (out->request.count > credit || out->request.drains != drains)
        withdraw_request(link);
    if (out->request.count == 0) {
        out->request.count = is_over_budget(link->connection) ? 1 : credit;
        out->request.drains = drains;
        out->request.fruitful = false;
        hf_consumer_request(out->core, out->request.count, drains ? 0 : HF_WAIT_FOR_EVER);
    }
    hf_task_park(&out->supply, &link->connection->requesting);
}

void hf_amqp_supply(hf_amqp_link *link)
{
    hf_amqp_connection *connection = link->connection;
    hf_amqp_outbound *out = &link->out;
    hf_task_cancel(&out->supply);
    if (out->request.count > 0 && out->request.fruitful)
        return; /* It is about to finish. */
    if (!send_parcels(link)) {
        hf_task_park(&out->supply, &connection->crowded);
        return;
    }
    int credit = pn_link_credit(link->engine);
    bool drains = pn_link_get_drain(link->engine);
    if (out->ending) {
        hf_amqp_link_fail(link, &(hf_amqp_error){.err = *out->ending});
    } else if (credit <= 0) {
        withdraw_request(link);
    } else if (is_backed_up(connection) || holds_too_many(connection)) {
        withdraw_request(link);
        hf_task_park(&out->supply, &connection->crowded);
        if (drains && holds_too_many(connection))
            answer_drain(link);
    } else {
        request(link, (size_t)credit, drains);
    }
}

void hf_amqp_stop_supply(hf_amqp_link *link)
{
    hf_amqp_outbound *out = &link->out;
    hf_task_cancel(&out->supply);
    if (out->core)
        hf_consumer_close(g_steal_pointer(&out->core));
    out->request.count = 0;
    g_clear_pointer(&out->ending, g_free);
    while (out->parcels.head)
        put_back_parcel(link, g_queue_pop_head(&out->parcels));
}

void hf_amqp_deliveries_written(hf_amqp_connection *connection)
{
    GArray *handovers = connection->handovers;
    guint count = 0;
    for (; count < handovers->len && !connection->stream.hung_up; count++) {
        const hf_amqp_handover *handover = &g_array_index(handovers, hf_amqp_handover, count);
        if (handover->end > connection->output.written)
            break;
        hf_session_settle(handover->session, handover->receipt, &(hf_verdict){.outcome = HF_ACK});
    }
    if (count > 0)
        g_array_remove_range(handovers, 0, count);

    is_over_budget(connection); /* Brings its share up to date. */
    /* In the next turn, or one quick reader could keep the loop to itself. */
    while (connection->crowded.head && !is_output_full(connection))
        hf_task_yield(connection->server->runtime, connection->crowded.head->data);
}
