#include "api/native/page.h"

#include "api/native/filter.h"
#include "api/native/message.h"
#include "api/native/request.h"
#include "api/native/writer.h"

typedef struct {
    hf_browser browser;
    hf_call *call;
    hf_page_form form;
    size_t room;
    hf_cursor last;
    bool has_more;
    GString *reply;
} page;

static bool is_full(const page *self)
{
    return self->room == 0 || self->reply->len >= HF_PAGE_FULL_BYTES;
}

static bool is_recent(const hf_browser *browser, int64_t arrived_ms)
{
    return arrived_ms >= HF_OWNER(browser, page, browser)->form.earliest_ms;
}

/* Goes on to one match past a full page, so that the last page is known to be the last. */
static bool visit(hf_browser *browser, const hf_queued *queued)
{
    page *self = HF_OWNER(browser, page, browser);
    if (self->form.admits && !self->form.admits(self->call, queued))
        return true;
    self->has_more = is_full(self);
    if (self->has_more)
        return false;
    if (self->form.write)
        self->form.write(self->reply, hf_call_user(self->call), queued);
    else
        hf_native_write_message(self->reply, hf_call_user(self->call), queued, self->form.parts,
                                NULL);
    self->last = browser->cursor;
    self->room--;
    if (is_full(self))
        browser->details = 0; /* That match is not shown, and must not count as a download. */
    return true;
}

static void finished(hf_browser *browser, const hf_err *failure)
{
    page *self = HF_OWNER(browser, page, browser);
    if (failure) {
        hf_refuse(self->call, failure);
        return;
    }
    char cursor[HF_CURSOR_TEXT_SIZE];
    hf_write_page_end(self->reply, self->has_more ? hf_cursor_format(self->last, cursor) : NULL);
    hf_write_reply(self->call, 200, self->reply);
}

static void ended(void *state, G_GNUC_UNUSED hf_reply_fate fate)
{
    page *self = state;
    hf_browse_cancel(&self->browser);
    hf_selector_unref(self->browser.filter.selector);
    g_string_free(self->reply, TRUE);
    g_free(self);
}

/* The result belongs to call. */
static hf_browser *prepare(hf_call *call, hf_page_form form, hf_err *err)
{
    static const hf_call_hooks hooks = {.ended = ended};
    page *self = g_new(page, 1);
    *self = (page){.browser = {.details = form.details,
                               .sequence = form.sequence,
                               .actor = hf_call_actor(call),
                               .visit = visit,
                               .wants_arrival = form.earliest_ms ? is_recent : NULL,
                               .finished = finished},
                   .call = call,
                   .form = form,
                   .reply = g_string_new("{")};
    hf_write_open(self->reply, form.name, '[');
    hf_call_attach(call, &hooks, self);

    hf_bytes cursor = hf_native_query(call, "cursor");
    bool valid = hf_native_read_filter(call, &self->browser.filter, err) &&
                 hf_native_read_limit(call, &self->room, err) &&
                 (!cursor.data || hf_cursor_parse(cursor, &self->browser.cursor, err));
    return valid ? &self->browser : NULL;
}

bool hf_native_reply_page(hf_call *call, hf_queue *queue, hf_page_form form, hf_err *err)
{
    hf_browser *browser = prepare(call, form, err);
    if (!browser)
        return false;
    if (queue)
        hf_browse(queue, browser);
    else
        hf_search(hf_call_tenant(call), browser);
    return true;
}

bool hf_native_reply_log_page(hf_call *call, const char *log, hf_page_form form, hf_err *err)
{
    hf_queue *queue = hf_tenant_find(hf_call_tenant(call), HF_LOG, hf_text(log), err);
    if (queue)
        return hf_native_reply_page(call, queue, form, err);
    hf_browser *browser = err->code == HF_E_NO_QUEUE ? prepare(call, form, err) : NULL;
    if (!browser)
        return false;
    finished(browser, NULL);
    return true;
}
