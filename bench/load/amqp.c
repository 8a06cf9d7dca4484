/* amqp.c: AMQP 1.0 with SASL PLAIN, one session and one link to /queues/QUEUE. Sends are unsettled.
 * A consumer accepts all that one read has brought, and AMQP does not confirm that. */
#include "base/term.h"
#include "load.h"

enum { OPEN = 0x10, BEGIN, ATTACH, FLOW, TRANSFER, DISPOSITION };
enum { ACCEPTED = 0x24, SOURCE = 0x28, TARGET = 0x29, HEADER = 0x70, DATA = 0x75 };
enum { SASL_MECHANISMS = 0x40, SASL_INIT = 0x41, SASL_OUTCOME = 0x44 };
enum { HEAD_BYTES = 8, MOST_FIELDS = 10, WIDE_WINDOW = 1 << 30 };

#define NULL_FIELD HF_LITERAL("\x40")
#define EMPTY_LIST HF_LITERAL("\x45")

typedef struct {
    /* A producer's: the numbers of the first sends that credit and the window do not cover. */
    uint32_t credit_end, window_end;
    /* A consumer's: the server's counts. */
    uint32_t next_transfer, delivery_count, last_delivery, unsettled;
} link_state;

/* Writing. */

typedef struct {
    size_t start, fields;
} frame;

static void put_uint(GString *out, uint32_t value)
{
    hf_term_put_scalar(out, HF_TERM_UINT, value);
}

static void put_boolean(GString *out, bool value)
{
    hf_term_put_scalar(out, HF_TERM_BOOLEAN, value);
}

static size_t open_described(GString *out, uint8_t code)
{
    hf_term_put_descriptor(out, code);
    return hf_term_open(out, HF_TERM_LIST);
}

static frame open_frame(GString *out, uint8_t code)
{
    const char head[HEAD_BYTES] = {[4] = HEAD_BYTES / 4, [5] = (char)(code == SASL_INIT)};
    size_t start = out->len;
    hf_append(out, (hf_bytes){head, sizeof head});
    return (frame){start, open_described(out, code)};
}

static void put_frame_size(GString *out, frame opened)
{
    uint32_t size = GUINT32_TO_BE((uint32_t)(out->len - opened.start));
    memcpy(out->str + opened.start, &size, sizeof size);
}

static void close_frame(GString *out, frame opened, size_t field_count)
{
    hf_term_close(out, opened.fields, field_count);
    put_frame_size(out, opened);
}

static void greet(client *self)
{
    GString *out = self->output;
    g_autoptr(GString) login = g_string_new(NULL);
    g_string_printf(login, "%c%s%c%s", '\0', self->plan->user, '\0', self->plan->password);
    self->state = g_new0(link_state, 1);
    hf_append(out, HF_LITERAL("AMQP\3\1\0\0"));
    frame init = open_frame(out, SASL_INIT);
    hf_term_put_bytes(out, HF_TERM_SYMBOL, HF_LITERAL("PLAIN"));
    hf_term_put_bytes(out, HF_TERM_BINARY, hf_bytes_of(login));
    close_frame(out, init, 2);
}

static void put_terminus(GString *out, uint8_t code, const char *address)
{
    size_t fields = open_described(out, code);
    if (address)
        hf_term_put_bytes(out, HF_TERM_STRING, hf_text(address));
    hf_term_close(out, fields, address != NULL);
}

static void open_link(client *self)
{
    GString *out = self->output;
    hf_append(out, HF_LITERAL("AMQP\0\1\0\0"));
    frame open = open_frame(out, OPEN);
    hf_term_put_bytes(out, HF_TERM_STRING, HF_LITERAL("load"));
    close_frame(out, open, 1);

    frame begin = open_frame(out, BEGIN);
    hf_append(out, NULL_FIELD); /* remote-channel */
    put_uint(out, 0);           /* next-outgoing-id */
    put_uint(out, WIDE_WINDOW); /* incoming */
    put_uint(out, WIDE_WINDOW); /* outgoing */
    close_frame(out, begin, 4);

    g_autofree char *address = g_strconcat("/queues/", self->plan->queue, NULL);
    frame attach = open_frame(out, ATTACH);
    hf_term_put_bytes(out, HF_TERM_STRING, HF_LITERAL("link"));
    put_uint(out, 0); /* handle */
    put_boolean(out, self->consumes);
    hf_term_put_scalar(out, HF_TERM_UBYTE, 0); /* The sender sends unsettled, */
    hf_term_put_scalar(out, HF_TERM_UBYTE, 0); /* and the receiver settles first. */
    put_terminus(out, SOURCE, self->consumes ? address : NULL);
    put_terminus(out, TARGET, self->consumes ? NULL : address);
    hf_append(out, NULL_FIELD); /* unsettled */
    hf_append(out, NULL_FIELD); /* incomplete-unsettled */
    put_uint(out, 0);           /* initial-delivery-count */
    close_frame(out, attach, 10);
}

static void give_credit(client *self)
{
    const link_state *link = self->state;
    const uint32_t fields[] = {
        link->next_transfer,           WIDE_WINDOW, 0, WIDE_WINDOW, 0, link->delivery_count,
        (uint32_t)self->plan->prefetch};
    frame flow = open_frame(self->output, FLOW);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        put_uint(self->output, fields[i]);
    close_frame(self->output, flow, G_N_ELEMENTS(fields));
}

static bool send_message(client *self, hf_bytes body)
{
    const link_state *link = self->state;
    GString *out = self->output;
    if ((int32_t)(link->credit_end - self->sent) <= 0 ||
        (int32_t)(link->window_end - self->sent) <= 0)
        return false;
    frame transfer = open_frame(out, TRANSFER);
    put_uint(out, 0);          /* handle */
    put_uint(out, self->sent); /* delivery-id */
    hf_term_put_bytes(out, HF_TERM_BINARY, (hf_bytes){(char *)&self->sent, sizeof self->sent});
    put_uint(out, 0);        /* message-format */
    put_boolean(out, false); /* settled */
    hf_term_close(out, transfer.fields, 5);

    size_t header = open_described(out, HEADER);
    put_boolean(out, true); /* durable */
    hf_term_close(out, header, 1);
    hf_term_put_descriptor(out, DATA);
    hf_term_put_bytes(out, HF_TERM_BINARY, body);
    put_frame_size(out, transfer);
    return true;
}

static void acknowledge(client *self)
{
    link_state *link = self->state;
    GString *out = self->output;
    if (link->unsettled == 0)
        return;
    frame disposition = open_frame(out, DISPOSITION);
    put_boolean(out, true); /* From the receiver. */
    put_uint(out, link->last_delivery - link->unsettled + 1);
    put_uint(out, link->last_delivery);
    put_boolean(out, true); /* settled */
    hf_term_put_descriptor(out, ACCEPTED);
    hf_append(out, EMPTY_LIST);
    close_frame(out, disposition, 5);
    give_credit(self);
    self->tally->consumed += link->unsettled;
    link->unsettled = 0;
}

/* Reading. */

typedef struct {
    uint64_t code;
    /* A number's value, or a described value's code. */
    uint32_t fields[MOST_FIELDS];
    bool present[MOST_FIELDS];
} performative;

static performative read_performative(hf_bytes body)
{
    hf_reader in = {.rest = hf_after(body, 1)};
    performative read = {.code = hf_term_get(&in).bits};
    hf_term list = hf_term_get(&in);
    in = (hf_reader){.rest = list.content};
    for (size_t i = 0; i < MIN(list.bits, MOST_FIELDS); i++) {
        hf_term field = hf_term_get(&in);
        read.present[i] = field.type != HF_TERM_NULL;
        if (field.type == HF_TERM_DESCRIBED)
            field = hf_term_get(&(hf_reader){.rest = field.content});
        read.fields[i] = (uint32_t)field.bits;
    }
    return read;
}

/* Returns false for a refusal. */
static bool handle(client *self, const performative *said)
{
    link_state *link = self->state;
    const uint32_t *fields = said->fields;
    switch (said->code) {
    case SASL_MECHANISMS:
    case OPEN:
        return true;
    case SASL_OUTCOME:
        open_link(self);
        return fields[0] == 0;
    case BEGIN:
        link->next_transfer = fields[1];
        link->window_end = fields[2];
        return true;
    case ATTACH:
        link->delivery_count = fields[9];
        if (self->consumes)
            give_credit(self);
        return self->ready = true;
    case FLOW:
        link->window_end = fields[0] + fields[1];
        if (said->present[6])
            link->credit_end = fields[5] + fields[6];
        return true;
    case TRANSFER:
        link->last_delivery = fields[1];
        link->next_transfer++;
        link->delivery_count++;
        link->unsettled++;
        return true;
    case DISPOSITION:
        for (uint32_t id = fields[1]; id <= fields[said->present[2] ? 2 : 1]; id++)
            count_confirmed(self, id);
        return fields[4] == ACCEPTED;
    default:
        return false;
    }
}

static size_t take(client *self, hf_bytes input)
{
    if (input.size < HEAD_BYTES)
        return 0;
    if (hf_has_prefix(input, HF_LITERAL("AMQP")))
        return HEAD_BYTES;
    uint32_t size = 0;
    memcpy(&size, input.data, sizeof size);
    size = GUINT32_FROM_BE(size);
    if (size > input.size)
        return 0;
    hf_bytes whole = {input.data, size};
    size_t body_offset = (size_t)(uint8_t)input.data[4] * 4;
    if (body_offset < size) { /* Otherwise it is a heartbeat. */
        performative said = read_performative(hf_after(whole, body_offset));
        if (!handle(self, &said))
            fail_refused(whole);
    }
    return size;
}

const protocol amqp_protocol = {"amqp", greet, send_message, take, acknowledge};
