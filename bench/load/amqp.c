/* amqp.c: the frames that the server sends. */
#include "amqp.h"

enum { MOST_FIELDS = 10 };

typedef struct {
    uint64_t code;
    /* A number's value, or a described value's code. */
    uint32_t fields[MOST_FIELDS];
    bool present[MOST_FIELDS];
    hf_bytes state; /* The fields of the last described value. */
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
        if (field.type == HF_TERM_DESCRIBED) {
            hf_reader described = {.rest = field.content};
            field = hf_term_get(&described);
            read.state = hf_term_get(&described).content;
        }
        read.fields[i] = (uint32_t)field.bits;
    }
    return read;
}

static void on_flow(client *self, const performative *said)
{
    link_state *link = self->state;
    link->window_end = said->fields[0] + said->fields[1];
    if (!said->present[6] || self->consumes)
        return;
    if (said->fields[4] == MAIN_LINK)
        link->credit_end = said->fields[5] + said->fields[6];
    else if (link->next_delivery == 0)
        amqp_declare(self);
}

static void on_transfer(link_state *link, const performative *said)
{
    link->next_transfer++;
    if (said->present[1])
        link->arriving = said->fields[1];
    if (said->fields[5]) /* more */
        return;
    link->last_delivery = link->arriving;
    link->delivery_count++;
    link->unsettled++;
}

static bool on_disposition(client *self, const performative *said)
{
    link_state *link = self->state;
    uint32_t state = said->fields[4];
    if (state == DECLARED) {
        hf_bytes id = hf_term_get(&(hf_reader){.rest = said->state}).content;
        link->transaction_bytes = MIN(id.size, sizeof link->transaction);
        memcpy(link->transaction, id.data, link->transaction_bytes);
    } else if (state == ACCEPTED && self->plan->transacted) {
        count_committed(self);
    } else if (state == ACCEPTED) {
        for (uint32_t id = said->fields[1]; id <= said->fields[said->present[2] ? 2 : 1]; id++)
            count_confirmed(self, id);
    }
    return state == ACCEPTED || state == DECLARED || state == TRANSACTIONAL;
}

/* Returns false for a refusal. */
static bool handle(client *self, const performative *said)
{
    link_state *link = self->state;
    const uint32_t *fields = said->fields;
    switch (said->code) {
    case SASL_MECHANISMS:
        return true;
    case SASL_OUTCOME:
        amqp_open(self);
        return fields[0] == 0;
    case OPEN:
        link->max_frame_bytes = said->present[2] ? fields[2] : UINT32_MAX;
        return true;
    case BEGIN:
        link->next_transfer = fields[1];
        link->window_end = fields[2];
        return true;
    case ATTACH:
        link->delivery_count = fields[9];
        if (self->consumes)
            amqp_give_credit(self);
        return self->ready = true;
    case FLOW:
        on_flow(self, said);
        return true;
    case TRANSFER:
        on_transfer(link, said);
        return true;
    case DISPOSITION:
        return on_disposition(self, said);
    case CLOSE:
        return self->left = self->tally->ending && !said->present[0];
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

const protocol amqp_protocol = {"amqp",      amqp_greet,       amqp_send, take,
                                amqp_commit, amqp_acknowledge, amqp_leave};
