#include "api/amqp/frame.h"

enum {
    MAX_VALUES = 1000, /* In a performative, at all depths. */
    VALUE_BYTES = 100, /* What one adds to its weight. */
};

/* A letter for each field that frame.h names: n for a number, f for a flag, s for a string, and a
 * dot for anything. A capital must be there. */
static const struct {
    const char *name, *fields;
} performatives[] = {
    [HF_AMQP_BEGIN] = {"begin", "nNN"},
    [HF_AMQP_ATTACH] = {"attach", "SNFnn....nn"},
    [HF_AMQP_FLOW] = {"flow", "nNnnnnn.ff"},
    [HF_AMQP_TRANSFER] = {"transfer", "Nn.nff...f"},
    [HF_AMQP_DISPOSITION] = {"disposition", "FNnf."},
    [HF_AMQP_DETACH] = {"detach", "Nf"},
};

uint32_t hf_amqp_frame_size(const char header[HF_AMQP_HEADER_BYTES])
{
    uint32_t size = 0;
    memcpy(&size, header, sizeof size);
    return GUINT32_FROM_BE(size);
}

/* Of a term that has been checked, which bounds the recursion. */
static uint64_t count_inside(hf_term term) /* NOLINT(misc-no-recursion) */
{
    if (term.type == HF_TERM_ARRAY) {
        /* Its elements may take no bytes. No performative has an array of compound ones. */
        uint8_t code = (uint8_t)term.content.data[0];
        bool compound = code == 0 || code > HF_TERM_SYMBOL;
        return compound ? MAX_VALUES : term.bits;
    }
    uint64_t count = 0;
    for (hf_reader in = {.rest = term.content}; term.type >= HF_TERM_LIST && in.rest.size > 0;)
        count += 1 + count_inside(hf_term_get(&in));
    return count;
}

static bool malformed(hf_amqp_error *error)
{
    return hf_amqp_refuse(error, HF_AMQP_DECODE_ERROR,
                          "a frame does not begin with a well-formed performative");
}

static bool fits(hf_term_type type, char letter)
{
    switch (type) {
    case HF_TERM_NULL:
        return letter < 'A' || letter > 'Z';
    case HF_TERM_UBYTE:
    case HF_TERM_USHORT:
    case HF_TERM_UINT:
    case HF_TERM_ULONG:
        return letter == '.' || letter == 'n' || letter == 'N';
    case HF_TERM_BOOLEAN:
        return letter == '.' || letter == 'f' || letter == 'F';
    default:
        return letter == '.' || (letter == 'S' && type == HF_TERM_STRING);
    }
}

/* Makes nulls of the fields past the count that were given. */
static bool check_types(hf_amqp_frame *frame, size_t count, hf_amqp_error *error)
{
    uint64_t code = frame->performative;
    const char *letters = code < G_N_ELEMENTS(performatives) ? performatives[code].fields : NULL;
    for (size_t i = 0; letters && letters[i]; i++) {
        if (i >= count)
            frame->fields[i] = (hf_term){.type = HF_TERM_NULL};
        if (!fits(frame->fields[i].type, letters[i]))
            return hf_amqp_refuse(
                error, HF_AMQP_DECODE_ERROR,
                "field %zu of the performative `%s` is missing or of a wrong type", i + 1,
                performatives[code].name);
    }
    return true;
}

static bool read_fields(hf_term list, hf_amqp_frame *frame, hf_amqp_error *error)
{
    hf_reader in = {.rest = list.content};
    uint64_t values = list.bits;
    for (uint64_t i = 0; i < list.bits && !in.failed; i++) {
        hf_term unread;
        hf_term *field = i < G_N_ELEMENTS(frame->fields) ? &frame->fields[i] : &unread;
        *field = hf_term_get(&in);
        if (field->type >= HF_TERM_LIST) {
            if (!hf_term_check(*field))
                return malformed(error);
            values += count_inside(*field);
        }
    }
    if (!hf_reader_finished(&in))
        return malformed(error);
    frame->weight = list.encoded.size + values * VALUE_BYTES;
    return values <= MAX_VALUES ||
           hf_amqp_refuse(error, HF_AMQP_LIMIT_EXCEEDED,
                          "a performative can hold %d values, and arrays only of plain ones",
                          MAX_VALUES);
}

bool hf_amqp_frame_read(hf_bytes bytes, hf_amqp_frame *frame, hf_amqp_error *error)
{
    const uint8_t *header = (const uint8_t *)bytes.data;
    size_t body_offset = (size_t)header[4] * 4;
    if (body_offset < HF_AMQP_HEADER_BYTES || body_offset > bytes.size)
        return hf_amqp_refuse(error, HF_AMQP_FRAMING_ERROR,
                              "a frame of %zu bytes cannot have its body at offset %zu", bytes.size,
                              body_offset);
    frame->heartbeat = body_offset == bytes.size;
    frame->type = header[5];
    frame->channel = (uint16_t)(header[6] << 8 | header[7]);
    if (frame->heartbeat)
        return true;

    bool described = header[body_offset] == 0;
    hf_reader in = {.rest = hf_after(bytes, body_offset + 1)};
    hf_term descriptor = hf_term_get(&in);
    hf_term fields = hf_term_get(&in);
    frame->performative = descriptor.bits;
    frame->payload = in.rest;
    if (!described || descriptor.type != HF_TERM_ULONG || fields.type != HF_TERM_LIST)
        return malformed(error);
    return read_fields(fields, frame, error) && check_types(frame, fields.bits, error);
}
