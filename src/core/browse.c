#include "core/browse.h"

#include "base/text.h"
#include "core/content.h"
#include "core/match.h"
#include "core/state.h"

const char *hf_cursor_format(hf_cursor cursor, char out[HF_CURSOR_TEXT_SIZE])
{
    out[0] = (char)('0' + cursor.major);
    hf_format_hex64(cursor.minor, out + 1);
    return out;
}

bool hf_cursor_parse(hf_bytes text, hf_cursor *cursor, hf_err *err)
{
    if (text.size != HF_CURSOR_TEXT_SIZE - 1 || !g_ascii_isdigit(text.data[0]) ||
        !hf_parse_hex64(text.data + 1, &cursor->minor))
        return hf_fail(err, HF_E_INVALID,
                       "'%.*s' is not a cursor; give the one from the page before", HF_SHOW(text));
    cursor->major = (uint64_t)(text.data[0] - '0');
    return true;
}

typedef enum { GO_ON, STOP, WAIT } step;

typedef struct {
    hf_browser *browser;
    hf_tenant *tenant;
    hf_prefilter prefilter;
    int64_t now_ms;
    int64_t budget;
} slice;

static bool wants_state(const hf_filter *filter, hf_state state)
{
    return filter->states == 0 || filter->states & 1U << state;
}

/* A filter cannot rule out a message that it cannot read, and damage must not look like absence. */
static bool is_selected(slice *work, const hf_queued *queued, hf_content_state content)
{
    return content == HF_ENVELOPE_DAMAGED ||
           hf_matches(work->browser->filter.selector, queued, &work->budget);
}

static bool has_text(const hf_filter *filter, const hf_queued *queued)
{
    hf_bytes body = queued->message.body;
    return filter->contains.size == 0 || queued->damaged ||
           memmem(body.data, body.size, filter->contains.data, filter->contains.size);
}

static step examine(slice *work, const hf_entry *entry)
{
    hf_browser *browser = work->browser;
    const hf_filter *filter = &browser->filter;
    if (entry->position > browser->horizon || !hf_prefilter_admits(&work->prefilter, entry) ||
        hf_entry_has_expired(entry, work->now_ms))
        return GO_ON;

    hf_queued queued;
    hf_err cause;
    unsigned details = browser->details | (filter->contains.size > 0 ? HF_WITH_BODY : 0);
    /* The envelope alone decides a selector, so the rest is read only for a match. */
    hf_content_state content = hf_content_load(work->tenant, entry, filter->selector ? 0 : details,
                                               &queued, &work->budget, &cause);
    if (content != HF_NOT_YET && !is_selected(work, &queued, content))
        return GO_ON;
    if (content != HF_NOT_YET && filter->selector && details)
        content = hf_content_load(work->tenant, entry, details, &queued, &work->budget, &cause);
    if (content == HF_NOT_YET)
        return WAIT;
    if (!has_text(filter, &queued))
        return GO_ON;

    if (!(browser->details & HF_WITH_BODY))
        queued.message.body = (hf_bytes){0};
    work->budget -= HF_COST_VISIT;
    browser->cursor = hf_entry_rank(entry);
    return browser->visit(browser, &queued) ? GO_ON : STOP;
}

static step examine_by_id(slice *work)
{
    const hf_index *index = &work->tenant->index;
    const hf_browser *browser = work->browser;
    hf_handle handle = hf_index_find(index, work->prefilter.id);
    const hf_entry *entry = handle ? hf_entry_at(index, handle) : NULL;
    bool is_ahead = entry && entry->queue_slot == browser->queue->slot &&
                    wants_state(&browser->filter, entry->state) &&
                    hf_rank_before(browser->cursor, hf_entry_rank(entry));
    return is_ahead && examine(work, entry) == WAIT ? WAIT : STOP;
}

/* Merges the sets of the wanted states. */
static step examine_in_order(slice *work)
{
    const hf_index *index = &work->tenant->index;
    hf_browser *browser = work->browser;
    hf_set_iterator heads[HF_STATE_COUNT] = {0};
    for (hf_state state = 0; state < HF_STATE_COUNT; state++) {
        if (wants_state(&browser->filter, state))
            heads[state] = hf_set_after(&browser->queue->in_state[state], browser->cursor);
    }
    for (; work->budget > 0; work->budget -= HF_COST_GLANCE) {
        const hf_entry *next = NULL;
        for (hf_state state = 0; state < HF_STATE_COUNT; state++) {
            const hf_entry *head =
                heads[state].handle ? hf_entry_at(index, heads[state].handle) : NULL;
            if (head && (!next || hf_rank_before(hf_entry_rank(head), hf_entry_rank(next))))
                next = head;
        }
        step result = next ? examine(work, next) : STOP;
        if (result != GO_ON)
            return result;
        browser->cursor = hf_entry_rank(next);
        hf_set_advance(&heads[next->state]);
    }
    return GO_ON;
}

static void detach(hf_browser *browser)
{
    if (browser->queue)
        g_queue_unlink(&browser->queue->browsers, &browser->link);
    browser->queue = NULL;
}

static void run(hf_task *task)
{
    hf_browser *browser = HF_OWNER(task, hf_browser, task);
    if (browser->queue) {
        hf_tenant *tenant = browser->queue->tenant;
        slice work = {browser, tenant, hf_prefilter_of(browser->filter.selector),
                      hf_now_ms(tenant->runtime), HF_SLICE};
        step result = work.prefilter.has_id ? examine_by_id(&work) : examine_in_order(&work);
        if (result == GO_ON)
            hf_task_yield(tenant->runtime, task);
        else if (result == WAIT)
            hf_tenant_retry_later(tenant, task);
        if (result != STOP)
            return;
    }
    detach(browser);
    g_autofree hf_err *failure = g_steal_pointer(&browser->failure);
    browser->finished(browser, failure);
}

void hf_browse(hf_queue *queue, hf_browser *browser)
{
    browser->queue = queue;
    browser->horizon = hf_journal_last_id(queue->tenant->journal);
    browser->link.data = browser;
    browser->task.run = run;
    g_queue_push_tail_link(&queue->browsers, &browser->link);
    hf_task_soon(queue->tenant->runtime, &browser->task);
}

void hf_browse_cancel(hf_browser *browser)
{
    detach(browser);
    hf_task_cancel(&browser->task);
    g_clear_pointer(&browser->failure, g_free);
}

void hf_browse_interrupt(hf_queue *queue, const hf_err *reason)
{
    while (queue->browsers.head) {
        hf_browser *browser = queue->browsers.head->data;
        detach(browser);
        browser->failure = g_memdup2(reason, sizeof *reason);
        hf_task_soon(queue->tenant->runtime, &browser->task);
    }
}
