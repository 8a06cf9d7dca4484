#include "push/format.h"

#include "base/json_writer.h"
#include "core/value_json.h"
#include "push/request.h"

enum { MAX_TYPES_BYTES = 2048, MAX_TYPED_BODY_BYTES = 256 * 1024 };

static void add_optional(GString *headers, const char *name, hf_bytes value)
{
    if (value.size > 0)
        hf_add_header(headers, hf_text(name), value);
}

static void add_number(GString *headers, const char *name, uint64_t value)
{
    char digits[HF_MAX_DIGITS];
    size_t count = (size_t)(hf_put_digits(digits, value) - digits);
    hf_add_header(headers, hf_text(name), (hf_bytes){digits, count});
}

static void add_json(GString *headers, const char *name, const GString *json)
{
    hf_append(headers, hf_text(name));
    hf_append(headers, HF_LITERAL(": "));
    hf_json_append_ascii(headers, json->str);
    g_string_append_c(headers, '\0');
}

/* Accepts NULL. Few receivers need the types, and many would refuse a long header. */
static void add_types(GString *headers, const char *name, const GString *types)
{
    if (types && types->len <= MAX_TYPES_BYTES)
        add_json(headers, name, types);
}

static void add_properties(GString *headers, hf_bytes properties)
{
    if (properties.size == 0)
        return;
    g_autoptr(GString) values = g_string_new(NULL);
    g_autoptr(GString) types = hf_properties_to_json(values, NULL, properties);
    add_json(headers, "Holdfast-Properties", values);
    add_types(headers, "Holdfast-Property-Types", types);
}

void hf_add_message_headers(GString *headers, const hf_queued *queued)
{
    const hf_message *message = &queued->message;
    add_number(headers, "Holdfast-Id", queued->id);
    add_number(headers, "Holdfast-Retries", queued->retries);
    add_optional(headers, "Holdfast-Redelivered", hf_text(queued->redelivered ? "true" : "false"));
    add_optional(headers, "Holdfast-Correlation-Id", message->correlation_id);
    add_optional(headers, "Holdfast-Key", message->key);
    add_optional(headers, "Holdfast-Type", message->type);
    add_optional(headers, "Holdfast-Reply-To", message->reply_to);
    if (message->reply_to.size > 0 && message->reply_kind == HF_TOPIC)
        add_optional(headers, "Holdfast-Reply-To-Kind", HF_LITERAL("topic"));
    add_optional(headers, "Holdfast-Topic", message->topic);
    add_optional(headers, "Holdfast-Entry-Key", queued->entry_key);
    if (message->priority != HF_DEFAULT_PRIORITY)
        add_number(headers, "Holdfast-Priority", message->priority);
    add_properties(headers, message->properties);
}

static hf_bytes content_type_of(const hf_message *message)
{
    if (hf_has_items(message->kind))
        return HF_LITERAL("application/json");
    if (message->content_type.size > 0)
        return message->content_type;
    if (message->kind == HF_BODY_OBJECT)
        return HF_LITERAL(HF_SERIALIZED_OBJECT);
    return hf_text(message->kind == HF_BODY_TEXT ? "text/plain; charset=utf-8"
                                                 : "application/octet-stream");
}

static void add_native_headers(GString *headers, G_GNUC_UNUSED const char *listener,
                               const hf_queued *queued, G_GNUC_UNUSED int64_t now_ms)
{
    hf_body_kind kind = queued->message.kind;
    hf_add_header(headers, HF_LITERAL("Content-Type"), content_type_of(&queued->message));
    if (kind != HF_BODY_TEXT && kind != HF_BODY_BYTES)
        add_optional(headers, "Holdfast-Kind", hf_text(hf_body_kind_name(kind)));
    if (hf_has_items(kind) && queued->message.body.size <= MAX_TYPED_BODY_BYTES) {
        g_autoptr(GString) values = g_string_new(NULL);
        g_autoptr(GString) types = hf_items_to_json(values, NULL, &queued->message);
        add_types(headers, "Holdfast-Item-Types", types);
    }
    hf_add_message_headers(headers, queued);
}

static void add_native_body(hf_body_kind kind, hf_bytes body, GString *out)
{
    if (!hf_has_items(kind)) {
        hf_append(out, body);
        return;
    }
    GString *types = hf_items_to_json(out, NULL, &(hf_message){.kind = kind, .body = body});
    hf_string_free(types);
}

const hf_push_format hf_native_push_format = {"native", "Holdfast-Redelivered", add_native_headers,
                                              add_native_body};
