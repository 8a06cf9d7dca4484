/* browse.c: a page of a queue's messages, without their bodies. */
#include "api/native/handlers.h"

#include "api/native/message.h"
#include "api/native/request.h"
#include "api/native/writer.h"
#include "core/browse.h"
#include "http/list.h"

/* A page that holds this much takes no more. */
enum { PAGE_FULL_BYTES = 4 * 1024 * 1024 };

typedef struct {
    hf_browser browser;
    hf_call *call;
    size_t room;
    hf_cursor last;
    bool has_more;
    GString *reply;
} page;

/* Goes on to one match past a full page, so that the last page is known to be the last. */
static bool visit(hf_browser *browser, const hf_queued *queued)
{
    page *self = HF_OWNER(browser, page, browser);
    self->has_more = self->room == 0 || self->reply->len >= PAGE_FULL_BYTES;
    if (self->has_more)
        return false;
    hf_native_write_message(self->reply, queued, 0, NULL);
    self->last = browser->cursor;
    self->room--;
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

static bool read_states(hf_bytes list, unsigned *states, hf_err *err)
{
    while (list.data) {
        hf_bytes name = hf_trim(hf_cut(&list, ','));
        hf_state state = 0;
        while (state < HF_STATE_COUNT &&
               !hf_equal_ignoring_case(name, hf_text(hf_state_name(state))))
            state++;
        if (state == HF_STATE_COUNT)
            return hf_fail(err, HF_E_INVALID, "'state' takes ready, delayed or leased, not '%.*s'",
                           HF_SHOW(name));
        *states |= 1U << state;
    }
    return true;
}

static bool read_selector(const hf_call *call, hf_selector **selector, hf_err *err)
{
    hf_bytes correlation_id = hf_native_query(call, "correlationId");
    if (!hf_is_utf8(correlation_id))
        return hf_fail(err, HF_E_INVALID, "'correlationId' must be UTF-8");
    if (!hf_native_read_selector(hf_native_query(call, "selector"), selector, err))
        return false;
    if (!correlation_id.data)
        return true;

    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(hf_selector) own = g_steal_pointer(selector);
    if (own)
        g_string_printf(text, "(%s)", hf_selector_text(own));
    hf_selector_require(text, "JMSCorrelationID",
                        (hf_value){.type = HF_STRING, .string = correlation_id});
    return hf_native_read_selector(hf_bytes_of(text), selector, err);
}

static bool read_filter(const hf_call *call, hf_filter *filter, hf_err *err)
{
    filter->contains = hf_native_query(call, "contains");
    if (filter->contains.data &&
        !hf_user_may(hf_call_user(call), HF_NATIVE_BODY_ROLES, (hf_bytes){0}, err))
        return hf_wrap(err, "'contains' searches bodies");
    return read_states(hf_native_query(call, "state"), &filter->states, err) &&
           read_selector(call, &filter->selector, err);
}

bool hf_native_browse(hf_call *call, hf_err *err)
{
    static const hf_call_hooks hooks = {.ended = ended};
    hf_queue *queue = hf_call_queue(call, err);
    if (!queue)
        return false;
    page *self = g_new(page, 1);
    *self = (page){.browser = {.visit = visit, .finished = finished},
                   .call = call,
                   .reply = g_string_new("{\"messages\":[")};
    hf_call_attach(call, &hooks, self);

    hf_bytes cursor = hf_native_query(call, "cursor");
    if (!read_filter(call, &self->browser.filter, err) ||
        !hf_native_read_limit(call, &self->room, err) ||
        (cursor.data && !hf_cursor_parse(cursor, &self->browser.cursor, err)))
        return false;
    hf_browse(queue, &self->browser);
    return true;
}
