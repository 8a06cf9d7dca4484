#include "api/amqp/frame.h"

#include "base/term.h"

enum {
    MAX_VALUES = 1000, /* In a performative, at all depths. */
    VALUE_BYTES = 100, /* What the engine takes for one. */
    ATTACH_HANDLE_FIELD = 1,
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

static bool read_fields(hf_term list, hf_amqp_frame *frame, hf_amqp_error *error)
{
    hf_reader in = {.rest = list.content};
    uint64_t values = list.bits;
    for (uint64_t i = 0; i < list.bits && !in.failed; i++) {
        hf_term field = hf_term_get(&in);
        if (field.type >= HF_TERM_LIST) {
            if (!hf_term_check(field))
                return malformed(error);
            values += count_inside(field);
        } else if (i == ATTACH_HANDLE_FIELD && field.type == HF_TERM_UINT) {
            frame->handle = (uint32_t)field.bits;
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
    size_t body_offset = hf_amqp_body_offset(bytes);
    if (body_offset < HF_AMQP_HEADER_BYTES || body_offset > bytes.size)
        return hf_amqp_refuse(error, HF_AMQP_FRAMING_ERROR,
                              "a frame of %zu bytes cannot have its body at offset %zu", bytes.size,
                              body_offset);
    *frame = (hf_amqp_frame){.heartbeat = body_offset == bytes.size,
                             .type = header[5],
                             .channel = (uint16_t)(header[6] << 8 | header[7])};
    if (frame->heartbeat)
        return true;

    bool described = header[body_offset] == 0;
    hf_reader in = {.rest = hf_after(bytes, body_offset + 1)};
    hf_term descriptor = hf_term_get(&in);
    hf_term fields = hf_term_get(&in);
    frame->performative = descriptor.bits;
    if (!described || descriptor.type != HF_TERM_ULONG || fields.type != HF_TERM_LIST)
        return malformed(error);
    return read_fields(fields, frame, error);
}
