#include "core/match.h"

#include "core/ids.h"
#include "core/state.h"

#include <math.h>
#include <xxhash.h>

/* Half of a fingerprint is of the correlation id and half of its binary form, so that a search by
 * either is narrowed. */
enum { HALF_BITS = HF_FINGERPRINT_BITS / 2, TEXT_HALF = (1 << HALF_BITS) - 1 };
enum { BINARY_HALF = TEXT_HALF << HALF_BITS };

enum { BYTES_PER_TERM = 16 };

#define CORRELATION_ID "JMSCorrelationID"
#define KEY "JMSXGroupID"

static uint32_t half(hf_bytes text, uint32_t mask)
{
    return (uint32_t)XXH3_64bits(text.data, text.size) & mask;
}

uint32_t hf_fingerprint(hf_bytes correlation_id)
{
    if (correlation_id.size == 0)
        return 0;
    hf_binary_id binary = hf_binary_correlation_id(correlation_id);
    return half(correlation_id, TEXT_HALF) |
           half((hf_bytes){binary.text, HF_BINARY_ID_LENGTH}, BINARY_HALF);
}

hf_prefilter hf_prefilter_of(const hf_selector *selector)
{
    hf_prefilter prefilter = {0};
    size_t count = 0;
    const hf_requirement *required = selector ? hf_selector_requirements(selector, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        hf_bytes name = required[i].name;
        hf_value value = required[i].value;
        if (hf_is_integer(value) && hf_bytes_equal(name, HF_LITERAL(HF_FIELD_ID))) {
            prefilter.has_id = true;
            prefilter.id = (uint64_t)value.integer;
        } else if (value.type != HF_STRING) {
            continue;
        } else if (hf_bytes_equal(name, HF_LITERAL(CORRELATION_ID))) {
            prefilter.fingerprint = hf_fingerprint(value.string);
            prefilter.fingerprint_mask = TEXT_HALF | BINARY_HALF;
        } else if (hf_bytes_equal(name, HF_LITERAL(HF_FIELD_BINARY_CORRELATION_ID))) {
            prefilter.fingerprint = half(value.string, BINARY_HALF);
            prefilter.fingerprint_mask = BINARY_HALF;
        } else if (hf_bytes_equal(name, HF_LITERAL(KEY))) {
            prefilter.key = value.string;
        } else if (hf_bytes_equal(name, HF_LITERAL(HF_FIELD_ENTRY_KEY))) {
            prefilter.entry_key = value.string;
        }
    }
    if (selector && strstr(hf_selector_text(selector), HF_FIELD_ERROR))
        prefilter.details = HF_WITH_ATTEMPTS;
    return prefilter;
}

bool hf_prefilter_admits_keys(const hf_prefilter *prefilter, const hf_tenant *tenant,
                              const hf_entry *entry)
{
    if (!entry->annex)
        return false;
    hf_message_record message = hf_entry_record(tenant, entry).message;
    return (!prefilter->key.data || hf_bytes_equal(prefilter->key, message.key)) &&
           (!prefilter->entry_key.data || hf_bytes_equal(prefilter->entry_key, message.entry_key));
}

/* Holds the spellings that a look-up makes, since a value only borrows. */
typedef struct {
    const hf_queued *queued;
    hf_binary_id *message_id, *correlation_id;
} subject;

static hf_value text(hf_bytes bytes)
{
    return (hf_value){.type = bytes.size > 0 ? HF_STRING : HF_NULL, .string = bytes};
}

static hf_value number(hf_type type, int64_t integer)
{
    return (hf_value){.type = type, .integer = integer};
}

static bool look_up_header(const subject *of, hf_bytes name, hf_value *value)
{
#define NAMED(literal) hf_bytes_equal(name, HF_LITERAL(literal))
    const hf_queued *queued = of->queued;
    const hf_message *message = &queued->message;
    if (NAMED(CORRELATION_ID))
        *value = text(message->correlation_id);
    else if (NAMED("JMSMessageID"))
        *value = text(hf_message_id(queued, of->message_id));
    else if (NAMED("JMSType"))
        *value = text(message->type);
    else if (NAMED(KEY))
        *value = text(message->key);
    else if (NAMED("JMSDeliveryMode"))
        *value = text(hf_text(message->non_persistent ? "NON_PERSISTENT" : "PERSISTENT"));
    else if (NAMED("JMSPriority"))
        *value = number(HF_INT, message->priority);
    else if (NAMED("JMSTimestamp"))
        *value = number(HF_LONG, message->timestamp_ms);
    else if (NAMED("JMSExpiration"))
        *value = number(HF_LONG, queued->expires_ms);
    else if (NAMED("JMSRedelivered"))
        *value = (hf_value){.type = HF_BOOLEAN, .boolean = queued->redelivered};
    else if (NAMED("JMSXDeliveryCount"))
        *value = number(HF_LONG, hf_delivery_count(queued));
    else if (NAMED(HF_RETRIES_PROPERTY))
        *value = number(HF_LONG, queued->retries);
    else if (NAMED(HF_FIELD_ID))
        *value = number(HF_LONG, (int64_t)queued->id);
    else if (NAMED(HF_FIELD_POSITION))
        *value = number(HF_LONG, (int64_t)queued->position);
    else if (NAMED(HF_FIELD_ATTEMPTS))
        *value = number(HF_LONG, (int64_t)queued->attempt_count);
    else if (NAMED(HF_FIELD_ERROR))
        *value = text(hf_attempts_latest(queued->attempts).error);
    else if (NAMED(HF_FIELD_ORIGIN))
        *value = text(hf_text(queued->origin));
    else if (NAMED(HF_FIELD_ENTRY_KEY))
        *value = text(queued->entry_key);
    else if (NAMED(HF_FIELD_BINARY_CORRELATION_ID)) {
        *of->correlation_id = hf_binary_correlation_id(message->correlation_id);
        *value = text(hf_text(message->correlation_id.size > 0 ? of->correlation_id->text : NULL));
    } else
        return false;
    return true;
#undef NAMED
}

static hf_value look_up(const void *context, hf_bytes name)
{
    const subject *of = context;
    hf_value value;
    if (look_up_header(of, name, &value))
        return value;
    hf_bytes properties = of->queued->message.properties;
    for (hf_bytes found; hf_properties_next(&properties, &found, &value);) {
        if (hf_bytes_equal(found, name))
            return value;
    }
    return (hf_value){.type = HF_NULL};
}

bool hf_matches(const hf_selector *selector, const hf_queued *queued, int64_t *budget)
{
    if (!selector)
        return true;
    size_t terms = strlen(hf_selector_text(selector)) / BYTES_PER_TERM + 1;
    *budget -=
        (int64_t)(terms * (HF_COST_TEST + queued->message.properties.size / HF_BYTES_PER_COST));
    hf_binary_id spellings[2];
    return hf_selector_matches(selector, look_up, &(subject){queued, &spellings[0], &spellings[1]});
}

/* Numbers that compare equal under any promotion are equal as floats, as long as a double holds
 * them exactly. Larger ones share a hash. */
static uint64_t mix(uint64_t hash, hf_value value)
{
    if (value.type == HF_STRING)
        return XXH3_64bits_withSeed(value.string.data, value.string.size, hash);
    float rounded = value.type == HF_BOOLEAN && value.boolean ? 1 : 0;
    if (hf_is_integer(value) || hf_is_real(value))
        rounded = hf_is_real(value) ? (float)value.real : (float)value.integer;
    rounded = rounded != 0 && fabsf(rounded) < 0x1p52F ? rounded : 0;
    return XXH3_64bits_withSeed(&rounded, sizeof rounded, hash);
}

static guint hash_requirements(const hf_selector *selector, const hf_queued *queued)
{
    hf_binary_id spellings[2];
    subject of = {queued, &spellings[0], &spellings[1]};
    size_t count = 0;
    const hf_requirement *required = selector ? hf_selector_requirements(selector, &count) : NULL;
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = mix(hash, queued ? look_up(&of, required[i].name) : required[i].value);
    return (guint)hash;
}

guint hf_required_hash(const hf_selector *selector)
{
    return hash_requirements(selector, NULL);
}

guint hf_offered_hash(const hf_selector *selector, const hf_queued *queued)
{
    return hash_requirements(selector, queued);
}
