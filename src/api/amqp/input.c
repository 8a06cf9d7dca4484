/* input.c: cutting the input into frames. The engine reads a malformed performative as if its
 * fields were absent, and takes frames in any order, so both are checked here. */
#include "api/amqp/connection.h"
#include "api/amqp/errors.h"
#include "base/term.h"

enum {
    HEADER_BYTES = 8, /* Of the protocol, and of a frame. */
    MAX_STRANGER_BYTES = 16 * 1024,
};

enum { AMQP_FRAME, SASL_FRAME };
enum { OPEN = 0x10, TRANSFER = 0x14, CLOSE = 0x18, SASL_INIT = 0x41, SASL_RESPONSE = 0x43 };

#define SASL_HEADER HF_LITERAL("AMQP\3\1\0\0")
#define AMQP_HEADER HF_LITERAL("AMQP\0\1\0\0")

static void push(hf_amqp_connection *connection, hf_bytes bytes)
{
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
    hf_bytes expected = connection->phase == HF_AMQP_GREETING ? SASL_HEADER : AMQP_HEADER;
    if (hf_bytes_equal(header, expected)) {
        push(connection, header);
        connection->phase++;
        hf_amqp_flush(connection);
        return;
    }
    if (connection->phase == HF_AMQP_GREETING)
        hf_append(connection->output.bytes, expected);
    hf_amqp_close(connection, HF_VANISHED);
}

static bool read_code(hf_bytes body, uint64_t *code)
{
    hf_term performative = hf_term_get(&(hf_reader){.rest = body});
    hf_reader parts = {.rest = performative.content};
    hf_term descriptor = hf_term_get(&parts);
    hf_term fields = hf_term_get(&parts);
    *code = descriptor.bits;
    return performative.type == HF_TERM_DESCRIBED && descriptor.type == HF_TERM_ULONG &&
           fields.type == HF_TERM_LIST && hf_term_check(fields);
}

static bool is_due(hf_amqp_phase phase, int type, uint64_t code)
{
    if (phase == HF_AMQP_LOGGING_IN)
        return type == SASL_FRAME && (code == SASL_INIT || code == SASL_RESPONSE);
    return type == AMQP_FRAME &&
           (phase == HF_AMQP_OPENING ? code == OPEN : code > OPEN && code <= CLOSE);
}

static void take_frame(hf_amqp_connection *connection, hf_bytes frame)
{
    size_t body_offset = (size_t)(uint8_t)frame.data[4] * 4;
    int type = (uint8_t)frame.data[5];
    uint64_t code = 0;
    if (body_offset < HEADER_BYTES || body_offset > frame.size) {
        hf_amqp_fail(connection, HF_VANISHED, HF_AMQP_FRAMING_ERROR,
                     "a frame of %zu bytes cannot have its body at offset %zu", frame.size,
                     body_offset);
    } else if (body_offset == frame.size) {
        return; /* A heartbeat. */
    } else if (!read_code(hf_after(frame, body_offset), &code)) {
        hf_amqp_fail(connection, HF_VANISHED, HF_AMQP_DECODE_ERROR,
                     "a frame does not begin with a well-formed performative");
    } else if (!is_due(connection->phase, type, code)) {
        hf_amqp_fail(connection, HF_VANISHED, HF_AMQP_ILLEGAL_STATE,
                     "the performative 0x%" G_GINT64_MODIFIER
                     "x, in a frame of type %d, has no place here",
                     code, type);
    } else {
        connection->in_transfer = code == TRANSFER;
        push(connection, frame);
        hf_amqp_dispatch(connection);
    }
}

static bool check_size(hf_amqp_connection *connection, size_t size)
{
    size_t max = connection->phase == HF_AMQP_OPEN
                     ? HF_AMQP_MAX_FRAME_BYTES
                     : MAX_STRANGER_BYTES - connection->stranger_bytes;
    if (size >= HEADER_BYTES && size <= max)
        return true;
    hf_amqp_fail(connection, HF_VANISHED, HF_AMQP_FRAMING_ERROR,
                 "a frame has %zu bytes, and must have from %d to %zu", size, HEADER_BYTES, max);
    return false;
}

hf_bytes hf_amqp_feed(hf_amqp_connection *connection, hf_bytes input)
{
    while (input.size >= HEADER_BYTES && connection->phase < HF_AMQP_CLOSING &&
           connection->phase != HF_AMQP_HASHING && !hf_task_is_scheduled(&connection->retry)) {
        if (connection->phase == HF_AMQP_GREETING || connection->phase == HF_AMQP_LOGGED_IN) {
            take_header(connection, (hf_bytes){input.data, HEADER_BYTES});
            input = hf_after(input, HEADER_BYTES);
            continue;
        }
        uint32_t size = 0;
        memcpy(&size, input.data, sizeof size);
        size = GUINT32_FROM_BE(size);
        if (!check_size(connection, size) || size > input.size)
            break;
        if (connection->phase != HF_AMQP_OPEN)
            connection->stranger_bytes += size;
        take_frame(connection, (hf_bytes){input.data, size});
        input = hf_after(input, size);
    }
    return connection->phase < HF_AMQP_CLOSING ? input : (hf_bytes){0};
}
