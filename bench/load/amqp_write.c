/* amqp_write.c: the frames that the client sends. */
#include "amqp.h"

enum { WIDE_WINDOW = 1 << 30, MOST_FRAMING_BYTES = 256 /* In a frame, besides the address. */ };
enum { DISTRIBUTION_MODE_FIELD = 6 };

#define NULL_FIELD HF_LITERAL("\x40")
#define EMPTY_LIST HF_LITERAL("\x45")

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

void amqp_greet(client *self)
{
    GString *out = self->output;
    self->state = g_new0(link_state, 1);
    if (!*self->plan->password) {
        amqp_open(self);
        return;
    }
    g_autoptr(GString) login = g_string_new(NULL);
    g_string_printf(login, "%c%s%c%s", '\0', self->plan->user, '\0', self->plan->password);
    hf_append(out, HF_LITERAL("AMQP\3\1\0\0"));
    frame init = open_frame(out, SASL_INIT);
    hf_term_put_bytes(out, HF_TERM_SYMBOL, HF_LITERAL("PLAIN"));
    hf_term_put_bytes(out, HF_TERM_BINARY, hf_bytes_of(login));
    close_frame(out, init, 2);
}

static void put_terminus(GString *out, uint8_t code, const char *address, bool copies)
{
    size_t fields = open_described(out, code);
    if (address)
        hf_term_put_bytes(out, HF_TERM_STRING, hf_text(address));
    if (copies) {
        for (int skipped = 1; skipped < DISTRIBUTION_MODE_FIELD; skipped++)
            hf_append(out, NULL_FIELD);
        hf_term_put_bytes(out, HF_TERM_SYMBOL, HF_LITERAL("copy"));
    }
    hf_term_close(out, fields, copies ? DISTRIBUTION_MODE_FIELD + 1 : address != NULL);
}

static void attach_link(client *self, uint32_t handle, const char *address)
{
    GString *out = self->output;
    frame attach = open_frame(out, ATTACH);
    hf_term_put_bytes(out, HF_TERM_STRING, hf_text(handle == MAIN_LINK ? "main" : "coordinator"));
    put_uint(out, handle);
    put_boolean(out, self->consumes);
    hf_term_put_scalar(out, HF_TERM_UBYTE, 0); /* The sender sends unsettled, */
    hf_term_put_scalar(out, HF_TERM_UBYTE, 0); /* and the receiver settles first. */
    put_terminus(out, SOURCE, self->consumes ? address : NULL, self->plan->browses);
    put_terminus(out, handle == MAIN_LINK ? TARGET : COORDINATOR, self->consumes ? NULL : address,
                 false);
    hf_append(out, NULL_FIELD); /* unsettled */
    hf_append(out, NULL_FIELD); /* incomplete-unsettled */
    put_uint(out, 0);           /* initial-delivery-count */
    close_frame(out, attach, 10);
}

static bool relays(const client *self)
{
    return strchr(self->plan->address, '{');
}

void amqp_open(client *self)
{
    GString *out = self->output;
    hf_append(out, HF_LITERAL("AMQP\0\1\0\0"));
    frame open = open_frame(out, OPEN);
    g_autofree char *container = g_uuid_string_random();
    hf_term_put_bytes(out, HF_TERM_STRING, hf_text(container));
    close_frame(out, open, 1);

    frame begin = open_frame(out, BEGIN);
    hf_append(out, NULL_FIELD); /* remote-channel */
    put_uint(out, 0);           /* next-outgoing-id */
    put_uint(out, WIDE_WINDOW); /* incoming */
    put_uint(out, WIDE_WINDOW); /* outgoing */
    close_frame(out, begin, 4);

    attach_link(self, MAIN_LINK, relays(self) ? NULL : self->plan->address);
    if (self->plan->transacted && !self->consumes)
        attach_link(self, COORDINATOR_LINK, NULL);
}

void amqp_give_credit(client *self)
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

static void put_transaction_id(GString *out, const link_state *link)
{
    hf_term_put_bytes(out, HF_TERM_BINARY, (hf_bytes){link->transaction, link->transaction_bytes});
}

/* Leaves the frame open for its payload. */
static frame put_transfer(client *self, uint32_t handle, bool more)
{
    link_state *link = self->state;
    GString *out = self->output;
    frame transfer = open_frame(out, TRANSFER);
    put_uint(out, handle);
    put_uint(out, link->next_delivery);
    hf_term_put_bytes(out, HF_TERM_BINARY,
                      (hf_bytes){(char *)&link->next_delivery, sizeof link->next_delivery});
    put_uint(out, 0);        /* message-format */
    put_boolean(out, false); /* settled */
    put_boolean(out, more);
    bool transacted = self->plan->transacted && handle == MAIN_LINK;
    if (transacted) {
        hf_append(out, NULL_FIELD); /* rcv-settle-mode */
        size_t state = open_described(out, TRANSACTIONAL);
        put_transaction_id(out, link);
        hf_term_close(out, state, 1);
    }
    hf_term_close(out, transfer.fields, transacted ? 8 : 6);
    link->next_frame++;
    link->next_delivery += !more;
    return transfer;
}

static void tell_coordinator(client *self, uint8_t code)
{
    GString *out = self->output;
    frame transfer = put_transfer(self, COORDINATOR_LINK, false);
    hf_term_put_descriptor(out, VALUE);
    size_t fields = open_described(out, code);
    if (code == DISCHARGE)
        put_transaction_id(out, self->state);
    hf_term_close(out, fields, code == DISCHARGE);
    put_frame_size(out, transfer);
}

void amqp_declare(client *self)
{
    tell_coordinator(self, DECLARE);
}

/* The next transaction is declared at once, which saves a round trip. */
void amqp_commit(client *self)
{
    link_state *link = self->state;
    tell_coordinator(self, DISCHARGE);
    link->transaction_bytes = 0;
    amqp_declare(self);
}

/* All of a message but its body's bytes. */
static void put_sections(client *self, size_t body_bytes)
{
    GString *out = self->output;
    size_t header = open_described(out, HEADER);
    put_boolean(out, true); /* durable */
    hf_term_close(out, header, 1);
    if (relays(self)) {
        g_autoptr(GString) to = g_string_new(NULL);
        expand(self, self->plan->address, to);
        size_t properties = open_described(out, PROPERTIES);
        hf_append(out, NULL_FIELD); /* message-id */
        hf_append(out, NULL_FIELD); /* user-id */
        hf_term_put_bytes(out, HF_TERM_STRING, hf_bytes_of(to));
        hf_term_close(out, properties, 3);
    }
    hf_term_put_descriptor(out, DATA);
    hf_term_put_size(out, HF_TERM_BINARY, body_bytes);
}

/* A long message, once begun, is sent whole: only its first frame waits for the window. */
bool amqp_send(client *self, hf_bytes body)
{
    const link_state *link = self->state;
    if ((int32_t)(link->credit_end - self->sent) <= 0 ||
        (int32_t)(link->window_end - link->next_frame) <= 0 ||
        (self->plan->transacted && link->transaction_bytes == 0))
        return false;
    size_t room = link->max_frame_bytes - MOST_FRAMING_BYTES - strlen(self->plan->address);
    for (size_t at = 0; at < body.size; at += room) {
        frame transfer = put_transfer(self, MAIN_LINK, at + room < body.size);
        if (at == 0)
            put_sections(self, body.size);
        hf_append(self->output, (hf_bytes){body.data + at, MIN(room, body.size - at)});
        put_frame_size(self->output, transfer);
    }
    return true;
}

void amqp_acknowledge(client *self)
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
    amqp_give_credit(self);
    self->tally->consumed += link->unsettled;
    link->unsettled = 0;
}

void amqp_leave(client *self)
{
    close_frame(self->output, open_frame(self->output, CLOSE), 0);
}
