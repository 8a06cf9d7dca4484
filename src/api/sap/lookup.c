#include "api/sap/lookup.h"

#include "api/handler.h"
#include "api/sap/sap.h"
#include "api/sap/selection.h"
#include "api/services.h"
#include "core/store.h"

typedef struct {
    hf_browser browser;
    hf_sap_request *request;
    hf_sap_lookup plan;
    uint64_t id; /* 0 while only the sender's id is known. */
    bool found, damaged;
    hf_task go_on;
} lookup;

static bool visit(hf_browser *browser, const hf_queued *queued)
{
    lookup *self = HF_OWNER(browser, lookup, browser);
    /* One whose headers are unreadable matches any sender's id, and must not pass for it. */
    self->damaged = queued->damaged && self->id == 0 && queued->message.message_id.size == 0;
    if (self->damaged)
        return true;
    self->found = true;
    self->id = queued->id;
    if (self->plan.keep)
        self->plan.keep(self->request, queued);
    return false;
}

static void go_on(hf_task *task)
{
    lookup *self = HF_OWNER(task, lookup, go_on);
    hf_call *call = self->request->call;
    hf_err err;
    if (!self->plan.then(self->request, self->id, &err))
        hf_retry_or_refuse(call, task, &err);
}

static void finished(hf_browser *browser, const hf_err *failure)
{
    lookup *self = HF_OWNER(browser, lookup, browser);
    if (!failure && self->found) {
        go_on(&self->go_on);
        return;
    }
    hf_err err;
    hf_err_set(&err, self->damaged ? HF_E_DAMAGED : HF_E_NO_MESSAGE, "%s '%.*s' %s '%.*s'",
               hf_kind_name(self->plan.kind), HF_SHOW(self->plan.destination),
               self->damaged ? "is damaged on disk, and cannot give" : "has no message",
               HF_SHOW(self->plan.key));
    hf_refuse(self->request->call, failure ? failure : &err);
}

static void release(void *state)
{
    lookup *self = state;
    hf_browse_cancel(&self->browser);
    hf_task_cancel(&self->go_on);
    hf_selector_unref(self->browser.filter.selector);
    g_free(self);
}

static bool select_key(lookup *self, const hf_queue *queue, hf_err *err)
{
    hf_filter *filter = &self->browser.filter;
    if (self->plan.kind == HF_STORE) {
        *filter = (hf_filter){.ids = &self->id, .id_count = 1};
        return hf_store_find(queue, self->plan.key, &self->id, err);
    }
    g_autoptr(GString) terms = g_string_new(NULL);
    return hf_sap_require_id(terms, self->request->call, self->plan.key, &self->id, err) &&
           (filter->selector = hf_selector_parse(hf_bytes_of(terms), err));
}

bool hf_sap_look_up(hf_sap_request *request, hf_sap_lookup plan, hf_err *err)
{
    lookup *self = g_new(lookup, 1);
    *self = (lookup){.browser = {.sequence = HF_OLDEST_FIRST,
                                 .actor = hf_call_actor(request->call),
                                 .visit = visit,
                                 .finished = finished},
                     .request = request,
                     .plan = plan,
                     .go_on.run = go_on};
    hf_sap_attach(request, self, release);
    hf_queue *queue = hf_call_find(request->call, plan.kind, plan.destination, err);
    if (!queue || !select_key(self, queue, err))
        return false;
    hf_browse(queue, &self->browser);
    return true;
}

bool hf_sap_then_finish(hf_sap_request *request, G_GNUC_UNUSED uint64_t id,
                        G_GNUC_UNUSED hf_err *err)
{
    hf_sap_finish(request);
    return true;
}

static void end_download(void *state)
{
    ((hf_sap_state *)state)->downloads--;
}

bool hf_sap_begin_download(hf_sap_request *request, hf_err *err)
{
    hf_sap_state *shared = hf_call_sap(request->call);
    if (shared->downloads >= shared->max_downloads)
        return hf_fail(err, HF_E_UNAVAILABLE,
                       "the limit of %zu downloads at a time is reached; try again, or raise "
                       "sap-max-downloads",
                       shared->max_downloads);
    shared->downloads++;
    hf_sap_attach(request, shared, end_download);
    return true;
}

static void refuse_body(hf_body_reply *body, const hf_err *failure)
{
    hf_refuse(body->call, failure);
}

void hf_sap_send_body(hf_sap_request *request, hf_body_reply *body, uint64_t id)
{
    body->call = request->call;
    body->failed = refuse_body;
    hf_body_reply_start(body, id);
}
