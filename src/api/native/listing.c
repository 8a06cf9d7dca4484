#include "api/native/listing.h"

#include "api/handler.h"
#include "api/native/request.h"
#include "api/native/writer.h"

/* How many things a listing looks at before it lets other work run. */
enum { ITEMS_PER_SLICE = 200 };

typedef struct {
    hf_task task;
    hf_call *call;
    const hf_listing_form *form;
    size_t room;
    GString *examined, *listed; /* Positions. */
    GString *reply;
} listing;

/* Returns whether the page is complete. */
static bool list_slice(listing *self, bool *has_more)
{
    for (size_t work = 0; work < ITEMS_PER_SLICE; work++) {
        const void *item = self->form->next(self->call, self->examined);
        if (!item)
            return true;
        if (self->form->admits && !self->form->admits(self->call, item))
            continue;
        *has_more = self->room == 0 || self->reply->len >= HF_PAGE_FULL_BYTES;
        if (*has_more)
            return true;
        work += self->form->write(self->reply, self->call, item);
        g_string_assign(self->listed, self->examined->str);
        self->room--;
    }
    return false;
}

static void continue_listing(hf_task *task)
{
    listing *self = HF_OWNER(task, listing, task);
    bool has_more = false;
    hf_err err;
    if (!hf_tenant_check(hf_call_tenant(self->call), &err)) {
        hf_refuse(self->call, &err);
    } else if (list_slice(self, &has_more)) {
        hf_write_page_end(self->reply, has_more ? self->listed->str : NULL);
        hf_write_reply(self->call, 200, self->reply);
    } else {
        hf_task_yield(hf_call_runtime(self->call), task);
    }
}

static void ended(void *state, G_GNUC_UNUSED hf_reply_fate fate)
{
    listing *self = state;
    hf_task_cancel(&self->task);
    g_string_free(self->examined, TRUE);
    g_string_free(self->listed, TRUE);
    g_string_free(self->reply, TRUE);
    g_free(self);
}

bool hf_native_reply_listing(hf_call *call, const hf_listing_form *form, hf_err *err)
{
    static const hf_call_hooks hooks = {.ended = ended};
    size_t room = 0;
    g_autofree char *cursor = hf_native_query_text(call, "cursor", err);
    if (!cursor || !hf_native_read_limit(call, &room, err))
        return false;

    listing *self = g_new(listing, 1);
    *self = (listing){.task.run = continue_listing,
                      .call = call,
                      .form = form,
                      .room = room,
                      .examined = g_string_new(cursor),
                      .listed = g_string_new(NULL),
                      .reply = g_string_new("{")};
    hf_write_open(self->reply, form->name, '[');
    hf_call_attach(call, &hooks, self);
    continue_listing(&self->task);
    return true;
}
