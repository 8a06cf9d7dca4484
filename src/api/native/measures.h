/* measures.h: the metrics, and how each kind of thing is measured. The caller decides what the user
 * may see. */
#pragma once

#include "api/native/exposition.h"
#include "core/alerts.h"
#include "core/topic.h"
#include "http/call.h"

/* One that the functions below can add to. */
hf_exposition *hf_measures_new(void);

void hf_measure_server(hf_exposition *out, const hf_call *call);
void hf_measure_health(hf_exposition *out, const hf_tenant *tenant,
                       const uint64_t alerts[HF_ALERT_KIND_COUNT]);
/* Its journal, its disk and its quotas. */
void hf_measure_resources(hf_exposition *out, const hf_tenant *tenant);
/* A queue, a store or a declared topic. */
void hf_measure_destination(hf_exposition *out, const hf_tenant *tenant, const hf_queue *queue,
                            int64_t now_ms);
/* queue is the name of its queue, as the user is to see it. */
void hf_measure_subscription(hf_exposition *out, const hf_tenant *tenant,
                             const hf_subscription *subscription, const char *queue);
/* listener is from hf_listener_describe. */
void hf_measure_listener(hf_exposition *out, const hf_tenant *tenant, json_object *listener);
