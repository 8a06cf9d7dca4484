/* lookup.c: one message, found by its id, its messageId or its key in a store, as JSON or as its
 * raw body.
 *
 * A body is shown in JSON only if it is small. So a first browse finds the message and learns its
 * size, and a second reads the body if it is to be shown. */
#include "api/native/handlers.h"

#include "api/body.h"
#include "api/native/filter.h"
#include "api/native/headers.h"
#include "api/native/message.h"
#include "api/native/request.h"
#include "core/store.h"

enum { MAX_SHOWN_BODY_BYTES = 1024 * 1024 };

typedef struct lookup lookup;
struct lookup {
    hf_browser browser;
    hf_call *call;
    void (*keep)(lookup *self, const hf_queued *queued); /* Optional: copies for answer. */
    void (*answer)(lookup *self);
    bool wants_small_body;

    uint64_t id; /* Of the message, once that is known. */
    bool found;
    size_t body_size;
    GString *reply;
    hf_body_reply body;
};

static bool visit(hf_browser *browser, const hf_queued *queued)
{
    lookup *self = HF_OWNER(browser, lookup, browser);
    self->id = queued->id;
    self->found = true;
    self->body_size = queued->body_size;
    g_string_truncate(self->reply, 0);
    if (self->keep)
        self->keep(self, queued);
    /* One whose headers are unreadable matches every messageId, and must not hide the real one. */
    return queued->damaged && queued->message.message_id.size == 0;
}

static bool find(lookup *self, unsigned details, hf_err *err);

/* An entry that was there a moment ago may have been overwritten, and so have a new id. */
static bool find_again(lookup *self, hf_err *err)
{
    return hf_call_parameter(self->call, "key").data ? find(self, self->browser.details, err)
                                                     : hf_native_fail_no_message(self->call, err);
}

static void finished(hf_browser *browser, const hf_err *failure)
{
    lookup *self = HF_OWNER(browser, lookup, browser);
    hf_err err;
    if (failure)
        hf_refuse(self->call, failure);
    else if (self->found)
        self->answer(self);
    else if (!find_again(self, &err))
        hf_refuse(self->call, &err);
}

static void ended(void *state, G_GNUC_UNUSED hf_reply_fate fate)
{
    lookup *self = state;
    hf_browse_cancel(&self->browser);
    hf_selector_unref(self->browser.filter.selector);
    hf_body_reply_end(&self->body);
    g_string_free(self->reply, TRUE);
    g_free(self);
}

/* Browses for the message whose id is known, or else for the one that the path names. */
static bool find(lookup *self, unsigned details, hf_err *err)
{
    hf_queue *queue = hf_call_queue(self->call, err);
    if (!queue)
        return false;
    hf_bytes key = hf_call_parameter(self->call, "key");
    if (key.data && !hf_store_find(queue, key, &self->id, err))
        return false;
    hf_filter filter = {0};
    if (self->id != 0)
        filter = (hf_filter){.ids = &self->id, .id_count = 1};
    else if (!(filter.selector = hf_native_select_by_path(self->call, err)))
        return false;

    hf_selector_unref(self->browser.filter.selector);
    self->browser = (hf_browser){.filter = filter,
                                 .details = details,
                                 .actor = hf_call_actor(self->call),
                                 .visit = visit,
                                 .finished = finished};
    self->found = false;
    hf_browse(queue, &self->browser);
    return true;
}

static bool start(hf_call *call, lookup plan, unsigned details, hf_err *err)
{
    static const hf_call_hooks hooks = {.ended = ended};
    lookup *self = g_memdup2(&plan, sizeof plan);
    self->call = call;
    self->reply = g_string_new(NULL);
    hf_call_attach(call, &hooks, self);
    return find(self, details, err);
}

static void keep_json(lookup *self, const hf_queued *queued)
{
    hf_native_write_message(self->reply, hf_call_user(self->call), queued, self->browser.details,
                            NULL);
}

static void answer_json(lookup *self)
{
    unsigned details = self->browser.details;
    bool lacks_body = self->wants_small_body && !(details & HF_WITH_BODY) &&
                      self->body_size <= MAX_SHOWN_BODY_BYTES;
    hf_err err;
    if (!lacks_body)
        hf_reply(self->call, 200, "application/json", hf_bytes_of(self->reply));
    else if (!find(self, details | HF_WITH_BODY, &err))
        hf_refuse(self->call, &err);
}

bool hf_native_get_message(hf_call *call, hf_err *err)
{
    lookup plan = {.keep = keep_json, .answer = answer_json, .wants_small_body = true};
    if (!hf_native_query_flag(call, "body", &plan.wants_small_body, err))
        return false;
    plan.wants_small_body &= hf_user_has_role(hf_call_user(call), HF_NATIVE_BODY_ROLES);
    return start(call, plan, HF_WITH_ATTEMPTS, err);
}

static hf_bytes describe_body(hf_body_reply *body, const hf_queued *queued)
{
    const hf_message *message = &queued->message;
    hf_native_write_headers(body->call, queued);
    if (message->content_type.size > 0)
        return message->content_type;
    return hf_text(message->kind == HF_BODY_TEXT ? "text/plain; charset=utf-8"
                                                 : "application/octet-stream");
}

static void on_body_failed(hf_body_reply *body, const hf_err *failure)
{
    lookup *self = HF_OWNER(body, lookup, body);
    hf_err err = *failure;
    if (failure->code != HF_E_NO_MESSAGE || !find_again(self, &err))
        hf_refuse(self->call, &err);
}

static void answer_body(lookup *self)
{
    self->body =
        (hf_body_reply){.call = self->call, .describe = describe_body, .failed = on_body_failed};
    hf_body_reply_start(&self->body, self->id);
}

bool hf_native_get_body(hf_call *call, hf_err *err)
{
    return start(call, (lookup){.answer = answer_body}, 0, err);
}
