#include "api/native/headers.h"

#include "api/native/handlers.h"
#include "api/native/message.h"
#include "api/native/request.h"
#include "api/native/writer.h"
#include "api/reach.h"
#include "core/ids.h"

/* Many clients fail on a reply whose headers are much larger. */
enum { MAX_PROPERTIES_HEADER_BYTES = 8 * 1024 };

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

/* What a listener adds to a push, which may well go to another Holdfast. */
static const char *const ignored_names[] = {OWN_PREFIX "Id", OWN_PREFIX "Retries",
                                            OWN_PREFIX "Redelivered", OWN_PREFIX "Entry-Key"};

static bool check_other_header(hf_bytes name, hf_err *err)
{
    if (!hf_begins_ignoring_case(name, HF_LITERAL(OWN_PREFIX)))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(ignored_names); i++) {
        if (hf_equal_ignoring_case(name, hf_text(ignored_names[i])))
            return true;
    }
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
            if (!check_other_header(name, err))
                return false;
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

bool hf_native_read_outgoing(const hf_call *call, hf_outgoing *outgoing, GString **properties,
                             hf_err *err)
{
    hf_bytes values[HEADER_COUNT] = {0};
    if (!collect_headers(call, values, err))
        return false;

    *outgoing = (hf_outgoing){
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
        !read_number(values, DELAY_MS, HF_MAX_DURATION_MS, &outgoing->delay_ms, err) ||
        !read_number(values, TTL_MS, HF_MAX_DURATION_MS, &outgoing->ttl_ms, err))
        return false;
    outgoing->message.priority = (uint8_t)priority;
    outgoing->message.kind = hf_native_body_kind(&outgoing->message);

    if (!values[PROPERTIES].data)
        return true;
    if (!(*properties = read_properties(values[PROPERTIES], err)))
        return false;
    outgoing->message.properties = hf_bytes_of(*properties);
    return true;
}

static void write_text(hf_call *call, const char *name, hf_bytes text)
{
    if (text.size > 0)
        hf_reply_header(call, name, text);
}

static void write_number(hf_call *call, const char *name, uint64_t number)
{
    char digits[HF_MAX_DIGITS];
    write_text(call, name, (hf_bytes){digits, (size_t)(hf_put_digits(digits, number) - digits)});
}

/* In ASCII, since clients disagree on what any other byte in a header means. */
static void write_properties(hf_call *call, hf_bytes properties)
{
    g_autoptr(GString) json = g_string_new("{");
    hf_native_write_properties(json, properties);
    hf_write_close(json, '}');

    g_autofree gunichar2 *units = g_utf8_to_utf16(json->str, -1, NULL, NULL, NULL);
    g_string_truncate(json, 0);
    for (const gunichar2 *unit = units; *unit && json->len <= MAX_PROPERTIES_HEADER_BYTES; unit++) {
        if (*unit <= '~')
            g_string_append_c(json, (char)*unit);
        else
            g_string_append_printf(json, "\\u%04x", *unit);
    }
    if (json->len <= MAX_PROPERTIES_HEADER_BYTES)
        write_text(call, header_names[PROPERTIES].data, hf_bytes_of(json));
    else
        write_text(call, OWN_PREFIX "Properties-Omitted", HF_LITERAL("true"));
}

void hf_native_write_headers(hf_call *call, const hf_queued *queued)
{
    const hf_message *message = &queued->message;
    hf_binary_id made_id;
    write_number(call, OWN_PREFIX "Id", queued->id);
    write_text(call, OWN_PREFIX "Message-Id", hf_message_id(queued, &made_id));
    write_text(call, header_names[CORRELATION_ID].data, message->correlation_id);
    write_text(call, header_names[KEY].data, message->key);
    write_text(call, header_names[TYPE].data, message->type);
    write_text(call, header_names[REPLY_TO].data, message->reply_to);
    write_number(call, header_names[PRIORITY].data, message->priority);
    write_text(call, OWN_PREFIX "Origin",
               hf_text(hf_shown_name(hf_call_user(call), queued->origin)));

    write_number(call, OWN_PREFIX "Timestamp", (uint64_t)message->timestamp_ms);
    write_number(call, OWN_PREFIX "Arrived-At", (uint64_t)queued->arrived_ms);
    if (queued->expires_ms != 0)
        write_number(call, OWN_PREFIX "Expires-At", (uint64_t)queued->expires_ms);
    if (queued->overdue)
        write_text(call, OWN_PREFIX "Overdue", HF_LITERAL("true"));
    if (message->properties.size > 0)
        write_properties(call, message->properties);
}
