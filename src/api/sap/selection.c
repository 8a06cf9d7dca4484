#include "api/sap/selection.h"

#include "api/sap/fields.h"
#include "base/text.h"
#include "core/selector.h"

#include <inttypes.h>
#include <sodium.h>

enum { SENDER, RECEIVER, MESSAGE_TYPE, APPLICATION_ID, CORRELATION_ID, LOG_ID, AFTER, BEFORE };

const char *const hf_sap_filter_names[] = {
    [SENDER] = "sender",
    [RECEIVER] = "receiver",
    [MESSAGE_TYPE] = "messageType",
    [APPLICATION_ID] = "applicationId",
    [CORRELATION_ID] = "correlationId",
    [LOG_ID] = "mplId",
    [AFTER] = "createdAfter",
    [BEFORE] = "createdBefore",
};

static const char *const properties[] = {
    [SENDER] = HF_SAP_SENDER,
    [RECEIVER] = HF_SAP_RECEIVER,
    [MESSAGE_TYPE] = HF_SAP_MESSAGE_TYPE,
    [APPLICATION_ID] = HF_SAP_APPLICATION_ID,
};

hf_bytes hf_sap_format_id(const hf_queued *queued, char out[HF_SAP_ID_SIZE])
{
    hf_binary_id made = hf_made_message_id(queued->tenant, queued->id);
    char *digits = g_stpcpy(out, HF_SAP_ID_PREFIX);
    sodium_bin2hex(digits, 2 * HF_BINARY_ID_LENGTH + 1, (const unsigned char *)made.text,
                   HF_BINARY_ID_LENGTH);
    return (hf_bytes){out, HF_SAP_ID_SIZE - 1};
}

bool hf_sap_require_id(GString *terms, const hf_call *call, hf_bytes text, uint64_t *id,
                       hf_err *err)
{
    char decoded[HF_MAX_HEADER_BYTES];
    hf_bytes raw = text;
    if (hf_has_prefix(text, HF_LITERAL(HF_SAP_ID_PREFIX))) {
        hf_bytes digits = hf_after(text, strlen(HF_SAP_ID_PREFIX));
        raw.data = decoded;
        if (sodium_hex2bin((unsigned char *)decoded, sizeof decoded, digits.data, digits.size, NULL,
                           &raw.size, NULL) != 0)
            return hf_fail(err, HF_E_INVALID,
                           "the jmsMessageId '%.*s' is not " HF_SAP_ID_PREFIX
                           " and up to %d pairs of hex digits",
                           HF_SHOW(text), HF_MAX_HEADER_BYTES);
    }
    if (!hf_parse_made_message_id(hf_tenant_name(hf_call_tenant(call)), raw, id))
        *id = 0;
    if (*id == 0 && raw.size <= HF_MAX_HEADER_BYTES &&
        g_utf8_validate_len(raw.data, raw.size, NULL))
        hf_selector_require_text(terms, "JMSMessageID", raw);
    else
        hf_selector_require_id(terms, *id);
    return true;
}

static void require_correlation_id(GString *terms, hf_bytes text)
{
    g_autoptr(GString) own = g_string_new(NULL);
    g_autoptr(GString) standing_in = g_string_new(HF_SAP_CORRELATION_ID " IS NULL");
    hf_selector_require_text(own, HF_SAP_CORRELATION_ID, text);
    hf_selector_require_text(standing_in, "JMSCorrelationID", text);
    g_string_append_printf(hf_selector_next_term(terms), "(%s OR %s)", own->str, standing_in->str);
}

/* The window includes its start and not its end, so that adjacent ones do not overlap. */
static bool require_window(GString *terms, const hf_bytes *values, hf_err *err)
{
    int64_t bounds[] = {0, INT64_MAX};
    for (int i = AFTER; i <= BEFORE; i++) {
        if (!values[i].data)
            continue;
        if (!hf_parse_integer(values[i], hf_sap_filter_names[i], 0, INT64_MAX, &bounds[i - AFTER],
                              err)) {
            err->code = HF_E_BAD_SELECTOR;
            return false;
        }
        g_string_append_printf(hf_selector_next_term(terms), "JMSTimestamp %s %" PRId64,
                               i == AFTER ? ">=" : "<", bounds[i - AFTER]);
    }
    return bounds[0] <= bounds[1] ||
           hf_fail(err, HF_E_BAD_SELECTOR, "createdAfter must not be later than createdBefore");
}

bool hf_sap_require_filters(GString *terms, const hf_bytes values[HF_SAP_FILTER_COUNT], hf_err *err)
{
    for (int i = 0; i <= LOG_ID; i++) {
        if (!values[i].data)
            continue;
        if (!g_utf8_validate_len(values[i].data, values[i].size, NULL))
            return hf_fail(err, HF_E_BAD_SELECTOR, "%s must be UTF-8 without a NUL",
                           hf_sap_filter_names[i]);
        uint64_t id = 0;
        if (i == LOG_ID)
            hf_selector_require_id(terms, hf_sap_parse_log_id(values[i], &id) ? id : 0);
        else if (i == CORRELATION_ID)
            require_correlation_id(terms, values[i]);
        else
            hf_selector_require_text(terms, properties[i], values[i]);
    }
    return require_window(terms, values, err);
}
