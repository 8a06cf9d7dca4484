#include "api/native/message.h"

#include "api/native/request.h"
#include "api/native/writer.h"
#include "api/reach.h"
#include "base/text.h"
#include "core/browse.h"
#include "core/ids.h"
#include "http/media.h"

#include <math.h>

static bool is_textual(hf_bytes type)
{
    return hf_begins_ignoring_case(type, HF_LITERAL("text/")) ||
           hf_ends_ignoring_case(type, HF_LITERAL("/json")) ||
           hf_ends_ignoring_case(type, HF_LITERAL("+json")) ||
           hf_ends_ignoring_case(type, HF_LITERAL("/xml")) ||
           hf_ends_ignoring_case(type, HF_LITERAL("+xml"));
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

void hf_native_write_properties(GString *out, hf_bytes properties)
{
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

static void write_headers(GString *out, const hf_queued *queued, unsigned parts)
{
    const hf_message *message = &queued->message;
    hf_write_optional_string(out, "entryKey", queued->entry_key);
    if (parts & HF_NATIVE_AS_ENTRY)
        hf_write_string(out, "key", queued->entry_key);
    hf_write_optional_string(out, parts & HF_NATIVE_AS_ENTRY ? "groupKey" : "key", message->key);
    hf_write_optional_string(out, "contentType", message->content_type);
    hf_write_optional_string(out, "correlationId", message->correlation_id);
    hf_write_optional_string(out, "type", message->type);
    hf_write_optional_string(out, "replyTo", message->reply_to);
    hf_write_bool(out, "persistent", !message->non_persistent);
    hf_write_integer(out, "timestamp", message->timestamp_ms);
    hf_write_optional_id(out, "replaces", message->replaces);
    hf_write_open(out, "properties", '{');
    hf_native_write_properties(out, message->properties);
    hf_write_close(out, '}');
}

static void write_state(GString *out, const hf_user *user, const hf_queued *queued)
{
    hf_write_integer(out, "bodySize", (int64_t)queued->body_size);
    hf_write_integer(out, "priority", queued->message.priority);
    hf_write_string(out, "state", hf_text(hf_state_name(queued->state)));
    hf_write_optional_string(out, "waitingFor", hf_text(hf_reason_name(queued->waiting)));
    hf_write_optional_id(out, "blockedBy", queued->blocked_by);
    hf_write_optional_integer(out, "arrivedAt", queued->arrived_ms);
    hf_write_optional_integer(out, "dueAt", queued->due_ms);
    hf_write_optional_integer(out, "expiresAt", queued->expires_ms);
    if (queued->overdue)
        hf_write_bool(out, "overdue", true);
    hf_write_optional_string(out, "origin", hf_text(hf_shown_name(user, queued->origin)));
}

static void write_ending(GString *out, const hf_queued *queued)
{
    hf_write_string(out, "queue", hf_text(queued->origin));
    hf_write_string(out, "ending", hf_text(hf_ending_name(queued->ending)));
    hf_write_integer(out, "endedAt", queued->arrived_ms);
}

static hf_bytes last_error(hf_bytes attempts)
{
    hf_bytes error = {0};
    for (hf_attempt attempt; hf_attempts_next(&attempts, &attempt);)
        error = attempt.error;
    return error;
}

void hf_native_write_message(GString *out, const hf_user *user, const hf_queued *queued,
                             unsigned parts, const hf_receipt *receipt)
{
    hf_binary_id made_id;
    hf_write_open(out, NULL, '{');
    hf_write_id(out, "id", queued->id);
    hf_write_string(out, "messageId", hf_message_id(queued, &made_id));
    if (receipt)
        hf_native_write_receipt(out, "receipt", *receipt);
    if (parts & HF_NATIVE_WITH_DESTINATION)
        hf_write_string(out, hf_kind_name(queued->queue_kind), hf_text(queued->queue));

    hf_write_string(out, "kind", hf_text(hf_body_kind_name(queued->message.kind)));
    if (queued->damaged)
        hf_write_bool(out, "damaged", true);
    else if (parts & HF_WITH_BODY)
        write_body(out, &queued->message);
    write_headers(out, queued, parts);
    if (queued->ending == HF_NOT_ENDED)
        write_state(out, user, queued);
    else
        write_ending(out, queued);

    hf_write_integer(out, "retries", queued->retries);
    hf_write_bool(out, "redelivered", queued->redelivered);
    hf_write_optional_integer(out, "crashes", queued->crashes);
    hf_write_optional_integer(out, "attemptCount", (int64_t)queued->attempt_count);
    if (!receipt)
        hf_write_optional_string(out, "lastError", last_error(queued->attempts));
    if (parts & HF_WITH_ATTEMPTS)
        write_attempts(out, queued->attempts);
    hf_write_close(out, '}');
}
