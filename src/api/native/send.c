/* send.c: one message, as raw bytes with headers. This is the broker's hottest path: unless the
 * message has properties, it allocates nothing. */
#include "api/native/handlers.h"

#include "api/native/message.h"
#include "api/native/request.h"
#include "api/native/writer.h"
#include "base/text.h"
#include "core/send.h"

#define OWN_PREFIX "Holdfast-"

typedef enum {
    CONTENT_TYPE,
    IDEMPOTENCY_KEY,
    CORRELATION_ID,
    KEY,
    TYPE,
    REPLY_TO,
    PRIORITY,
    DELAY_MS,
    TTL_MS,
    PROPERTIES,
    TENANT,
    HEADER_COUNT
} header;

#define NAMED(header, name) [header] = {name, sizeof(name) - 1}
static const hf_bytes header_names[HEADER_COUNT] = {
    NAMED(CONTENT_TYPE, "Content-Type"),
    NAMED(IDEMPOTENCY_KEY, "Idempotency-Key"),
    NAMED(CORRELATION_ID, OWN_PREFIX "Correlation-Id"),
    NAMED(KEY, OWN_PREFIX "Key"),
    NAMED(TYPE, OWN_PREFIX "Type"),
    NAMED(REPLY_TO, OWN_PREFIX "Reply-To"),
    NAMED(PRIORITY, OWN_PREFIX "Priority"),
    NAMED(DELAY_MS, OWN_PREFIX "Delay-Ms"),
    NAMED(TTL_MS, OWN_PREFIX "Ttl-Ms"),
    NAMED(PROPERTIES, OWN_PREFIX "Properties"),
    NAMED(TENANT, HF_NATIVE_TENANT_HEADER),
};

static bool refuse_unknown_header(hf_bytes name, hf_err *err)
{
    g_autoptr(GString) known = g_string_new(header_names[0].data);
    for (header which = 1; which < HEADER_COUNT; which++)
        g_string_append_printf(known, ", %s", header_names[which].data);
    return hf_fail(err, HF_E_INVALID, "unknown header '%.*s'; a send takes: %s", HF_SHOW(name),
                   known->str);
}

static bool collect_headers(const hf_call *call, hf_bytes values[HEADER_COUNT], hf_err *err)
{
    size_t count = 0;
    const hf_field *fields = hf_call_headers(call, &count);
    for (size_t i = 0; i < count; i++) {
        hf_bytes name = fields[i].name;
        header which = 0;
        while (which < HEADER_COUNT && !hf_equal_ignoring_case(name, header_names[which]))
            which++;
        if (which == HEADER_COUNT) {
            if (hf_begins_ignoring_case(name, HF_LITERAL(OWN_PREFIX)))
                return refuse_unknown_header(name, err);
        } else if (values[which].data) {
            return hf_fail(err, HF_E_INVALID, "the header %s is given twice",
                           header_names[which].data);
        } else {
            values[which] = fields[i].value;
        }
    }
    return true;
}

static bool read_number(const hf_bytes values[HEADER_COUNT], header which, int64_t max,
                        int64_t *number, hf_err *err)
{
    return !values[which].data ||
           hf_parse_integer(values[which], header_names[which].data, 0, max, number, err);
}

static GString *read_properties(hf_bytes text, hf_err *err)
{
    g_autoptr(json_object) object = hf_json_parse_object(text, err);
    g_autoptr(GString) properties = g_string_new(NULL);
    if (object && hf_native_read_properties(object, properties, err))
        return g_steal_pointer(&properties);
    hf_err_prefix(err, "%s", header_names[PROPERTIES].data);
    return NULL;
}

static void confirm(hf_call *call, const hf_outgoing *sent)
{
    static const char start[] = "{\"id\":\"";
    static const char duplicate_end[] = "\",\"duplicate\":true}";
    char text[sizeof start + HF_MAX_DIGITS + sizeof duplicate_end];
    char *end = hf_put_digits(stpcpy(text, start), sent->id);
    end = sent->duplicate ? stpcpy(end, duplicate_end) : stpcpy(end, "\"}");
    hf_reply(call, sent->duplicate ? 200 : 201, "application/json",
             (hf_bytes){text, (size_t)(end - text)});
}

bool hf_native_send(hf_call *call, hf_err *err)
{
    hf_bytes values[HEADER_COUNT] = {0};
    hf_queue *queue = hf_call_queue(call, err);
    if (!queue || !collect_headers(call, values, err))
        return false;

    hf_outgoing outgoing = {
        .message = {.correlation_id = values[CORRELATION_ID],
                    .key = values[KEY],
                    .type = values[TYPE],
                    .reply_to = values[REPLY_TO],
                    .content_type = values[CONTENT_TYPE],
                    .body = hf_call_body(call)},
        .idempotency_key = values[IDEMPOTENCY_KEY],
    };
    int64_t priority = HF_DEFAULT_PRIORITY;
    if (!read_number(values, PRIORITY, HF_PRIORITY_COUNT - 1, &priority, err) ||
        !read_number(values, DELAY_MS, HF_MAX_DURATION_MS, &outgoing.delay_ms, err) ||
        !read_number(values, TTL_MS, HF_MAX_DURATION_MS, &outgoing.ttl_ms, err))
        return false;
    outgoing.message.priority = (uint8_t)priority;
    outgoing.message.kind = hf_native_body_kind(&outgoing.message);

    g_autoptr(GString) properties = NULL;
    if (values[PROPERTIES].data) {
        if (!(properties = read_properties(values[PROPERTIES], err)))
            return false;
        outgoing.message.properties = hf_bytes_of(properties);
    }

    if (!hf_send(queue, &outgoing, 1, err))
        return false;
    confirm(call, &outgoing);
    return true;
}
