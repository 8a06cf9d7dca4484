/* latencies.h: any number of durations in a fixed space, each to within 1%. Starts zeroed. */
#pragma once

#include <stdint.h>

/* Each power of two is divided into as many steps. */
enum { HF_LATENCY_STEP_BITS = 7, HF_LATENCY_BUCKETS = 64 << HF_LATENCY_STEP_BITS };

typedef struct {
    int64_t count, longest_us;
    int64_t buckets[HF_LATENCY_BUCKETS];
} hf_latencies;

void hf_latencies_add(hf_latencies *latencies, int64_t duration_us);
/* What that share of them did not exceed; 0 if there are none. */
int64_t hf_latencies_quantile_us(const hf_latencies *latencies, double share);
