#include "api/ibm/ids.h"

#include "api/ibm/properties.h"
#include "base/text.h"
#include "core/topic.h"

#include <inttypes.h>

enum {
    HEX_DIGITS = HF_BINARY_ID_LENGTH - HF_BINARY_ID_PREFIX,
    MAX_APPLICATION_ID_CHARACTERS = 256,
};

#define PREFIX "ID:"

static hf_bytes text_of(const hf_binary_id *id)
{
    return (hf_bytes){id->text, HF_BINARY_ID_LENGTH};
}

static bool is_zero(const hf_binary_id *id)
{
    return strspn(id->text + HF_BINARY_ID_PREFIX, "0") == HEX_DIGITS;
}

/* Whether version 3 can carry text, both ways, as a correlation id of the application's own. */
static bool is_application_id(hf_bytes text)
{
    return text.size > 0 && !hf_has_prefix(text, HF_LITERAL(PREFIX)) &&
           hf_trim(text).size == text.size && hf_ibm_is_header_text(text) &&
           g_utf8_strlen(text.data, (gssize)text.size) <= MAX_APPLICATION_ID_CHARACTERS;
}

static bool parse_binary_id(hf_ibm_version version, hf_bytes text, hf_binary_id *id)
{
    hf_bytes prefix = version >= HF_IBM_V3 ? HF_LITERAL(PREFIX) : HF_LITERAL("");
    if (text.size != prefix.size + HEX_DIGITS || !hf_has_prefix(text, prefix))
        return false;
    *id = (hf_binary_id){PREFIX};
    for (size_t i = 0; i < HEX_DIGITS; i++) {
        char digit = text.data[prefix.size + i];
        if (!g_ascii_isxdigit(digit))
            return false;
        id->text[HF_BINARY_ID_PREFIX + i] = (char)(digit | ('a' - 'A')); /* 0 to 9 have the bit. */
    }
    return true;
}

static bool fail_binary_id(hf_ibm_version version, hf_bytes text, const char *what, hf_err *err)
{
    return hf_fail(err, HF_E_INVALID, "on v%d, %s must be %s48 hex digits, not '%.*s'", version,
                   what, version >= HF_IBM_V3 ? PREFIX " and " : "", HF_SHOW(text));
}

hf_bytes hf_ibm_show_binary_id(hf_ibm_version version, const hf_binary_id *id)
{
    return hf_after(text_of(id), version >= HF_IBM_V3 ? 0 : HF_BINARY_ID_PREFIX);
}

bool hf_ibm_is_subscribed(const hf_call *call)
{
    hf_err missing;
    const hf_queue *queue = hf_call_queue(call, &missing);
    return queue && hf_queue_is_subscribed(queue);
}

/* Whether a filter for the sender's own id, which is left in id, would find this message. */
static bool own_id_selects(const hf_queued *queued, bool subscribed, hf_binary_id *id)
{
    hf_bytes own = queued->message.message_id;
    uint64_t other = 0;
    return parse_binary_id(HF_IBM_V3, own, id) && hf_bytes_equal(own, text_of(id)) &&
           !is_zero(id) && (subscribed || !hf_parse_made_message_id(queued->tenant, own, &other));
}

hf_bytes hf_ibm_show_message_id(hf_ibm_version version, const hf_queued *queued, bool subscribed,
                                hf_binary_id *space)
{
    if (!own_id_selects(queued, subscribed, space))
        *space = hf_made_message_id(queued->tenant, queued->id);
    return hf_ibm_show_binary_id(version, space);
}

hf_bytes hf_ibm_show_correlation_id(hf_ibm_version version, hf_bytes stored, hf_binary_id *space)
{
    if (stored.size == 0)
        return (hf_bytes){0};
    if (version >= HF_IBM_V3 && is_application_id(stored))
        return stored;
    *space = hf_binary_correlation_id(stored);
    return is_zero(space) ? (hf_bytes){0} : hf_ibm_show_binary_id(version, space);
}

bool hf_ibm_parse_correlation_id(hf_ibm_version version, hf_bytes text, const char *what,
                                 hf_binary_id *space, hf_bytes *stored, hf_err *err)
{
    if (parse_binary_id(version, text, space)) {
        *stored = is_zero(space) ? (hf_bytes){0} : text_of(space);
        return true;
    }
    if (version < HF_IBM_V3 || hf_has_prefix(text, HF_LITERAL(PREFIX)))
        return fail_binary_id(version, text, what, err);
    if (!is_application_id(text))
        return hf_fail(err, HF_E_INVALID,
                       "%s must be 1 to %d characters of UTF-8, with no control characters", what,
                       MAX_APPLICATION_ID_CHARACTERS);
    *stored = text;
    return true;
}

static bool require_message_id(const hf_call *call, hf_bytes text, GString *terms, hf_err *err)
{
    hf_ibm_version version = hf_ibm_call_version(call);
    hf_binary_id id;
    if (!parse_binary_id(version, text, &id))
        return fail_binary_id(version, text, "messageId", err);
    uint64_t made = 0;
    bool is_made =
        hf_parse_made_message_id(hf_tenant_name(hf_call_tenant(call)), text_of(&id), &made);
    if (is_made && hf_ibm_is_subscribed(call))
        g_string_printf(terms, "(" HF_FIELD_ID " = %" PRId64 " OR JMSMessageID = '%s')",
                        (int64_t)made, id.text);
    else if (is_made)
        hf_selector_require_id(terms, made);
    else if (!is_zero(&id))
        hf_selector_require_text(terms, "JMSMessageID", text_of(&id));
    return true;
}

static bool require_correlation_id(const hf_call *call, hf_bytes text, GString *terms, hf_err *err)
{
    hf_binary_id space;
    hf_bytes id;
    if (!hf_ibm_parse_correlation_id(hf_ibm_call_version(call), text, "correlationId", &space, &id,
                                     err))
        return false;
    if (id.data)
        hf_selector_require_text(
            terms, hf_is_binary_id(id) ? HF_FIELD_BINARY_CORRELATION_ID : "JMSCorrelationID", id);
    return true;
}

bool hf_ibm_select_ids(const hf_call *call, hf_selector **selector, hf_err *err)
{
    hf_bytes message_id, correlation_id;
    *selector = NULL;
    if (!hf_ibm_query(call, "messageId", &message_id, err) ||
        !hf_ibm_query(call, "correlationId", &correlation_id, err))
        return false;
    if (!message_id.data && !correlation_id.data)
        return true;

    g_autoptr(GString) terms = g_string_new(NULL);
    if (message_id.data && !require_message_id(call, message_id, terms, err))
        return false;
    if (correlation_id.data && !require_correlation_id(call, correlation_id, terms, err))
        return false;
    return terms->len == 0 || (*selector = hf_selector_parse(hf_bytes_of(terms), err)) != NULL;
}
