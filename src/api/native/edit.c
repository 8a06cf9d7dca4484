/* edit.c: replacing a message by one that differs in the fields that the request gives.
 *
 * The request is decoded on another thread, a browse fills in the rest from the original, and then
 * the core swaps the two. That browse shows nobody a body, so it is no download. */
#include "api/native/handlers.h"

#include "api/body_kind.h"
#include "api/handler.h"
#include "api/native/decoding.h"
#include "api/native/filter.h"
#include "api/native/request.h"
#include "api/native/writer.h"
#include "core/browse.h"
#include "core/edit.h"

#include <inttypes.h>

typedef struct {
    hf_call *call;
    hf_task step;
    hf_decoding *decoding;
    hf_draft *draft;
    hf_browser browser;
    size_t matches;
    uint64_t id;
    bool damaged;
} editing;

static bool gives_any(json_object *fields)
{
    json_object_iter member;
    json_object_object_foreachC (fields, member) {
        if (member.val)
            return true;
    }
    return false;
}

static bool decode(hf_bytes text, hf_draft *draft, hf_err *err)
{
    if (!(draft->json = hf_json_parse_object(text, err)))
        return false;
    if (!gives_any(draft->json))
        return hf_fail(err, HF_E_INVALID, "give at least one field to change");
    hf_draft_reserve(draft, 1);
    return hf_draft_read(draft, 0, draft->json, HF_FOR_EDITING, err);
}

static void inherit_bytes(hf_draft *draft, hf_bytes *field, hf_bytes original)
{
    if (field->data)
        return;
    void *copy = g_memdup2(original.data, original.size);
    g_ptr_array_add(draft->buffers, copy);
    *field = (hf_bytes){copy, original.size};
}

/* Bytes with no kind are taken for a new encoding of the map, stream or object that was there. */
static void inherit_kind(hf_message *message, hf_body_kind original, bool is_encoded)
{
    if (!message->body.data || (is_encoded && original >= HF_BODY_MAP))
        message->kind = original;
    else if (message->kind == HF_BODY_BYTES) /* The content type may only now be known. */
        message->kind = hf_body_kind_of(message);
}

static bool gives(const hf_draft *draft, const char *name)
{
    return json_object_object_get(draft->json, name) != NULL;
}

static void inherit(hf_draft *draft, const hf_message *original)
{
    hf_message *message = &draft->messages[0].message;
    inherit_bytes(draft, &message->message_id, original->message_id);
    inherit_bytes(draft, &message->correlation_id, original->correlation_id);
    inherit_bytes(draft, &message->key, original->key);
    inherit_bytes(draft, &message->type, original->type);
    inherit_bytes(draft, &message->reply_to, original->reply_to);
    inherit_bytes(draft, &message->content_type, original->content_type);
    inherit_bytes(draft, &message->properties, original->properties);
    inherit_bytes(draft, &message->topic, original->topic);
    if (!gives(draft, "replyTo") && !gives(draft, "replyToKind"))
        message->reply_kind = original->reply_kind;
    if (!gives(draft, "persistent"))
        message->non_persistent = original->non_persistent;
    if (message->timestamp_ms == 0)
        message->timestamp_ms = original->timestamp_ms;
    if (!gives(draft, "priority"))
        message->priority = original->priority;
    if (!draft->notes[0].has_kind)
        inherit_kind(message, original->kind, gives(draft, "bodyBase64"));
    inherit_bytes(draft, &message->body, original->body);
}

/* Goes on to a second match, since a sender's messageId need not be unique. */
static bool visit(hf_browser *browser, const hf_queued *queued)
{
    editing *self = HF_OWNER(browser, editing, browser);
    if (++self->matches > 1)
        return false;
    self->id = queued->id;
    self->damaged = queued->damaged;
    inherit(self->draft, &queued->message);
    return true;
}

static bool check_original(const editing *self, hf_err *err)
{
    if (self->matches == 0)
        return hf_native_fail_no_message(self->call, err);
    if (self->matches > 1)
        return hf_fail(err, HF_E_CONFLICT, "several messages have that messageId; give an id");
    return !self->damaged ||
           hf_fail(err, HF_E_DAMAGED,
                   "what this edit would keep of message %" PRIu64 " is damaged on disk", self->id);
}

static void replace(hf_task *task)
{
    editing *self = HF_OWNER(task, editing, step);
    hf_err err;
    hf_edited edited;
    hf_queue *queue = hf_call_queue(self->call, &err);
    if (!queue || !check_original(self, &err) ||
        !hf_edit(queue, self->id, &self->draft->messages[0].message, hf_call_actor(self->call),
                 &edited, &err)) {
        hf_retry_or_refuse(self->call, task, &err);
        return;
    }
    g_autoptr(GString) out = g_string_new("{");
    hf_write_id(out, "id", edited.id);
    hf_write_open(out, "original", '{');
    hf_write_string(out, "store", hf_text(edited.store));
    hf_write_string(out, "key", hf_text(edited.key));
    hf_write_close(out, '}');
    hf_write_reply(self->call, 200, out);
}

static void browsed(hf_browser *browser, const hf_err *failure)
{
    editing *self = HF_OWNER(browser, editing, browser);
    self->step.run = replace;
    if (failure)
        hf_refuse(self->call, failure);
    else
        replace(&self->step);
}

static void find_original(hf_task *task)
{
    editing *self = HF_OWNER(task, editing, step);
    hf_err err;
    hf_queue *queue = hf_call_queue(self->call, &err);
    if (!queue || !(self->draft = hf_decoding_result(self->decoding, &err)) ||
        !(self->browser.filter.selector = hf_native_select_by_path(self->call, &err))) {
        hf_refuse(self->call, &err);
        return;
    }
    self->browser.details = self->draft->messages[0].message.body.data ? 0 : HF_WITH_BODY;
    hf_browse(queue, &self->browser);
}

static void ended(void *state, G_GNUC_UNUSED hf_reply_fate fate)
{
    editing *self = state;
    hf_browse_cancel(&self->browser);
    hf_selector_unref(self->browser.filter.selector);
    hf_decoding_end(self->decoding);
    g_free(self);
}

static bool check_rights(const hf_call *call, const hf_queue *queue, hf_err *err)
{
    char originals[HF_MAX_NAME_LENGTH + 1];
    hf_originals_name(queue, originals);
    return hf_native_needs(call, HF_NATIVE_BODY_ROLES, "an edit handles bodies", err) &&
           (hf_user_may(hf_call_user(call), 0, hf_text(originals), err) ||
            hf_wrap(err, "the store that keeps the original"));
}

bool hf_native_edit(hf_call *call, hf_err *err)
{
    static const hf_call_hooks hooks = {.ended = ended};
    hf_queue *queue = hf_call_queue(call, err);
    if (!queue || !check_rights(call, queue, err))
        return false;
    editing *self = g_new(editing, 1);
    *self = (editing){
        .call = call, .step.run = find_original, .browser = {.visit = visit, .finished = browsed}};
    self->decoding = hf_decoding_start(call, decode, &self->step);
    hf_call_attach(call, &hooks, self);
    return true;
}
