/* metrics.c: the Prometheus text format, for the user's tenant or for all of an owner's.
 *
 * A scrape runs in slices, one tenant after another, and awaits the sync of each. The format wants
 * the samples of a family together, so each family has a buffer of its own until the end. */
#include "api/native/handlers.h"

#include "api/native/observe.h"
#include "core/queue.h"

#include <inttypes.h>

enum { DESTINATIONS_PER_SLICE = 200 };

typedef enum { SERVING, ALERTS, MESSAGES, OLDEST_AGE, DEAD_LETTERED, EXPIRED, FAMILY_COUNT } family;

/* clang-format off */
static const struct {
    const char *name, *type, *help;
} families[FAMILY_COUNT] = {
    [SERVING]       = {"holdfast_tenant_serving",      "gauge",   "1 while the tenant is serving."},
    [ALERTS]        = {"holdfast_alerts",              "gauge",   "Active alerts."},
    [MESSAGES]      = {"holdfast_messages",            "gauge",   "Messages in a queue or store."},
    [OLDEST_AGE]    = {"holdfast_oldest_age_seconds",  "gauge",   "Of the oldest message; 0 if there is none."},
    [DEAD_LETTERED] = {"holdfast_dead_lettered_total", "counter", "Messages that failed for good."},
    [EXPIRED]       = {"holdfast_expired_total",       "counter", "Messages that expired."},
};
/* clang-format on */

typedef struct {
    hf_call *call;
    hf_runtime *runtime;
    hf_task task;
    hf_waiter waiter;
    hf_tenant *tenant; /* NULL after the last. */
    hf_kind kind;
    char examined[HF_MAX_NAME_LENGTH + 1]; /* The next destination is the first after this. */
    GString *samples[FAMILY_COUNT];
} scrape;

/* Names are printable ASCII, for which C's escapes are those of the format. */
static void add_label(GString *labels, const char *name, const char *value)
{
    g_autofree char *escaped = g_strescape(value, NULL);
    g_string_append_printf(labels, "%s%s=\"%s\"", labels->len > 0 ? "," : "", name, escaped);
}

static GString *tenant_labels(const scrape *self)
{
    GString *labels = g_string_new(NULL);
    add_label(labels, "tenant", hf_tenant_name(self->tenant));
    return labels;
}

static void add_sample(scrape *self, family which, const GString *labels, uint64_t value)
{
    g_string_append_printf(self->samples[which], "%s{%s} %" PRIu64 "\n", families[which].name,
                           labels->str, value);
}

/* The same with one more label. */
static void add_sample_by(scrape *self, family which, GString *labels, const char *name,
                          const char *text, uint64_t value)
{
    size_t length = labels->len;
    add_label(labels, name, text);
    add_sample(self, which, labels, value);
    g_string_truncate(labels, length);
}

static void add_destination(scrape *self, const hf_queue *queue)
{
    g_autoptr(GString) labels = tenant_labels(self);
    add_label(labels, "queue", hf_queue_name(queue));
    add_label(labels, "type", hf_kind_name(self->kind));

    hf_queue_stats stats = hf_queue_get_stats(queue);
    for (hf_state state = 0; state < HF_STATE_COUNT; state++)
        add_sample_by(self, MESSAGES, labels, "state", hf_state_name(state), stats.in_state[state]);
    int64_t age_ms = stats.depth > 0 ? hf_now_ms(self->runtime) - stats.oldest_ms : 0;
    add_sample(self, OLDEST_AGE, labels, (uint64_t)MAX(age_ms, 0) / 1000);
    add_sample(self, DEAD_LETTERED, labels, stats.dead_lettered);
    add_sample(self, EXPIRED, labels, stats.expired);
}

/* Returns whether the tenant has no more. */
static bool add_some_destinations(scrape *self)
{
    for (int i = 0; i < DESTINATIONS_PER_SLICE && self->kind <= HF_STORE; i++) {
        const hf_queue *queue = hf_tenant_next(self->tenant, self->kind, self->examined);
        g_strlcpy(self->examined, queue ? hf_queue_name(queue) : "", sizeof self->examined);
        if (!queue)
            self->kind++;
        else if (hf_user_reaches(hf_call_user(self->call), hf_text(self->examined)))
            add_destination(self, queue);
    }
    return self->kind > HF_STORE;
}

static void add_tenant(scrape *self)
{
    hf_err reason;
    bool serving = hf_tenant_check(self->tenant, &reason);
    if (!serving && reason.code == HF_E_NO_TENANT) /* Deleted during the scrape. */
        return;
    uint64_t counts[HF_ALERT_KIND_COUNT] = {0};
    g_autoptr(GPtrArray) alerts = hf_alerts_list(self->tenant);
    for (guint i = 0; i < alerts->len; i++) {
        const hf_alert *alert = alerts->pdata[i];
        counts[alert->kind] += hf_native_sees_alert(self->call, alert);
    }
    g_autoptr(GString) labels = tenant_labels(self);
    for (hf_alert_kind kind = 0; kind < HF_ALERT_KIND_COUNT; kind++)
        add_sample_by(self, ALERTS, labels, "kind", hf_alert_kind_name(kind), counts[kind]);
    add_sample(self, SERVING, labels, serving);
}

static void answer(scrape *self)
{
    GString *out = self->samples[0];
    for (family which = 1; which < FAMILY_COUNT; which++)
        hf_append(out, hf_bytes_of(self->samples[which]));
    hf_reply(self->call, 200, "text/plain; version=0.0.4; charset=utf-8", hf_bytes_of(out));
}

/* The first, if there is none yet. */
static hf_tenant *next_tenant(const scrape *self)
{
    if (!hf_user_has_role(hf_call_user(self->call), HF_ROLE_OWNER))
        return self->tenant ? NULL : hf_call_tenant(self->call);
    return hf_broker_next_tenant(hf_call_broker(self->call),
                                 self->tenant ? hf_tenant_name(self->tenant) : "");
}

static void advance(scrape *self)
{
    hf_tenant *next = next_tenant(self);
    hf_tenant_unref(self->tenant);
    self->tenant = next ? hf_tenant_ref(next) : NULL;
    self->kind = HF_QUEUE;
}

static void run_slice(hf_task *task)
{
    scrape *self = HF_OWNER(task, scrape, task);
    if (self->kind > HF_STORE)
        advance(self);
    if (!self->tenant) {
        answer(self);
    } else if (add_some_destinations(self)) {
        add_tenant(self);
        hf_native_await_if_serving(self->tenant, &self->waiter);
    } else {
        hf_task_yield(self->runtime, task);
    }
}

static void synced(hf_waiter *waiter, const hf_err *failure)
{
    scrape *self = HF_OWNER(waiter, scrape, waiter);
    if (failure)
        hf_refuse(self->call, failure);
    else
        hf_task_yield(self->runtime, &self->task);
}

static void ended(void *state, G_GNUC_UNUSED hf_reply_fate fate)
{
    scrape *self = state;
    hf_task_cancel(&self->task);
    hf_waiter_cancel(&self->waiter);
    hf_tenant_unref(self->tenant);
    for (family which = 0; which < FAMILY_COUNT; which++)
        g_string_free(self->samples[which], TRUE);
    g_free(self);
}

bool hf_native_get_metrics(hf_call *call, G_GNUC_UNUSED hf_err *err)
{
    static const hf_call_hooks hooks = {.ended = ended};
    scrape *self = g_new(scrape, 1);
    *self = (scrape){.call = call,
                     .runtime = hf_broker_runtime(hf_call_broker(call)),
                     .task.run = run_slice,
                     .waiter.done = synced};
    for (family which = 0; which < FAMILY_COUNT; which++) {
        const char *name = families[which].name;
        self->samples[which] = g_string_new(NULL);
        g_string_printf(self->samples[which], "# HELP %s %s\n# TYPE %s %s\n", name,
                        families[which].help, name, families[which].type);
    }
    hf_call_attach(call, &hooks, self);
    advance(self);
    run_slice(&self->task);
    return true;
}
