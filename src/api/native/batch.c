/* batch.c: several messages, as JSON, stored all or none.
 *
 * A large request would hold the loop while it is parsed, so a copy of it is decoded on another
 * thread. If the call ends meanwhile, nothing is stored. */
#include "api/native/handlers.h"

#include "api/native/message.h"
#include "api/native/request.h"
#include "api/native/writer.h"
#include "core/send.h"

#include <sodium.h>
#include <stdatomic.h>

enum { MAX_INLINE_BYTES = 256 * 1024 };

typedef struct {
    hf_outgoing *messages;
    size_t count;
    json_object *json;  /* The messages point into this */
    GPtrArray *buffers; /* and into these. */
} batch;

static void clear_batch(batch *decoded)
{
    g_free(decoded->messages);
    json_object_put(decoded->json);
    g_clear_pointer(&decoded->buffers, g_ptr_array_unref);
}

static bool read_body(json_object *fields, hf_message *message, GPtrArray *buffers, hf_err *err)
{
    hf_bytes base64 = {0};
    if (!hf_json_get_string(fields, "body", &message->body, err) ||
        !hf_json_get_string(fields, "bodyBase64", &base64, err))
        return false;
    if (!message->body.data == !base64.data)
        return hf_fail(err, HF_E_INVALID, "give exactly one of 'body' and 'bodyBase64'");
    if (!base64.data) {
        message->kind = HF_BODY_TEXT;
        return true;
    }

    /* GLib's decoder would skip what is not base64, and so store other bytes than were meant. */
    size_t room = base64.size / 4 * 3 + 1;
    void *bytes = g_malloc(room);
    g_ptr_array_add(buffers, bytes);
    message->body.data = bytes;
    if (sodium_base642bin(bytes, room, base64.data, base64.size, " \t\r\n", &message->body.size,
                          NULL, sodium_base64_VARIANT_ORIGINAL) != 0)
        return hf_fail(err, HF_E_INVALID, "'bodyBase64' must be standard base64, with its padding");
    message->kind = hf_native_body_kind(message);
    return true;
}

static bool read_properties(json_object *fields, hf_message *message, GPtrArray *buffers,
                            hf_err *err)
{
    json_object *object = NULL;
    if (!hf_json_get_object(fields, "properties", &object, err))
        return false;
    if (!object)
        return true;
    GString *properties = g_string_new(NULL);
    bool valid = hf_native_read_properties(object, properties, err);
    message->properties = hf_bytes_of(properties);
    g_ptr_array_add(buffers, g_string_free(properties, FALSE));
    return valid;
}

static bool read_message(json_object *fields, hf_outgoing *outgoing, GPtrArray *buffers,
                         hf_err *err)
{
    static const char *const names[] = {
        "body",     "bodyBase64", "contentType", "correlationId",  "key",        "type", "replyTo",
        "priority", "delayMs",    "ttlMs",       "idempotencyKey", "properties", NULL};
    if (!json_object_is_type(fields, json_type_object))
        return hf_fail(err, HF_E_INVALID, "a message must be an object");

    hf_message *message = &outgoing->message;
    int64_t priority = HF_DEFAULT_PRIORITY;
    bool valid =
        hf_json_allow_only(fields, names, err) &&
        hf_json_get_string(fields, "contentType", &message->content_type, err) &&
        hf_json_get_string(fields, "correlationId", &message->correlation_id, err) &&
        hf_json_get_string(fields, "key", &message->key, err) &&
        hf_json_get_string(fields, "type", &message->type, err) &&
        hf_json_get_string(fields, "replyTo", &message->reply_to, err) &&
        hf_json_get_string(fields, "idempotencyKey", &outgoing->idempotency_key, err) &&
        hf_json_get_integer(fields, "priority", 0, HF_PRIORITY_COUNT - 1, &priority, err) &&
        hf_json_get_integer(fields, "delayMs", 0, HF_MAX_DURATION_MS, &outgoing->delay_ms, err) &&
        hf_json_get_integer(fields, "ttlMs", 0, HF_MAX_DURATION_MS, &outgoing->ttl_ms, err) &&
        read_body(fields, message, buffers, err) && read_properties(fields, message, buffers, err);
    message->priority = (uint8_t)priority;
    return valid;
}

/* Any thread. */
static bool decode(hf_bytes text, batch *decoded, hf_err *err)
{
    json_object *messages = NULL;
    decoded->json = hf_json_parse_object(text, err);
    if (!decoded->json || !hf_json_allow_only(decoded->json, HF_NAMES("messages"), err) ||
        !hf_json_get_array(decoded->json, "messages", &messages, err))
        return false;
    decoded->count = messages ? json_object_array_length(messages) : 0;
    if (decoded->count == 0)
        return hf_fail(err, HF_E_INVALID, "'messages' must hold at least one message");
    if (decoded->count > HF_MAX_BATCH_MESSAGES)
        return hf_fail(err, HF_E_TOO_LARGE, "a batch holds at most %d messages, not %zu",
                       HF_MAX_BATCH_MESSAGES, decoded->count);

    decoded->messages = g_new0(hf_outgoing, decoded->count);
    decoded->buffers = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < decoded->count; i++) {
        if (!read_message(json_object_array_get_idx(messages, i), &decoded->messages[i],
                          decoded->buffers, err))
            return hf_wrap(err, "messages[%zu]", i);
    }
    return true;
}

static bool store(hf_call *call, const batch *decoded, hf_err *err)
{
    hf_queue *queue = hf_call_queue(call, err);
    if (!queue || !hf_send(queue, decoded->messages, decoded->count, err))
        return false;

    g_autoptr(GString) out = g_string_new("{\"ids\":[");
    bool has_duplicates = false;
    for (size_t i = 0; i < decoded->count; i++) {
        hf_write_id(out, NULL, decoded->messages[i].id);
        has_duplicates |= decoded->messages[i].duplicate;
    }
    hf_write_close(out, ']');
    if (has_duplicates) {
        hf_write_open(out, "duplicates", '[');
        for (size_t i = 0; i < decoded->count; i++) {
            if (decoded->messages[i].duplicate)
                hf_write_integer(out, NULL, (int64_t)i);
        }
        hf_write_close(out, ']');
    }
    hf_write_reply(call, 201, out);
    return true;
}

/* Counted: the call holds one reference, and the work another. */
typedef struct {
    hf_call *call;
    atomic_bool call_ended;
    hf_work decoding;
    hf_task storing;
    GString *text;
    batch decoded;
    bool valid;
    hf_err failure;
} large_batch;

static void clear_large(void *state)
{
    large_batch *large = state;
    clear_batch(&large->decoded);
}

static void decode_large(hf_work *work)
{
    large_batch *large = HF_OWNER(work, large_batch, decoding);
    if (!large->call_ended)
        large->valid = decode(hf_bytes_of(large->text), &large->decoded, &large->failure);
    g_string_free(large->text, TRUE);
}

static void store_large(hf_task *task)
{
    large_batch *large = HF_OWNER(task, large_batch, storing);
    if (large->valid && store(large->call, &large->decoded, &large->failure))
        return;
    if (large->failure.code == HF_E_AGAIN)
        hf_tenant_retry_later(hf_call_tenant(large->call), task);
    else
        hf_refuse(large->call, &large->failure);
}

static void large_decoded(hf_work *work)
{
    large_batch *large = HF_OWNER(work, large_batch, decoding);
    if (!large->call_ended)
        store_large(&large->storing);
    g_rc_box_release_full(large, clear_large);
}

static void large_ended(void *state, G_GNUC_UNUSED hf_reply_fate fate)
{
    large_batch *large = state;
    large->call_ended = true;
    hf_task_cancel(&large->storing);
    g_rc_box_release_full(large, clear_large);
}

static void start_large(hf_call *call, hf_bytes text)
{
    static const hf_call_hooks hooks = {.ended = large_ended};
    large_batch *large = g_rc_box_new0(large_batch);
    large->call = call;
    large->decoding = (hf_work){.run = decode_large, .done = large_decoded};
    large->storing.run = store_large;
    large->text = g_string_new_len(text.data, (gssize)text.size);
    hf_call_attach(call, &hooks, g_rc_box_acquire(large));
    hf_offload(hf_broker_runtime(hf_call_broker(call)), HF_LANE_DECODE, &large->decoding);
}

bool hf_native_send_batch(hf_call *call, hf_err *err)
{
    if (!hf_call_queue(call, err))
        return false;
    hf_bytes text = hf_call_body(call);
    if (text.size > MAX_INLINE_BYTES) {
        start_large(call, text);
        return true;
    }
    batch decoded = {0};
    bool stored = decode(text, &decoded, err) && store(call, &decoded, err);
    clear_batch(&decoded);
    return stored;
}
