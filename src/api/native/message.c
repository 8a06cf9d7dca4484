#include "api/native/message.h"

#include "api/native/request.h"
#include "api/native/writer.h"
#include "api/reach.h"
#include "base/text.h"
#include "core/browse.h"
#include "core/ids.h"
#include "core/value_json.h"

bool hf_native_read_body_kind(hf_bytes name, const char *what, hf_body_kind *kind, hf_err *err)
{
    for (*kind = HF_BODY_NONE; *kind <= HF_BODY_OBJECT; ++*kind) {
        if (hf_equal_ignoring_case(name, hf_text(hf_body_kind_name(*kind))))
            return true;
    }
    return hf_fail(err, HF_E_INVALID, "%s must be one of: text, bytes, map, stream, object, none",
                   what);
}

bool hf_native_read_reply_kind(hf_bytes name, const char *what, hf_kind *kind, hf_err *err)
{
    *kind = hf_equal_ignoring_case(name, HF_LITERAL("topic")) ? HF_TOPIC : HF_QUEUE;
    return hf_equal_ignoring_case(name, hf_text(hf_kind_name(*kind))) ||
           hf_fail(err, HF_E_INVALID, "%s must be queue or topic", what);
}

/* Takes types, which may be NULL. */
static void write_types(GString *out, const char *name, GString *types)
{
    if (!types)
        return;
    hf_write_raw(out, name, hf_bytes_of(types));
    g_string_free(types, TRUE);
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
    else if (hf_has_json_items(message))
        write_types(out, "itemTypes", hf_items_to_json(out, "items", message));
    else if (message->kind != HF_BODY_NONE)
        hf_write_base64(out, "bodyBase64", message->body);
}

void hf_native_write_receipt(GString *out, const char *name, hf_receipt receipt)
{
    char text[HF_RECEIPT_TEXT_SIZE];
    hf_write_string(out, name, hf_text(hf_receipt_format(receipt, text)));
}

static void write_headers(GString *out, const hf_user *user, const hf_queued *queued,
                          unsigned parts)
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
    if (message->reply_to.size > 0 && message->reply_kind == HF_TOPIC)
        hf_write_string(out, "replyToKind", HF_LITERAL("topic"));
    if (message->topic.size > 0)
        hf_write_string(out, "topic", hf_shown_bytes(user, message->topic));
    hf_write_bool(out, "persistent", !message->non_persistent);
    hf_write_integer(out, "timestamp", message->timestamp_ms);
    hf_write_optional_id(out, "replaces", message->replaces);
    write_types(out, "propertyTypes",
                hf_properties_to_json(out, "properties", message->properties));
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
    write_headers(out, user, queued, parts);
    if (queued->ending == HF_NOT_ENDED)
        write_state(out, user, queued);
    else
        write_ending(out, queued);

    hf_write_integer(out, "retries", queued->retries);
    hf_write_bool(out, "redelivered", queued->redelivered);
    hf_write_optional_integer(out, "crashes", queued->crashes);
    hf_write_optional_integer(out, "attemptCount", (int64_t)queued->attempt_count);
    if (!receipt)
        hf_write_optional_string(out, "lastError", hf_attempts_latest(queued->attempts).error);
    if (parts & HF_WITH_ATTEMPTS)
        write_attempts(out, queued->attempts);
    hf_write_close(out, '}');
}
