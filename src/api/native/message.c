#include "api/native/message.h"

#include "api/native/request.h"
#include "api/native/writer.h"
#include "base/text.h"
#include "core/browse.h"
#include "core/ids.h"
#include "http/media.h"

#include <math.h>

static bool ends_with(hf_bytes text, hf_bytes suffix)
{
    return hf_equal_ignoring_case(hf_after(text, text.size - MIN(text.size, suffix.size)), suffix);
}

static bool is_textual(hf_bytes type)
{
    return hf_begins_ignoring_case(type, HF_LITERAL("text/")) ||
           ends_with(type, HF_LITERAL("/json")) || ends_with(type, HF_LITERAL("+json")) ||
           ends_with(type, HF_LITERAL("/xml")) || ends_with(type, HF_LITERAL("+xml"));
}

hf_body_kind hf_native_body_kind(const hf_message *message)
{
    hf_media_type media = hf_media_type_parse(message->content_type);
    bool text = is_textual(media.type) && hf_media_is_utf8(media) && hf_is_utf8(message->body);
    return text ? HF_BODY_TEXT : HF_BODY_BYTES;
}

static bool read_value(json_object *json, hf_value *value)
{
    switch (json_object_get_type(json)) {
    case json_type_null:
        *value = (hf_value){.type = HF_NULL};
        return true;
    case json_type_boolean:
        *value = (hf_value){.type = HF_BOOLEAN, .boolean = json_object_get_boolean(json)};
        return true;
    case json_type_int:
        *value = (hf_value){.type = HF_LONG, .integer = json_object_get_int64(json)};
        return true;
    case json_type_double:
        *value = (hf_value){.type = HF_DOUBLE, .real = json_object_get_double(json)};
        return isfinite(value->real);
    case json_type_string:
        *value = (hf_value){.type = HF_STRING, .string = hf_json_bytes(json)};
        return true;
    default:
        return false;
    }
}

bool hf_native_read_properties(json_object *object, GString *properties, hf_err *err)
{
    json_object_iter member;
    json_object_object_foreachC (object, member) {
        hf_value value;
        if (!read_value(member.val, &value))
            return hf_fail(
                err, HF_E_INVALID,
                "property '%.100s' must be a string, a finite number, true, false or null",
                member.key);
        hf_properties_add(properties, hf_text(member.key), value);
    }
    return true;
}

/* JSON has no number for what is not finite, so those go as strings in Java's spelling. */
static void write_real(GString *out, hf_value value)
{
    if (isnan(value.real)) {
        hf_write_string(out, NULL, HF_LITERAL("NaN"));
    } else if (isinf(value.real)) {
        hf_write_string(out, NULL, hf_text(value.real < 0 ? "-Infinity" : "Infinity"));
    } else {
        g_autoptr(json_object) number = hf_json_real(value.real, value.type == HF_FLOAT);
        hf_write_raw(out, NULL, hf_json_text(number));
    }
}

static void write_properties(GString *out, hf_bytes properties)
{
    hf_write_open(out, "properties", '{');
    hf_bytes name;
    hf_value value;
    while (hf_properties_next(&properties, &name, &value)) {
        hf_write_name(out, name);
        if (value.type == HF_STRING)
            hf_write_string(out, NULL, value.string);
        else if (value.type == HF_BOOLEAN)
            hf_write_bool(out, NULL, value.boolean);
        else if (hf_is_integer(value))
            hf_write_integer(out, NULL, value.integer);
        else if (hf_is_real(value))
            write_real(out, value);
        else
            hf_write_null(out, NULL);
    }
    hf_write_close(out, '}');
}

static void write_attempts(GString *out, hf_bytes attempts)
{
    hf_write_open(out, "attempts", '[');
    hf_attempt attempt;
    while (hf_attempts_next(&attempts, &attempt)) {
        hf_write_open(out, NULL, '{');
        hf_write_integer(out, "at", attempt.at_ms);
        hf_write_string(out, "error", attempt.error);
        hf_write_close(out, '}');
    }
    hf_write_close(out, ']');
}

static void write_optional_text(GString *out, const char *name, hf_bytes text)
{
    if (text.size > 0)
        hf_write_string(out, name, text);
}

static void write_optional_time(GString *out, const char *name, int64_t time_ms)
{
    if (time_ms != 0)
        hf_write_integer(out, name, time_ms);
}

static void write_body(GString *out, const hf_message *message)
{
    if (message->kind == HF_BODY_TEXT)
        hf_write_string(out, "body", message->body);
    else if (message->kind != HF_BODY_NONE)
        hf_write_base64(out, "bodyBase64", message->body);
}

void hf_native_write_receipt(GString *out, const char *name, hf_receipt receipt)
{
    char text[HF_RECEIPT_TEXT_SIZE];
    hf_write_string(out, name, hf_text(hf_receipt_format(receipt, text)));
}

void hf_native_write_message(GString *out, const hf_queued *queued, unsigned details,
                             const hf_receipt *receipt)
{
    const hf_message *message = &queued->message;
    hf_binary_id made_id;
    hf_write_open(out, NULL, '{');
    hf_write_id(out, "id", queued->id);
    hf_write_string(out, "messageId", hf_message_id(queued, &made_id));
    if (receipt)
        hf_native_write_receipt(out, "receipt", *receipt);

    hf_write_string(out, "kind", hf_text(hf_body_kind_name(message->kind)));
    if ((details & HF_WITH_BODY) && !queued->damaged)
        write_body(out, message);
    hf_write_integer(out, "bodySize", (int64_t)queued->body_size);

    write_optional_text(out, "contentType", message->content_type);
    write_optional_text(out, "correlationId", message->correlation_id);
    write_optional_text(out, "key", message->key);
    write_optional_text(out, "type", message->type);
    write_optional_text(out, "replyTo", message->reply_to);
    hf_write_integer(out, "priority", message->priority);
    hf_write_bool(out, "persistent", !message->non_persistent);
    hf_write_integer(out, "timestamp", message->timestamp_ms);

    write_optional_time(out, "expiresAt", queued->expires_ms);
    write_optional_time(out, "dueAt", queued->due_ms);
    hf_write_string(out, "state", hf_text(hf_state_name(queued->state)));
    hf_write_integer(out, "retries", queued->retries);
    hf_write_bool(out, "redelivered", queued->redelivered);
    write_optional_text(out, "origin", hf_text(queued->origin));
    if (queued->damaged)
        hf_write_bool(out, "damaged", true);

    write_properties(out, message->properties);
    if (details & HF_WITH_ATTEMPTS)
        write_attempts(out, queued->attempts);
    hf_write_close(out, '}');
}
