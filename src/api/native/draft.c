#include "api/native/draft.h"

#include "api/native/message.h"

#include <sodium.h>
#include <stdatomic.h>

static bool read_body(json_object *fields, hf_message *message, GPtrArray *buffers, hf_err *err)
{
    hf_bytes base64 = {0};
    if (!hf_json_get_string(fields, "body", &message->body, err) ||
        !hf_json_get_string(fields, "bodyBase64", &base64, err))
        return false;
    if (message->body.data && base64.data)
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

void hf_draft_reserve(hf_draft *draft, size_t count)
{
    draft->count = count;
    draft->messages = g_new0(hf_outgoing, count);
    draft->buffers = g_ptr_array_new_with_free_func(g_free);
}

bool hf_draft_read(hf_draft *draft, size_t index, json_object *fields, hf_err *err)
{
    static const char *const names[] = {
        "body",     "bodyBase64", "contentType", "correlationId",  "key",        "type", "replyTo",
        "priority", "delayMs",    "ttlMs",       "idempotencyKey", "properties", NULL};
    if (!json_object_is_type(fields, json_type_object))
        return hf_fail(err, HF_E_INVALID, "a message must be an object");

    hf_outgoing *outgoing = &draft->messages[index];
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
        read_body(fields, message, draft->buffers, err) &&
        read_properties(fields, message, draft->buffers, err);
    message->priority = (uint8_t)priority;
    return valid;
}

void hf_draft_clear(hf_draft *draft)
{
    g_free(draft->messages);
    json_object_put(draft->json);
    g_clear_pointer(&draft->buffers, g_ptr_array_unref);
}

/* Counted: the caller holds one reference, and the work another. */
struct hf_decoding {
    hf_work work;
    hf_draft_decoder *decode;
    hf_runtime *runtime;
    hf_task *next;
    atomic_bool ended;
    GString *text;
    hf_draft draft;
    bool valid;
    hf_err failure;
};

static void clear_decoding(void *state)
{
    hf_decoding *self = state;
    hf_draft_clear(&self->draft);
}

static void run_decoder(hf_work *work)
{
    hf_decoding *self = HF_OWNER(work, hf_decoding, work);
    if (!self->ended)
        self->valid = self->decode(hf_bytes_of(self->text), &self->draft, &self->failure);
    g_string_free(self->text, TRUE);
}

static void decoded(hf_work *work)
{
    hf_decoding *self = HF_OWNER(work, hf_decoding, work);
    if (!self->ended)
        hf_task_soon(self->runtime, self->next);
    g_rc_box_release_full(self, clear_decoding);
}

hf_decoding *hf_decoding_start(const hf_call *call, hf_draft_decoder *decode, hf_task *next)
{
    hf_bytes text = hf_call_body(call);
    hf_decoding *self = g_rc_box_new0(hf_decoding);
    self->work = (hf_work){.run = run_decoder, .done = decoded};
    self->decode = decode;
    self->runtime = hf_broker_runtime(hf_call_broker(call));
    self->next = next;
    self->text = g_string_new_len(text.data, (gssize)text.size);
    hf_offload(self->runtime, HF_LANE_DECODE, &self->work);
    return g_rc_box_acquire(self);
}

hf_draft *hf_decoding_result(hf_decoding *decoding, hf_err *err)
{
    if (decoding->valid)
        return &decoding->draft;
    *err = decoding->failure;
    return NULL;
}

void hf_decoding_end(hf_decoding *decoding)
{
    decoding->ended = true;
    hf_task_cancel(decoding->next);
    g_rc_box_release_full(decoding, clear_decoding);
}
