/* What a listener tells people: its status and its alert. */
#include "core/alerts.h"
#include "push/state.h"

void hf_listener_note_error(hf_listener *listener, hf_bytes error, int64_t now_us)
{
    hf_append(g_string_truncate(listener->last_error, 0), error);
    listener->last_failed_us = now_us;
}

static bool is_paused(const hf_listener *listener)
{
    return listener->obstacle.code == HF_E_DELIVER_DISABLED;
}

static bool is_obstructed(const hf_listener *listener)
{
    return listener->obstacle.code != HF_OK && !is_paused(listener) &&
           listener->obstacle.code != HF_E_UNAVAILABLE;
}

static bool is_down(const hf_listener *listener)
{
    return listener->alerting && listener->definition->target->endpoint && !is_obstructed(listener);
}

static void set_alert(hf_listener *listener, const hf_alert *alert)
{
    g_autofree char *source = g_strconcat("listener/", listener->definition->name, NULL);
    hf_alerts_set(listener->tenant, source, alert, alert ? 1 : 0);
    listener->alerting = alert != NULL;
}

void hf_listener_resolve_alert(hf_listener *listener)
{
    if (listener->alerting)
        set_alert(listener, NULL);
}

void hf_listener_review(hf_listener *listener, int64_t now_us)
{
    if (!is_obstructed(listener) && listener->run.refused_since_us == 0 &&
        !hf_flow_is_down(&listener->flow, now_us)) {
        hf_listener_resolve_alert(listener);
        return;
    }
    const hf_listener_definition *definition = listener->definition;
    const hf_address *address = &definition->source.address;
    hf_err missing;
    const hf_queue *queue =
        hf_source_find(listener->tenant, &definition->source, definition->name, &missing);
    bool by_subscription =
        hf_source_is_topic(&definition->source) || hf_source_is_subscription(&definition->source);
    const char *destination = by_subscription ? NULL : address->name;
    g_autofree char *source = hf_source_summary(&definition->source);
    hf_bytes error = hf_without_excerpt(hf_bytes_of(listener->last_error));
    g_autofree char *text = g_strdup_printf(
        "listener '%s' cannot deliver from %s; it keeps trying, and spends no retries: %.*s",
        definition->name, source, (int)error.size, error.data);
    set_alert(listener,
              &(hf_alert){.kind = HF_ALERT_RECEIVER_DOWN,
                          .destination_kind = address->kind == HF_STORE ? HF_STORE : HF_QUEUE,
                          .destination = queue ? hf_queue_name(queue) : destination,
                          .subject = definition->name,
                          .text = text});
}

static const char *state_of(const hf_listener *listener)
{
    if (!listener->definition->enabled)
        return "disabled";
    if (is_paused(listener))
        return "paused";
    if (listener->alerting)
        return is_down(listener) ? "down" : "blocked";
    return listener->definition->every_ms && !listener->run.active ? "scheduled" : "running";
}

static void add_count(json_object *status, const char *name, uint64_t count)
{
    hf_json_add(status, name, json_object_new_int64((int64_t)count));
}

static void add_time(json_object *status, const char *name, hf_runtime *runtime, int64_t time_us)
{
    if (time_us == 0)
        return;
    int64_t ahead_ms = (time_us - hf_monotonic_us(runtime)) / 1000;
    hf_json_add(status, name, json_object_new_int64(hf_now_ms(runtime) + ahead_ms));
}

json_object *hf_listener_status(const hf_listener *listener)
{
    hf_runtime *runtime = listener->runtime;
    const hf_flow *flow = &listener->flow;
    json_object *status = json_object_new_object();
    hf_json_add(status, "state", json_object_new_string(state_of(listener)));
    add_count(status, "inFlight", listener->taken.length + listener->unsettled.length);
    add_count(status, "concurrency", hf_flow_concurrency(flow));
    add_count(status, "delivered", listener->delivered);
    add_count(status, "failed", listener->failed);
    add_time(status, "lastDeliveredAt", runtime, listener->last_delivered_us);
    add_time(status, "lastFailedAt", runtime, listener->last_failed_us);
    if (listener->last_error->len > 0)
        hf_json_add(status, "lastError", hf_json_string(hf_bytes_of(listener->last_error)));

    if (is_obstructed(listener)) {
        add_time(status, "downSince", runtime, listener->obstacle_since_us);
        add_time(status, "nextProbeAt", runtime, listener->rest_until_us);
    } else if (listener->run.refused_since_us != 0) {
        add_time(status, "downSince", runtime, listener->run.refused_since_us);
        add_time(status, "nextProbeAt", runtime, listener->run.next_us);
    } else if (listener->alerting) {
        add_time(status, "downSince", runtime, flow->breaker.since_us);
        add_time(status, "nextProbeAt", runtime,
                 MAX(flow->breaker.next_round_us, flow->quiet_until_us));
    }
    add_time(status, "nextRunAt", runtime, listener->run.next_us);
    return status;
}
