/* measures.h: the metrics, and how each kind of thing is measured. The caller decides what the user
 * may see. */
#pragma once

#include "api/native/exposition.h"
#include "cluster/cluster.h"
#include "core/alerts.h"
#include "core/topic.h"
#include "http/call.h"

/* One that the functions below can add to. */
hf_exposition *hf_measures_new(void);

typedef enum { HF_MEASURED_SERVER, HF_MEASURED_CLUSTER, HF_MEASURED_TENANT } hf_measured;

/* What the metric with that index is about. A tenant's has `tenant` for its first label. */
hf_measured hf_measures_subject(size_t metric);

void hf_measure_server(hf_exposition *out, const hf_call *call);
void hf_measure_cluster(hf_exposition *out, const hf_cluster *cluster);
/* Whether the node at url has given its share of this scrape. */
void hf_measure_answer(hf_exposition *out, const char *url, bool has_answered);
/* alerts has a count for each of the first kind_count kinds. */
void hf_measure_health(hf_exposition *out, const hf_tenant *tenant, const uint64_t *alerts,
                       size_t kind_count);
void hf_measure_placement(hf_exposition *out, const hf_cluster *cluster, const hf_tenant *tenant);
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
