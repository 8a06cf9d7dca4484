/* alerts.c: the alerts of a tenant that lie in the user's reach. */
#include "api/native/handlers.h"

#include "api/native/observe.h"
#include "api/native/writer.h"
#include "api/reach.h"
#include "push/alert_json.h"

enum { MAX_LISTED_ALERTS = 1000 };

typedef struct {
    hf_waiter waiter;
    hf_call *call;
    size_t count;
    GString *reply;
} listing;

static void write_alert(GString *out, const hf_call *call, hf_alert alert)
{
    g_autofree char *text = hf_shown_text(hf_call_user(call), hf_text(alert.text));
    alert.text = text;
    if (alert.kind == HF_ALERT_DEAD_LETTERED)
        alert.subject = hf_shown_name(hf_call_user(call), alert.subject);
    g_autoptr(json_object) json = hf_alert_to_json(hf_call_tenant(call), &alert);
    hf_write_raw(out, NULL, hf_json_text(json));
}

static void add_alerts(listing *self, const GPtrArray *alerts, bool of_whole_tenant)
{
    for (guint i = 0; i < alerts->len; i++) {
        const hf_alert *alert = alerts->pdata[i];
        if (of_whole_tenant != !alert->destination || !hf_native_sees_alert(self->call, alert) ||
            ++self->count > MAX_LISTED_ALERTS)
            continue;
        write_alert(self->reply, self->call, *alert);
    }
}

static void synced(hf_waiter *waiter, const hf_err *failure)
{
    listing *self = HF_OWNER(waiter, listing, waiter);
    if (failure) {
        hf_refuse(self->call, failure);
        return;
    }
    hf_write_close(self->reply, ']');
    if (self->count > MAX_LISTED_ALERTS)
        hf_write_integer(self->reply, "omitted", (int64_t)(self->count - MAX_LISTED_ALERTS));
    hf_write_reply(self->call, 200, self->reply);
}

static void ended(void *state, G_GNUC_UNUSED hf_reply_fate fate)
{
    listing *self = state;
    hf_waiter_cancel(&self->waiter);
    g_string_free(self->reply, TRUE);
    g_free(self);
}

bool hf_native_list_alerts(hf_call *call, G_GNUC_UNUSED hf_err *err)
{
    static const hf_call_hooks hooks = {.ended = ended};
    listing *self = g_new(listing, 1);
    *self = (listing){.waiter.done = synced, .call = call, .reply = g_string_new("{\"alerts\":[")};
    hf_call_attach(call, &hooks, self);

    g_autoptr(GPtrArray) alerts = hf_alerts_list(hf_call_tenant(call));
    add_alerts(self, alerts, true); /* First, so that no flood of others can hide them. */
    add_alerts(self, alerts, false);
    hf_native_await_if_serving(hf_call_tenant(call), &self->waiter);
    return true;
}
