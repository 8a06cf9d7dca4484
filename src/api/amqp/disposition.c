#include "api/amqp/disposition.h"

#include "api/amqp/link.h"
#include "base/term.h"
#include "base/text.h"

enum {
    STATE_FIELD = 4,
    BARE_STATE_BYTES = 4, /* A descriptor and an empty list, as in `accepted`. */
    READ_FIELDS = 2,      /* Of any state. */
    MAX_TRANSACTION_ID_BYTES = 32,
};

/* Returns false unless term is a described list with a code of the standard's. */
static bool open_composite(hf_term term, uint8_t *code, hf_reader *fields)
{
    hf_reader in = {.rest = term.content};
    hf_term descriptor = hf_term_get(&in);
    hf_term list = hf_term_get(&in);
    *code = (uint8_t)descriptor.bits;
    *fields = (hf_reader){.rest = list.content};
    return term.type == HF_TERM_DESCRIBED && descriptor.type == HF_TERM_ULONG &&
           descriptor.bits <= UINT8_MAX && list.type == HF_TERM_LIST;
}

static void read_error(hf_term error, GString *rejection)
{
    uint8_t code = 0;
    hf_reader fields;
    if (!open_composite(error, &code, &fields))
        return;
    hf_term condition = hf_term_get(&fields);
    hf_term description = hf_term_get(&fields);
    if (condition.type != HF_TERM_SYMBOL)
        return;
    hf_append(rejection, condition.content);
    if (description.type == HF_TERM_STRING)
        hf_append(g_string_append(rejection, ": "), description.content);
    g_autofree char *text = g_utf8_make_valid(rejection->str, (gssize)rejection->len);
    hf_append(g_string_truncate(rejection, 0), hf_shorten(hf_text(text), HF_MAX_ERROR_BYTES));
}

static bool is_small(hf_term term)
{
    return term.type < HF_TERM_BINARY ||
           (term.type == HF_TERM_BINARY && term.content.size <= MAX_TRANSACTION_ID_BYTES);
}

/* A transactional state holds an outcome, which holds no further state. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void put_state(GString *out, hf_term state, bool is_outermost, GString *rejection)
{
    uint8_t code = 0;
    hf_reader fields;
    if (!open_composite(state, &code, &fields)) {
        hf_term_put_scalar(out, HF_TERM_NULL, 0);
        return;
    }
    hf_term_put_descriptor(out, code);
    size_t list = hf_term_open(out, HF_TERM_LIST);
    size_t count = 0;
    for (; count < READ_FIELDS && fields.rest.size > 0; count++) {
        hf_term field = hf_term_get(&fields);
        if (code == PN_REJECTED && count == 0)
            read_error(field, rejection);
        if (is_small(field))
            hf_append(out, field.encoded);
        else if (is_outermost && code == HF_AMQP_TRANSACTIONAL && count == 1)
            put_state(out, field, false, rejection);
        else
            hf_term_put_scalar(out, HF_TERM_NULL, 0);
    }
    hf_term_close(out, list, count);
}

hf_bytes hf_amqp_trim_disposition(hf_bytes frame, GString *space, GString *rejection)
{
    size_t body_offset = hf_amqp_body_offset(frame);
    hf_reader body = {.rest = hf_after(frame, body_offset)};
    uint8_t code = 0;
    hf_reader fields;
    open_composite(hf_term_get(&body), &code, &fields);
    const char *first = fields.rest.data;
    for (int i = 0; i < STATE_FIELD; i++)
        hf_term_get(&fields);
    hf_term state = hf_term_get(&fields);
    g_string_truncate(rejection, 0);
    if (fields.failed || state.encoded.size <= BARE_STATE_BYTES)
        return frame;

    hf_append(g_string_truncate(space, 0), (hf_bytes){frame.data, body_offset});
    hf_term_put_descriptor(space, code);
    size_t list = hf_term_open(space, HF_TERM_LIST);
    hf_append(space, (hf_bytes){first, (size_t)(state.encoded.data - first)});
    put_state(space, state, true, rejection);
    hf_term_close(space, list, STATE_FIELD + 1);
    uint32_t size = GUINT32_TO_BE((uint32_t)space->len);
    memcpy(space->str, &size, sizeof size);
    return hf_bytes_of(space);
}
