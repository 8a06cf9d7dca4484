/* batch.c: several messages, as JSON, stored all or none.
 *
 * A large request would hold the loop while it is parsed, so a copy of it is decoded on another
 * thread. If the call ends meanwhile, nothing is stored. */
#include "api/native/handlers.h"

#include "api/handler.h"
#include "api/native/decoding.h"
#include "api/native/outlet.h"
#include "api/native/request.h"
#include "api/native/writer.h"

enum { MAX_INLINE_BYTES = 256 * 1024 };

static bool decode(hf_bytes text, hf_draft *draft, hf_err *err)
{
    json_object *messages = NULL;
    draft->json = hf_json_parse_object(text, err);
    if (!draft->json || !hf_json_allow_only(draft->json, HF_NAMES("messages"), err) ||
        !hf_json_get_array(draft->json, "messages", &messages, err))
        return false;
    size_t count = messages ? json_object_array_length(messages) : 0;
    if (count == 0)
        return hf_fail(err, HF_E_INVALID, "'messages' must hold at least one message");
    if (count > HF_MAX_BATCH_MESSAGES)
        return hf_fail(err, HF_E_TOO_LARGE, "a batch holds at most %d messages, not %zu",
                       HF_MAX_BATCH_MESSAGES, count);

    hf_draft_reserve(draft, count);
    for (size_t i = 0; i < count; i++) {
        if (!hf_draft_read(draft, i, json_object_array_get_idx(messages, i), HF_FOR_SENDING, err))
            return hf_wrap(err, "messages[%zu]", i);
    }
    return true;
}

static bool store(hf_call *call, hf_draft *draft, G_GNUC_UNUSED void *context, hf_err *err)
{
    hf_outlet outlet;
    hf_draft_count_from(draft, hf_call_now_ms(call));
    if (!hf_outlet_find(call, &outlet, err) ||
        !hf_outlet_send(call, outlet, draft->messages, draft->count, err))
        return false;

    g_autoptr(GString) out = g_string_new("{\"ids\":[");
    bool has_duplicates = false;
    size_t copies = 0;
    for (size_t i = 0; i < draft->count; i++) {
        hf_write_id(out, NULL, draft->messages[i].id);
        has_duplicates |= draft->messages[i].duplicate;
        copies += draft->messages[i].copies;
    }
    hf_write_close(out, ']');
    if (!outlet.queue)
        hf_write_integer(out, "copies", (int64_t)copies);
    if (has_duplicates) {
        hf_write_open(out, "duplicates", '[');
        for (size_t i = 0; i < draft->count; i++) {
            if (draft->messages[i].duplicate)
                hf_write_integer(out, NULL, (int64_t)i);
        }
        hf_write_close(out, ']');
    }
    hf_write_reply(call, 201, out);
    return true;
}

bool hf_native_send_batch(hf_call *call, hf_err *err)
{
    if (!hf_outlet_find(call, &(hf_outlet){0}, err))
        return false;
    hf_bytes text = hf_call_body(call);
    if (text.size > MAX_INLINE_BYTES) {
        hf_decode_then(call, decode, store, NULL);
        return true;
    }
    hf_draft draft = {0};
    bool stored = decode(text, &draft, err) && store(call, &draft, NULL, err);
    hf_draft_clear(&draft);
    return stored;
}
