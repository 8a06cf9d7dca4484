/* The layout of a message: on the wire, in storage, and to the coordinator. */
#include "api/amqp/message_parts.h"

enum { DECLARE = 0x31, DISCHARGE = 0x32 };

/* By descriptor. A type of 0 stands for any. */
static const struct {
    const char *symbol;
    hf_term_type type;
} described[] = {
    [DECLARE] = {"amqp:declare:list", HF_TERM_LIST},
    [DISCHARGE] = {"amqp:discharge:list", HF_TERM_LIST},
    [HF_SECTION_HEADER] = {"amqp:header:list", HF_TERM_LIST},
    [HF_SECTION_DELIVERY_ANNOTATIONS] = {"amqp:delivery-annotations:map", HF_TERM_MAP},
    [HF_SECTION_ANNOTATIONS] = {"amqp:message-annotations:map", HF_TERM_MAP},
    [HF_SECTION_PROPERTIES] = {"amqp:properties:list", HF_TERM_LIST},
    [HF_SECTION_APPLICATION] = {"amqp:application-properties:map", HF_TERM_MAP},
    [HF_SECTION_DATA] = {"amqp:data:binary", HF_TERM_BINARY},
    [HF_SECTION_SEQUENCE] = {"amqp:amqp-sequence:list", HF_TERM_LIST},
    [HF_SECTION_VALUE] = {"amqp:amqp-value:*", 0},
    [HF_SECTION_FOOTER] = {"amqp:footer:map", HF_TERM_MAP},
};

static size_t code_of(hf_term descriptor)
{
    if (descriptor.type == HF_TERM_ULONG && descriptor.bits < G_N_ELEMENTS(described))
        return descriptor.bits;
    for (size_t code = 0; descriptor.type == HF_TERM_SYMBOL && code < G_N_ELEMENTS(described);
         code++) {
        if (hf_bytes_equal(descriptor.content, hf_text(described[code].symbol)))
            return code;
    }
    return 0;
}

hf_section hf_section_get(hf_reader *in)
{
    hf_bytes start = in->rest;
    hf_section section = {0};
    if (hf_bytes_equal(hf_get_raw(in, 1), HF_LITERAL("\0"))) {
        section.kind = (hf_section_kind)code_of(hf_term_get(in));
        section.value = hf_term_get(in);
        section.encoded = (hf_bytes){start.data, start.size - in->rest.size};
    }
    return section;
}

static bool is_body(hf_section_kind kind)
{
    return kind >= HF_SECTION_DATA && kind <= HF_SECTION_VALUE;
}

static bool may_follow(hf_section_kind kind, hf_section_kind last)
{
    return is_body(kind) && is_body(last) ? kind == last && kind != HF_SECTION_VALUE : kind > last;
}

static bool check_section(const hf_section *section, hf_section_kind last, hf_err *err)
{
    const char *name = described[section->kind].symbol;
    hf_term_type type = described[section->kind].type;
    if (!may_follow(section->kind, last))
        return hf_fail(err, HF_E_INVALID, "the section %s cannot follow %s", name,
                       described[last].symbol);
    /* Some clients write an empty section as a null. */
    if (type && section->value.type != type && section->value.type != HF_TERM_NULL)
        return hf_fail(err, HF_E_INVALID, "the section %s holds a value of another type", name);
    return hf_term_check(section->value) ||
           hf_fail(err, HF_E_INVALID, "the section %s is malformed, or nests more than %d deep",
                   name, HF_MAX_TERM_DEPTH);
}

static void keep(hf_sections *sections, const hf_section *section)
{
    if (section->kind == HF_SECTION_HEADER)
        sections->header = *section;
    else if (section->kind == HF_SECTION_ANNOTATIONS)
        sections->annotations = *section;
    else if (section->kind == HF_SECTION_PROPERTIES)
        sections->properties = *section;
    else if (section->kind == HF_SECTION_APPLICATION)
        sections->application = *section;
    else if (section->kind == HF_SECTION_FOOTER)
        sections->footer = *section;
    else if (is_body(section->kind) && sections->body_count++ == 0)
        sections->body = *section;
    else if (is_body(section->kind))
        sections->body.encoded.size += section->encoded.size;
}

bool hf_sections_split(hf_bytes delivery, hf_sections *sections, hf_err *err)
{
    *sections = (hf_sections){0};
    hf_section_kind last = {0};
    for (hf_reader in = {.rest = delivery}; in.rest.size > 0;) {
        size_t offset = delivery.size - in.rest.size;
        hf_section section = hf_section_get(&in);
        if (in.failed || section.kind < HF_SECTION_HEADER)
            return hf_fail(err, HF_E_INVALID, "the message has no whole AMQP section at byte %zu",
                           offset);
        if (!check_section(&section, last, err))
            return false;
        keep(sections, &section);
        last = section.kind;
    }
    return true;
}

bool hf_amqp_next_entry(hf_reader *entries, hf_term *key, hf_term *value)
{
    if (entries->rest.size == 0)
        return false;
    *key = hf_term_get(entries);
    *value = hf_term_get(entries);
    return !entries->failed;
}

void hf_amqp_wire_put(GString *out, const hf_amqp_wire *wire)
{
    hf_put_bytes(out, wire->annotations);
    hf_put_bytes(out, wire->properties);
    hf_put_bytes(out, wire->application);
    hf_put_bytes(out, wire->framing);
    hf_put_bytes(out, wire->footer);
}

bool hf_amqp_wire_of(const hf_message *message, hf_amqp_wire *wire)
{
    hf_reader in = {.rest = message->wire};
    wire->annotations = hf_get_bytes(&in);
    wire->properties = hf_get_bytes(&in);
    wire->application = hf_get_bytes(&in);
    wire->framing = hf_get_bytes(&in);
    wire->footer = hf_get_bytes(&in);
    return message->wire_format == HF_WIRE_AMQP && !in.failed;
}

bool hf_amqp_decode_control(hf_bytes delivery, hf_amqp_control *control, hf_err *err)
{
    hf_sections sections;
    if (!hf_sections_split(delivery, &sections, err))
        return false;
    hf_section request = hf_section_get(&(hf_reader){.rest = sections.body.value.encoded});
    int code = (int)request.kind;
    if ((code != DECLARE && code != DISCHARGE) || request.value.type != HF_TERM_LIST)
        return hf_fail(err, HF_E_INVALID, "the coordinator takes only a declare or a discharge");

    hf_term fields[2];
    hf_term_fields(request.value, fields, G_N_ELEMENTS(fields));
    if (code == DECLARE) {
        *control = (hf_amqp_control){.global = fields[0].type != HF_TERM_NULL};
        return true;
    }
    *control =
        (hf_amqp_control){.discharge = true, .id = fields[0].content, .fail = fields[1].bits};
    return (fields[0].type == HF_TERM_BINARY &&
            (fields[1].type == HF_TERM_BOOLEAN || fields[1].type == HF_TERM_NULL)) ||
           hf_fail(err, HF_E_INVALID, "a discharge takes a binary txn-id and a boolean");
}
