/* lookup.c: one message, found by its id or its messageId, as JSON or as its raw body.
 *
 * A body is shown in JSON only if it is small. So a first browse finds the message and learns its
 * size, and a second reads the body if it is to be shown. */
#include "api/native/handlers.h"

#include "api/native/message.h"
#include "api/native/request.h"
#include "api/native/writer.h"
#include "core/browse.h"
#include "core/ids.h"

#include <inttypes.h>

enum { MAX_SHOWN_BODY_BYTES = 1024 * 1024 };

typedef struct lookup lookup;
struct lookup {
    hf_browser browser;
    hf_call *call;
    void (*keep)(lookup *self, const hf_queued *queued); /* Copies what answer needs. */
    void (*answer)(lookup *self);

    uint64_t id; /* 0 until the message is found. */
    size_t body_size;
    bool damaged;
    char *content_type;
    GString *reply;
};

static bool visit(hf_browser *browser, const hf_queued *queued)
{
    lookup *self = HF_OWNER(browser, lookup, browser);
    self->id = queued->id;
    self->body_size = queued->body_size;
    self->damaged = queued->damaged;
    g_string_truncate(self->reply, 0);
    self->keep(self, queued);
    /* One whose headers are unreadable matches every messageId, and must not hide the real one. */
    return queued->damaged && queued->message.message_id.size == 0;
}

static bool fail_missing(const hf_call *call, hf_err *err)
{
    hf_bytes queue = hf_call_parameter(call, "queue");
    hf_bytes id = hf_call_parameter(call, "id");
    return hf_fail(err, HF_E_NO_MESSAGE, "queue '%.*s' has no message '%.*s'", HF_SHOW(queue),
                   HF_SHOW(id));
}

static void finished(hf_browser *browser, const hf_err *failure)
{
    lookup *self = HF_OWNER(browser, lookup, browser);
    hf_err err;
    if (!failure && self->id == 0) {
        fail_missing(self->call, &err);
        failure = &err;
    }
    if (failure)
        hf_refuse(self->call, failure);
    else
        self->answer(self);
}

static void ended(void *state, G_GNUC_UNUSED hf_reply_fate fate)
{
    lookup *self = state;
    hf_browse_cancel(&self->browser);
    hf_selector_unref(self->browser.filter.selector);
    g_free(self->content_type);
    g_string_free(self->reply, TRUE);
    g_free(self);
}

/* Browses for the first message whose field has this value. */
static bool find(lookup *self, const char *field, hf_value value, unsigned details, hf_err *err)
{
    hf_queue *queue = hf_call_queue(self->call, err);
    if (!queue)
        return false;
    g_autoptr(GString) text = g_string_new(NULL);
    hf_selector_require(text, field, value);
    hf_selector *selector = hf_selector_parse(hf_bytes_of(text), err);
    if (!selector)
        return fail_missing(self->call, err); /* What no selector can say, no message has. */

    hf_selector_unref(self->browser.filter.selector);
    self->browser = (hf_browser){.filter.selector = selector,
                                 .details = details,
                                 .actor = hf_call_actor(self->call),
                                 .visit = visit,
                                 .finished = finished};
    self->id = 0;
    hf_browse(queue, &self->browser);
    return true;
}

static bool find_by_id(lookup *self, uint64_t id, unsigned details, hf_err *err)
{
    return find(self, HF_FIELD_ID, (hf_value){.type = HF_LONG, .integer = (int64_t)id}, details,
                err);
}

/* Looks for the message that the path names. plan gives keep and answer. */
static bool start(hf_call *call, lookup plan, unsigned details, hf_err *err)
{
    static const hf_call_hooks hooks = {.ended = ended};
    lookup *self = g_memdup2(&plan, sizeof plan);
    self->call = call;
    self->reply = g_string_new(NULL);
    hf_call_attach(call, &hooks, self);

    hf_bytes name = hf_call_parameter(call, "id");
    int64_t number = 0;
    uint64_t id = 0;
    if (hf_parse_integer(name, "id", 0, INT64_MAX, &number, err))
        return find_by_id(self, (uint64_t)number, details, err);
    if (hf_parse_made_message_id(hf_tenant_name(hf_call_tenant(call)), name, &id))
        return find_by_id(self, id, details, err);
    return find(self, "JMSMessageID", (hf_value){.type = HF_STRING, .string = name}, details, err);
}

static void keep_json(lookup *self, const hf_queued *queued)
{
    hf_native_write_message(self->reply, queued, self->browser.details, NULL);
}

static void answer_json(lookup *self)
{
    unsigned details = self->browser.details;
    bool lacks_body = !(details & HF_WITH_BODY) && self->body_size <= MAX_SHOWN_BODY_BYTES &&
                      hf_user_has_role(hf_call_user(self->call), HF_NATIVE_BODY_ROLES);
    hf_err err;
    if (!lacks_body)
        hf_reply(self->call, 200, "application/json", hf_bytes_of(self->reply));
    else if (!find_by_id(self, self->id, details | HF_WITH_BODY, &err))
        hf_refuse(self->call, &err);
}

bool hf_native_get_message(hf_call *call, hf_err *err)
{
    return start(call, (lookup){.keep = keep_json, .answer = answer_json}, HF_WITH_ATTEMPTS, err);
}

static void keep_body(lookup *self, const hf_queued *queued)
{
    const hf_message *message = &queued->message;
    hf_bytes type = message->content_type;
    if (type.size == 0)
        type = hf_text(message->kind == HF_BODY_TEXT ? "text/plain; charset=utf-8"
                                                     : "application/octet-stream");
    g_free(self->content_type);
    self->content_type = g_strndup(type.data, type.size);
    hf_append(self->reply, message->body);
}

static void answer_body(lookup *self)
{
    hf_call *call = self->call;
    if (self->damaged) {
        hf_err err;
        hf_err_set(&err, HF_E_DAMAGED, "the body of message %" PRIu64 " is damaged on disk",
                   self->id);
        hf_refuse(call, &err);
        return;
    }
    /* The sender chose the body and its type, so a browser must not run it as a page of ours. */
    hf_reply_header(call, "Content-Disposition", HF_LITERAL("attachment"));
    hf_reply_header(call, "Content-Security-Policy", HF_LITERAL("sandbox; default-src 'none'"));
    hf_reply(call, 200, self->content_type, hf_bytes_of(self->reply));
}

bool hf_native_get_body(hf_call *call, hf_err *err)
{
    return start(call, (lookup){.keep = keep_body, .answer = answer_body}, HF_WITH_BODY, err);
}
