#include "api/native/headers.h"

#include "api/body_kind.h"
#include "api/handler.h"
#include "api/native/handlers.h"
#include "api/native/message.h"
#include "api/native/request.h"
#include "api/native/writer.h"
#include "api/reach.h"
#include "core/ids.h"
#include "core/value_json.h"

/* Many clients fail on a reply whose headers are much larger. */
enum { MAX_PROPERTIES_HEADER_BYTES = 8 * 1024 };
/* They are parsed on the loop. */
enum { MAX_JSON_ITEMS_BYTES = 256 * 1024 };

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
    PROPERTY_TYPES,
    KIND,
    ITEM_TYPES,
    MESSAGE_ID,
    REPLY_TO_KIND,
    PERSISTENT,
    TIMESTAMP,
    HEADER_COUNT,
    FIRST_OWN = CORRELATION_ID /* From here on they have the prefix. */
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
    NAMED(TENANT, HF_TENANT_HEADER),
    NAMED(PROPERTY_TYPES, OWN_PREFIX "Property-Types"),
    NAMED(KIND, OWN_PREFIX "Kind"),
    NAMED(ITEM_TYPES, OWN_PREFIX "Item-Types"),
    NAMED(MESSAGE_ID, OWN_PREFIX "Message-Id"),
    NAMED(REPLY_TO_KIND, OWN_PREFIX "Reply-To-Kind"),
    NAMED(PERSISTENT, OWN_PREFIX "Persistent"),
    NAMED(TIMESTAMP, OWN_PREFIX "Timestamp"),
};

/* What a push or a download adds, either of which may well go on to another Holdfast. */
static const char *const ignored_names[] = {
    OWN_PREFIX "Id",    OWN_PREFIX "Retries", OWN_PREFIX "Redelivered", OWN_PREFIX "Entry-Key",
    OWN_PREFIX "Topic", OWN_PREFIX "Origin",  OWN_PREFIX "Arrived-At",  OWN_PREFIX "Overdue"};

static bool check_other_header(hf_bytes name, hf_err *err)
{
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
        bool is_own = hf_begins_ignoring_case(name, HF_LITERAL(OWN_PREFIX));
        header which = is_own ? FIRST_OWN : 0;
        header end = is_own ? HEADER_COUNT : FIRST_OWN;
        while (which < end && !hf_equal_ignoring_case(name, header_names[which]))
            which++;
        if (which == end) {
            if (is_own && !check_other_header(name, err))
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

/* Leaves *object NULL if the header is not there. */
static bool read_object(const hf_bytes values[HEADER_COUNT], header which, json_object **object,
                        hf_err *err)
{
    return !values[which].data || (*object = hf_json_parse_object(values[which], err)) ||
           hf_wrap(err, "%s", header_names[which].data);
}

static bool read_properties(const hf_bytes values[HEADER_COUNT], GString *out, hf_err *err)
{
    g_autoptr(json_object) object = NULL;
    g_autoptr(json_object) types = NULL;
    return read_object(values, PROPERTIES, &object, err) &&
           read_object(values, PROPERTY_TYPES, &types, err) &&
           (hf_properties_from_json(object, types, out, err) ||
            hf_wrap(err, "%s", header_names[PROPERTIES].data));
}

/* A map or a stream comes as JSON, unless it begins like the encoding that it is kept in. */
static bool has_json_items(const hf_message *message)
{
    if (!hf_has_items(message->kind))
        return false;
    static const uint8_t first_bytes[] = {0x45, 0xc0, 0xc1, 0xd0, 0xd1};
    return message->body.size == 0 ||
           !memchr(first_bytes, (uint8_t)message->body.data[0], sizeof first_bytes);
}

static bool read_items(json_object *types, hf_message *message, GString *out, hf_err *err)
{
    if (message->body.size > MAX_JSON_ITEMS_BYTES)
        return hf_fail(err, HF_E_TOO_LARGE,
                       "items as JSON may take %d bytes here; send more as 'items' in a batch",
                       MAX_JSON_ITEMS_BYTES);
    g_autoptr(json_object) items = message->kind == HF_BODY_MAP
                                       ? hf_json_parse_object(message->body, err)
                                       : hf_json_parse_array(message->body, err);
    return items && hf_items_from_json(items, types, out, &message->kind, err);
}

/* Encodes the properties, and a body that came as JSON, into *space. */
static bool encode(const hf_bytes values[HEADER_COUNT], hf_message *message, GString **space,
                   hf_err *err)
{
    bool has_items = has_json_items(message);
    g_autoptr(json_object) types = NULL;
    if (!read_object(values, ITEM_TYPES, &types, err))
        return false;
    if (!has_items && hf_has_types(types))
        return hf_fail(err, HF_E_INVALID, "%s goes with a map or a stream that is sent as JSON",
                       header_names[ITEM_TYPES].data);
    if (!has_items && !values[PROPERTIES].data && !values[PROPERTY_TYPES].data)
        return true;
    *space = g_string_new(NULL);
    if (!read_properties(values, *space, err))
        return false;
    size_t properties_size = (*space)->len;
    if (has_items && !read_items(types, message, *space, err))
        return false;
    message->properties = (hf_bytes){(*space)->str, properties_size};
    if (has_items)
        message->body = hf_after(hf_bytes_of(*space), properties_size);
    return true;
}

static bool read_kinds(const hf_bytes values[HEADER_COUNT], hf_message *message, hf_err *err)
{
    if (!values[KIND].data)
        message->kind = hf_body_kind_of(message);
    else if (!hf_native_read_body_kind(values[KIND], header_names[KIND].data, &message->kind, err))
        return false;
    if (message->kind == HF_BODY_NONE && message->body.size > 0)
        return hf_fail(err, HF_E_INVALID, "a message of the kind none has no body");
    return !values[REPLY_TO_KIND].data ||
           hf_native_read_reply_kind(values[REPLY_TO_KIND], header_names[REPLY_TO_KIND].data,
                                     &message->reply_kind, err);
}

static bool read_persistence(hf_bytes text, hf_message *message, hf_err *err)
{
    message->non_persistent = hf_equal_ignoring_case(text, HF_LITERAL("false"));
    return !text.data || message->non_persistent ||
           hf_equal_ignoring_case(text, HF_LITERAL("true")) ||
           hf_fail(err, HF_E_INVALID, "%s must be true or false", header_names[PERSISTENT].data);
}

bool hf_native_read_outgoing(const hf_call *call, hf_outgoing *outgoing, GString **space,
                             hf_err *err)
{
    hf_bytes values[HEADER_COUNT] = {0};
    if (!collect_headers(call, values, err))
        return false;

    *outgoing = (hf_outgoing){
        .message = {.message_id = values[MESSAGE_ID],
                    .correlation_id = values[CORRELATION_ID],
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
        !read_number(values, TTL_MS, HF_MAX_DURATION_MS, &outgoing->ttl_ms, err) ||
        !read_number(values, TIMESTAMP, HF_MAX_TIME_MS, &outgoing->message.timestamp_ms, err) ||
        !read_kinds(values, &outgoing->message, err) ||
        !read_persistence(values[PERSISTENT], &outgoing->message, err))
        return false;
    outgoing->message.priority = (uint8_t)priority;
    return encode(values, &outgoing->message, space, err);
}

static void write_text(hf_call *call, const char *name, hf_bytes text)
{
    if (text.size > 0)
        hf_reply_header(call, name, text);
}

static void write_properties(hf_call *call, hf_bytes properties)
{
    g_autoptr(GString) values = g_string_new(NULL);
    g_autoptr(GString) types = hf_properties_to_json(values, NULL, properties);
    g_autoptr(GString) ascii = g_string_new(NULL);
    hf_json_append_ascii(ascii, values->str);
    size_t values_size = ascii->len;
    hf_json_append_ascii(ascii, types ? types->str : "");
    if (ascii->len > MAX_PROPERTIES_HEADER_BYTES) {
        write_text(call, OWN_PREFIX "Properties-Omitted", HF_LITERAL("true"));
        return;
    }
    write_text(call, header_names[PROPERTIES].data, (hf_bytes){ascii->str, values_size});
    write_text(call, header_names[PROPERTY_TYPES].data, hf_after(hf_bytes_of(ascii), values_size));
}

void hf_native_write_headers(hf_call *call, const hf_queued *queued)
{
    const hf_message *message = &queued->message;
    hf_binary_id made_id;
    hf_reply_number(call, OWN_PREFIX "Id", (int64_t)queued->id);
    write_text(call, header_names[MESSAGE_ID].data, hf_message_id(queued, &made_id));
    write_text(call, header_names[KIND].data, hf_text(hf_body_kind_name(message->kind)));
    write_text(call, header_names[CORRELATION_ID].data, message->correlation_id);
    write_text(call, header_names[KEY].data, message->key);
    write_text(call, header_names[TYPE].data, message->type);
    write_text(call, header_names[REPLY_TO].data, message->reply_to);
    if (message->reply_to.size > 0 && message->reply_kind == HF_TOPIC)
        write_text(call, header_names[REPLY_TO_KIND].data, HF_LITERAL("topic"));
    if (message->non_persistent)
        write_text(call, header_names[PERSISTENT].data, HF_LITERAL("false"));
    if (message->topic.size > 0)
        write_text(call, OWN_PREFIX "Topic", hf_shown_bytes(hf_call_user(call), message->topic));
    hf_reply_number(call, header_names[PRIORITY].data, message->priority);
    write_text(call, OWN_PREFIX "Origin",
               hf_text(hf_shown_name(hf_call_user(call), queued->origin)));

    hf_reply_number(call, header_names[TIMESTAMP].data, message->timestamp_ms);
    hf_reply_number(call, OWN_PREFIX "Arrived-At", queued->arrived_ms);
    if (queued->expires_ms != 0)
        hf_reply_number(call, OWN_PREFIX "Expires-At", queued->expires_ms);
    if (queued->overdue)
        write_text(call, OWN_PREFIX "Overdue", HF_LITERAL("true"));
    if (message->properties.size > 0)
        write_properties(call, message->properties);
}
