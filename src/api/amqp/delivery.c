/* delivery.c: messages on their way to a consumer, in bounded memory.
 *
 * A link asks the core for as many as it has credit for, while its connection has room. A message
 * that fits in a frame goes straight into the output. Any other waits as a parcel, and goes a frame
 * at a time, as the output and the peer's window allow. */
#include "api/amqp/relay.h"
#include "api/amqp/say.h"

enum {
    UNSETTLED_BYTES = 320, /* What the broker keeps for a delivery, here and in the core. */

    /* With this much, a connection asks for no more. */
    FULL_OUTPUT_BYTES = 1024 * 1024,
    FULL_PARCEL_BYTES = 8 * 1024 * 1024,
    /* What it may leave unsettled even when the server's budget is spent: a usual prefetch. */
    SURE_UNSETTLED = 1000,
};

typedef struct {
    hf_receipt receipt;
    int64_t expires_ms;
    size_t size, given;
    char bytes[];
} parcel;

static void supply(hf_amqp_link *link);

/* Room. */

static void update_charge(hf_amqp_connection *connection)
{
    hf_amqp_server *server = connection->server;
    size_t bytes = hf_amqp_output_unwritten(&connection->output) + connection->parcel_bytes +
                   connection->unsettled_count * UNSETTLED_BYTES;
    server->outgoing_bytes += bytes - connection->charged_bytes;
    connection->charged_bytes = bytes;
}

static bool is_over_budget(hf_amqp_connection *connection)
{
    const hf_amqp_server *server = connection->server;
    update_charge(connection);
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
    return connection->unsettled_count >= SURE_UNSETTLED && is_over_budget(connection);
}

/* Into the output. */

static void begin_delivery(hf_amqp_link *link, hf_receipt receipt, int64_t expires_ms)
{
    hf_amqp_unsettled *unsettled = &link->session->out.unsettled;
    int64_t id = unsettled->next_id++;
    link->out.last_id = (uint32_t)id;
    link->delivery_count++;
    link->credit--;
    if (link->out.presettles)
        hf_amqp_ask_relay(link->connection);
    else
        link->out.leaving = hf_amqp_unsettled_add(
            unsettled, (hf_amqp_delivery){id, link, .receipt = receipt, .expires_ms = expires_ms});
}

static void end_delivery(hf_amqp_link *link, hf_receipt receipt)
{
    hf_amqp_connection *connection = link->connection;
    link->out.leaving = NULL;
    if (!link->out.presettles || link->out.browses)
        return;
    hf_amqp_handover handover = {link->session->core, link->handle, receipt,
                                 hf_amqp_output_end(&connection->output)};
    g_array_append_val(connection->handovers, handover);
}

/* Parcels. */

static size_t size_of(const hf_amqp_encoded *message)
{
    return message->head.size + message->body.size + message->tail.size;
}

static void add_parcel(hf_amqp_link *link, const hf_amqp_encoded *message, hf_receipt receipt,
                       int64_t expires_ms)
{
    const hf_bytes parts[] = {message->head, message->body, message->tail};
    parcel *added = g_malloc(sizeof *added + size_of(message));
    *added = (parcel){receipt, expires_ms, .size = size_of(message)};
    char *at = added->bytes;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        at = parts[i].size > 0 ? mempcpy(at, parts[i].data, parts[i].size) : at;
    g_queue_push_tail(&link->out.parcels, added);
    link->connection->parcel_bytes += added->size;
}

static void free_parcel(hf_amqp_link *link, parcel *gone)
{
    link->connection->parcel_bytes -= gone->size;
    g_free(gone);
}

static void put_back_parcel(hf_amqp_link *link, parcel *unsent)
{
    if (link->connection->core && !link->out.browses)
        hf_session_settle(link->session->core, unsent->receipt,
                          &(hf_verdict){.outcome = unsent->given > 0 ? HF_RELEASE : HF_RECALL});
    free_parcel(link, unsent);
}

/* Returns whether all of it is in the output. */
static bool send_parcel(hf_amqp_link *link, parcel *next)
{
    while (link->session->out.window > 0 && !is_output_full(link->connection)) {
        if (next->given == 0)
            begin_delivery(link, next->receipt, next->expires_ms);
        next->given +=
            hf_amqp_say_piece(link, hf_after((hf_bytes){next->bytes, next->size}, next->given));
        if (next->given == next->size)
            return true;
    }
    return false;
}

/* Returns whether none is left. A peer may take back the credit that they were fetched for. */
static bool send_parcels(hf_amqp_link *link)
{
    GQueue *parcels = &link->out.parcels;
    for (parcel *next; (next = g_queue_peek_head(parcels));) {
        if (next->given == 0 && link->credit == 0) {
            if (link->out.browses)
                return false;
            put_back_parcel(link, g_queue_pop_head(parcels));
        } else if (send_parcel(link, next)) {
            end_delivery(link, next->receipt);
            free_parcel(link, g_queue_pop_head(parcels));
        } else {
            return false;
        }
    }
    return true;
}

/* From the core. */

/* One publication can wake all of a connection's links in the same turn. */
static bool has_room(void *context)
{
    hf_amqp_link *link = context;
    link->out.request.crowded_out = is_backed_up(link->connection);
    return !link->out.request.crowded_out;
}

static void deliver(void *context, const hf_queued *queued, hf_receipt receipt)
{
    hf_amqp_link *link = context;
    hf_amqp_server *server = link->connection->server;
    link->out.request.fruitful = true;
    if (!hf_amqp_user_holds(link->connection))
        return;
    int64_t now_ms = queued->expires_ms ? hf_now_ms(server->runtime) : 0;
    hf_amqp_encoded encoded = hf_amqp_encode(server->codec, queued, now_ms);
    /* What a browser finds must wait for the end of its request. */
    if (!hf_amqp_fits_frame(link->connection, size_of(&encoded)) || link->out.browses ||
        link->out.parcels.head || link->credit == 0 || link->session->out.window == 0) {
        add_parcel(link, &encoded, receipt, queued->expires_ms);
        return;
    }
    begin_delivery(link, receipt, queued->expires_ms);
    hf_amqp_say_whole(link, &encoded);
    end_delivery(link, receipt);
}

static void answer_drain(hf_amqp_link *link)
{
    if (!link->out.drains || link->credit == 0)
        return;
    link->delivery_count += (uint32_t)link->credit;
    link->credit = 0;
    hf_amqp_say_flow(link->session, link);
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
    else if (delivered == 0 && link->out.request.drains && !link->out.request.crowded_out)
        answer_drain(link);
    supply(link);
    if (is_backed_up(connection))
        withdraw_requests(connection);
}

static void on_supply(hf_task *task)
{
    supply(HF_OWNER(task, hf_amqp_link, out.supply));
}

void hf_amqp_deliver_to(hf_amqp_link *link, hf_consumer_conf *conf)
{
    link->out.supply.run = on_supply;
    conf->max_bytes = link->out.max_bytes;
    conf->has_room = has_room;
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
        out->request.fruitful = out->request.crowded_out = false;
        hf_consumer_request(out->core, out->request.count, drains ? 0 : HF_WAIT_FOR_EVER);
    }
    hf_task_park(&out->supply, &link->connection->requesting);
}

/* Sends and asks for what the link's credit and the connection's room allow. */
static void supply(hf_amqp_link *link)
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
    if (out->ending) {
        hf_amqp_link_fail(link, &(hf_amqp_error){.err = *out->ending});
    } else if (link->credit == 0) {
        withdraw_request(link);
    } else if (is_backed_up(connection) || holds_too_many(connection)) {
        withdraw_request(link);
        hf_task_park(&out->supply, &connection->crowded);
        if (holds_too_many(connection))
            answer_drain(link);
    } else {
        request(link, (size_t)link->credit, out->drains);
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
    if (out->leaving)
        hf_amqp_unsettled_remove(&link->session->out.unsettled, g_steal_pointer(&out->leaving));
    while (out->parcels.head)
        put_back_parcel(link, g_queue_pop_head(&out->parcels));
}

void hf_amqp_release_handovers(hf_amqp_link *link)
{
    GArray *handovers = link->connection->handovers;
    if (!link->out.presettles)
        return;
    guint kept = 0;
    for (guint i = 0; i < handovers->len; i++) {
        hf_amqp_handover each = g_array_index(handovers, hf_amqp_handover, i);
        if (each.session == link->session->core && each.handle == link->handle)
            hf_session_settle(each.session, each.receipt, &(hf_verdict){.outcome = HF_RELEASE});
        else
            g_array_index(handovers, hf_amqp_handover, kept++) = each;
    }
    g_array_set_size(handovers, kept);
}

void hf_amqp_deliveries_written(hf_amqp_connection *connection)
{
    GArray *handovers = connection->handovers;
    guint count = 0;
    uint64_t written = connection->stream.hung_up ? 0 : connection->output.written;
    if (connection->relay.node)
        written = connection->relay.passed;
    for (; count < handovers->len; count++) {
        const hf_amqp_handover *handover = &g_array_index(handovers, hf_amqp_handover, count);
        if (handover->end > written)
            break;
        hf_session_settle(handover->session, handover->receipt, &(hf_verdict){.outcome = HF_ACK});
    }
    if (count > 0)
        g_array_remove_range(handovers, 0, count);

    update_charge(connection);
    /* In the next turn, or one quick reader could keep the loop to itself. */
    while (connection->crowded.head && !is_output_full(connection))
        hf_task_yield(connection->server->runtime, connection->crowded.head->data);
}
