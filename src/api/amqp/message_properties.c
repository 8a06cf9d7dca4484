/* Application properties. JMS code cannot read annotations, so error context goes here too. */
#include "api/amqp/message_parts.h"

#include "core/ids.h"
#include "core/items.h"

static bool is_context(hf_bytes name)
{
    return hf_bytes_equal(name, HF_LITERAL(HF_RETRIES_PROPERTY)) ||
           hf_bytes_equal(name, HF_LITERAL(HF_FIELD_ATTEMPTS)) ||
           hf_bytes_equal(name, HF_LITERAL(HF_FIELD_ERROR)) ||
           hf_bytes_equal(name, HF_LITERAL(HF_FIELD_ORIGIN));
}

static hf_value string(hf_bytes text)
{
    return (hf_value){.type = HF_STRING, .string = text};
}

static bool is_name(hf_term key)
{
    return (key.type == HF_TERM_STRING || key.type == HF_TERM_SYMBOL) && key.content.size > 0 &&
           key.content.size <= HF_MAX_HEADER_BYTES &&
           !memchr(key.content.data, '\0', key.content.size);
}

/* False if no type of a JMS property can show term. The value may borrow from space. */
static bool property_of(hf_term term, char space[HF_UUID_TEXT_LENGTH], hf_value *value)
{
    if (term.type == HF_TERM_UUID) {
        hf_amqp_spell_uuid(term.content, space);
        *value = string((hf_bytes){space, HF_UUID_TEXT_LENGTH});
        return true;
    }
    if (term.type == HF_TERM_CHAR && g_unichar_validate((gunichar)term.bits)) {
        *value = string((hf_bytes){space, (size_t)g_unichar_to_utf8((gunichar)term.bits, space)});
        return true;
    }
    return hf_item_of(term, value) && value->type <= HF_STRING;
}

bool hf_amqp_read_properties(hf_term map, GString *properties)
{
    bool has_context = false;
    hf_reader entries = {.rest = map.content};
    for (hf_term key, term; hf_amqp_next_entry(&entries, &key, &term);) {
        char space[HF_UUID_TEXT_LENGTH];
        hf_value value;
        if (is_context(key.content))
            has_context = true;
        else if (is_name(key) && property_of(term, space, &value))
            hf_properties_add(properties, key.content, value);
    }
    return has_context;
}

static hf_items_writer begin(GString *out)
{
    hf_term_put_descriptor(out, HF_SECTION_APPLICATION);
    return hf_items_begin(out, HF_BODY_MAP);
}

static void add_count(hf_items_writer *map, hf_bytes name, size_t count)
{
    if (count > 0)
        hf_items_add(map, name, (hf_value){HF_INT, .integer = (int64_t)MIN(count, INT32_MAX)});
}

static void add_context(hf_items_writer *map, const hf_queued *queued)
{
    add_count(map, HF_LITERAL(HF_RETRIES_PROPERTY), queued->retries);
    add_count(map, HF_LITERAL(HF_FIELD_ATTEMPTS), queued->attempt_count);
    hf_bytes error = {0};
    hf_bytes attempts = queued->attempts;
    for (hf_attempt attempt; hf_attempts_next(&attempts, &attempt);)
        error = attempt.error;
    if (error.size > 0)
        hf_items_add(map, HF_LITERAL(HF_FIELD_ERROR), string(error));
    if (queued->origin)
        hf_items_add(map, HF_LITERAL(HF_FIELD_ORIGIN), string(hf_text(queued->origin)));
}

void hf_amqp_copy_properties(GString *out, hf_term map, const hf_queued *queued)
{
    hf_items_writer copy = begin(out);
    hf_reader entries = {.rest = map.content};
    for (hf_term key, value; hf_amqp_next_entry(&entries, &key, &value);) {
        if (!is_context(key.content)) {
            hf_append(out, key.encoded);
            hf_append(out, value.encoded);
            copy.count++;
        }
    }
    if (queued)
        add_context(&copy, queued);
    hf_items_end(&copy);
}

void hf_amqp_put_properties(GString *out, const hf_queued *queued)
{
    hf_bytes properties = queued->message.properties;
    if (properties.size == 0 && !hf_amqp_has_failed(queued))
        return;
    hf_items_writer map = begin(out);
    hf_bytes name;
    for (hf_value value; hf_properties_next(&properties, &name, &value);) {
        if (!is_context(name))
            hf_items_add(&map, name, value);
    }
    add_context(&map, queued);
    hf_items_end(&map);
}
