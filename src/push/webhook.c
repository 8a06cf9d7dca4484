#include "push/webhook.h"

#include "base/log.h"
#include "push/alert_json.h"
#include "push/flow.h"
#include "push/sender.h"

enum {
    MAX_WAITING = 1000,
    MAX_FAILURES = 10,   /* That may be a notice's own fault. An outage is waited out. */
    SYNC_WAIT_MS = 5000, /* A disk that hangs must not silence the alerts. */
};

typedef struct {
    hf_tenant *tenant;
    json_object *json;
} notice;

struct hf_webhook {
    hf_runtime *runtime;
    hf_endpoint *endpoint;
    hf_sender *sender;
    GQueue waiting;
    bool overflowing;

    notice *current;
    hf_parcel parcel;
    size_t tries, failures;
    hf_waiter synced;
    hf_task take_next, post;
};

static void free_notice(void *data)
{
    notice *self = data;
    hf_tenant_unref(self->tenant);
    json_object_put(self->json);
    g_free(self);
}

static void post(hf_task *task)
{
    hf_webhook *webhook = HF_OWNER(task, hf_webhook, post);
    hf_waiter_cancel(&webhook->synced);
    hf_sender_send(webhook->sender, &webhook->parcel);
}

static void on_synced(hf_waiter *waiter, G_GNUC_UNUSED const hf_err *failure)
{
    hf_webhook *webhook = HF_OWNER(waiter, hf_webhook, synced);
    hf_task_soon(webhook->runtime, &webhook->post);
}

static void take_next(hf_task *task)
{
    hf_webhook *webhook = HF_OWNER(task, hf_webhook, take_next);
    webhook->overflowing &= webhook->waiting.length > 0;
    if (webhook->current || !(webhook->current = g_queue_pop_head(&webhook->waiting)))
        return;
    uint64_t id = 0;
    hf_random(webhook->runtime, &id, sizeof id);
    hf_webhook_id("alert", id, webhook->parcel.id);
    webhook->parcel.body = hf_json_text(webhook->current->json);
    hf_task_after(webhook->runtime, &webhook->post, SYNC_WAIT_MS);
    hf_tenant_await(webhook->current->tenant, &webhook->synced);
}

static void on_posted(hf_parcel *parcel, const hf_push_result *result)
{
    hf_webhook *webhook = HF_OWNER(parcel, hf_webhook, parcel);
    webhook->failures += result->outcome == HF_PUSH_FAILED;
    bool again = result->outcome == HF_PUSH_OUTAGE ||
                 (result->outcome == HF_PUSH_FAILED && webhook->failures < MAX_FAILURES);
    if (result->outcome != HF_PUSH_DELIVERED && (!again || webhook->tries == 0))
        hf_log(HF_LOG_WARNING, "the alert webhook failed, and %s: %.*s",
               again ? "will be tried again" : "misses an alert", (int)result->error.size,
               result->error.data);
    if (again) {
        int64_t backoff_ms = hf_outage_backoff_ms(webhook->tries++);
        hf_task_after(webhook->runtime, &webhook->post, MAX(backoff_ms, result->retry_after_ms));
        return;
    }
    g_clear_pointer(&webhook->current, free_notice);
    webhook->tries = webhook->failures = 0;
    hf_task_soon(webhook->runtime, &webhook->take_next);
}

void hf_webhook_add(hf_webhook *webhook, hf_tenant *tenant, const hf_alert *alert,
                    hf_alert_change change)
{
    static const char *const changes[] = {
        [HF_ALERT_RAISED] = "raised", [HF_ALERT_GREW] = "grew", [HF_ALERT_RESOLVED] = "resolved"};
    notice *added = g_new(notice, 1);
    *added = (notice){hf_tenant_ref(tenant), hf_alert_to_json(tenant, alert)};
    hf_json_add(added->json, "change", json_object_new_string(changes[change]));
    hf_json_add(added->json, "at", json_object_new_int64(hf_now_ms(webhook->runtime)));
    g_queue_push_tail(&webhook->waiting, added);
    hf_task_soon(webhook->runtime, &webhook->take_next);
    if (webhook->waiting.length <= MAX_WAITING)
        return;
    free_notice(g_queue_pop_head(&webhook->waiting));
    if (!webhook->overflowing)
        hf_log(HF_LOG_WARNING, "%d alerts wait for the alert webhook; the oldest are dropped",
               MAX_WAITING);
    webhook->overflowing = true;
}

bool hf_webhook_is_idle(const hf_webhook *webhook)
{
    return webhook->current ? webhook->tries > 0 : webhook->waiting.length == 0;
}

hf_webhook *hf_webhook_new(hf_network *network, const char *url, const char *secret, hf_err *err)
{
    g_autoptr(json_object) fields = json_object_new_object();
    hf_json_add(fields, "url", json_object_new_string(url));
    hf_json_add(fields, "secret", hf_json_string(hf_text(secret)));
    hf_endpoint *endpoint = hf_endpoint_parse(fields, err);
    if (!endpoint)
        return NULL;
    hf_sender *sender = hf_sender_new(network, endpoint);
    hf_webhook *webhook = g_new(hf_webhook, 1);
    *webhook = (hf_webhook){
        .runtime = hf_network_runtime(network),
        .endpoint = endpoint,
        .sender = sender,
        .parcel = {.headers =
                       hf_sender_headers(sender, HF_LITERAL("Content-Type: application/json\0")),
                   .done = on_posted},
        .synced.done = on_synced,
        .take_next.run = take_next,
        .post.run = post,
    };
    return webhook;
}

void hf_webhook_free(hf_webhook *webhook)
{
    hf_sender_free(webhook->sender);
    hf_endpoint_free(webhook->endpoint);
    hf_waiter_cancel(&webhook->synced);
    hf_task_cancel(&webhook->take_next);
    hf_task_cancel(&webhook->post);
    hf_parcel_clear(&webhook->parcel);
    g_clear_pointer(&webhook->current, free_notice);
    g_queue_clear_full(&webhook->waiting, free_notice);
    g_free(webhook);
}
