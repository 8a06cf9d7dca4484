/* input.c: cutting the input into frames, and giving each to the engine or to its session. The
 * engine takes frames in any order and in any shape, so both are checked here. */
#include "api/amqp/relay.h"
#include "api/amqp/session.h"

enum { MAX_STRANGER_BYTES = 16 * 1024 };

enum { AMQP_FRAME, SASL_FRAME };

#define SASL_HEADER HF_LITERAL("AMQP\3\1\0\0")
#define AMQP_HEADER HF_LITERAL("AMQP\0\1\0\0")

static void push(hf_amqp_connection *connection, hf_bytes bytes)
{
    if (connection->relay.prelude)
        hf_append(connection->relay.prelude, bytes);
    while (bytes.size > 0) {
        ssize_t taken = pn_transport_push(connection->engine.transport, bytes.data, bytes.size);
        if (taken <= 0)
            break; /* The engine has given up, and an event says so. */
        bytes = hf_after(bytes, (size_t)taken);
    }
}

/* A peer that wants another protocol, or no login, is told the one header that would do. */
static void take_header(hf_amqp_connection *connection, hf_bytes header)
{
    bool is_first = connection->phase == HF_AMQP_GREETING;
    hf_bytes expected = is_first ? SASL_HEADER : AMQP_HEADER;
    if (hf_bytes_equal(header, expected)) {
        push(connection, header);
        connection->phase = is_first ? HF_AMQP_LOGGING_IN : HF_AMQP_OPENING;
        hf_amqp_flush(connection);
        return;
    }
    if (is_first)
        hf_append(connection->output.bytes, expected);
    hf_amqp_close(connection, HF_VANISHED);
}

static bool check_due(hf_amqp_phase phase, const hf_amqp_frame *frame, hf_amqp_error *error)
{
    uint64_t code = frame->performative;
    bool due = code > HF_AMQP_OPEN_FRAME && code <= HF_AMQP_CLOSE;
    if (phase == HF_AMQP_LOGGING_IN)
        due = code == HF_AMQP_SASL_INIT; /* Only one: the engine leaks what it kept of the last. */
    else if (phase == HF_AMQP_CHALLENGED)
        due = code == HF_AMQP_SASL_RESPONSE;
    else if (phase == HF_AMQP_OPENING)
        due = code == HF_AMQP_OPEN_FRAME;
    return (due && frame->type == (phase < HF_AMQP_LOGGED_IN ? SASL_FRAME : AMQP_FRAME)) ||
           hf_amqp_refuse(error, HF_AMQP_ILLEGAL_STATE,
                          "the performative 0x%" G_GINT64_MODIFIER
                          "x, in a frame of type %d, has no place here",
                          code, frame->type);
}

static void tell_engine(hf_amqp_connection *connection, hf_bytes frame)
{
    pn_collector_t *events = connection->engine.collector;
    push(connection, frame);
    for (pn_event_t *event;
         connection->phase < HF_AMQP_CLOSING && (event = pn_collector_next(events));) {
        if (pn_event_type(event) == PN_CONNECTION_REMOTE_OPEN)
            hf_amqp_route(connection);
        else if (pn_event_type(event) == PN_CONNECTION_REMOTE_CLOSE)
            hf_amqp_close(connection, HF_CLOSED);
        else if (pn_event_type(event) == PN_TRANSPORT_ERROR) /* It has told the peer why. */
            hf_amqp_close(connection, HF_VANISHED);
    }
}

static bool handle(hf_amqp_connection *connection, hf_bytes bytes, hf_amqp_error *error)
{
    hf_amqp_frame frame;
    if (!hf_amqp_frame_read(bytes, &frame, error))
        return false;
    if (frame.heartbeat) {
        hf_amqp_take_note(connection, bytes);
        return true;
    }
    if (!check_due(connection->phase, &frame, error))
        return false;
    uint64_t code = frame.performative;
    if (code < HF_AMQP_BEGIN || code > HF_AMQP_END) {
        tell_engine(connection, bytes);
        return true;
    }
    bool sets_up = code < HF_AMQP_FLOW || code > HF_AMQP_DISPOSITION;
    return (!sets_up || hf_amqp_spend(connection, HF_AMQP_COST_SETUP, &error->err)) &&
           hf_amqp_session_take(connection, &frame, error);
}

/* Only a fault of the peer's comes with a condition of its own. */
static bool take_frame(hf_amqp_connection *connection, hf_bytes bytes)
{
    hf_amqp_error error;
    error.condition = NULL;
    if (handle(connection, bytes, &error))
        return true;
    if (error.err.code == HF_E_AGAIN)
        hf_amqp_retry_later(connection, &connection->retry);
    else
        hf_amqp_fail(connection, error.condition ? HF_VANISHED : HF_DISMISSED,
                     hf_amqp_condition(&error), "%s", error.err.message);
    return false;
}

static bool check_size(hf_amqp_connection *connection, size_t size)
{
    size_t max = connection->phase == HF_AMQP_OPEN
                     ? HF_AMQP_MAX_FRAME_BYTES
                     : MAX_STRANGER_BYTES - connection->stranger_bytes;
    if (size >= HF_AMQP_HEADER_BYTES && size <= max)
        return true;
    hf_amqp_fail(connection, HF_VANISHED, HF_AMQP_FRAMING_ERROR,
                 "a frame has %zu bytes, and must have from %d to %zu", size, HF_AMQP_HEADER_BYTES,
                 max);
    return false;
}

/* A connection that has just broken holds no deliveries, so an outcome would be confirmed and have
 * no effect. */
static bool takes_input(const hf_amqp_connection *connection)
{
    return connection->phase < HF_AMQP_CLOSING && !hf_amqp_is_busy(connection) &&
           !hf_task_is_scheduled(&connection->broken);
}

hf_bytes hf_amqp_feed(hf_amqp_connection *connection, hf_bytes input)
{
    connection->fed_ms = hf_now_ms(connection->server->runtime);
    while (input.size >= HF_AMQP_HEADER_BYTES && takes_input(connection)) {
        if (connection->phase == HF_AMQP_GREETING || connection->phase == HF_AMQP_LOGGED_IN) {
            take_header(connection, (hf_bytes){input.data, HF_AMQP_HEADER_BYTES});
            input = hf_after(input, HF_AMQP_HEADER_BYTES);
            continue;
        }
        size_t size = hf_amqp_frame_size(input.data);
        if (!check_size(connection, size) || size > input.size)
            break;
        if (connection->phase != HF_AMQP_OPEN)
            connection->stranger_bytes += size;
        if (!take_frame(connection, (hf_bytes){input.data, size}))
            break;
        input = hf_after(input, size);
    }
    return connection->phase < HF_AMQP_CLOSING ? input : (hf_bytes){0};
}
