#include "cli/latencies.h"

#include <glib.h>

enum { STEPS = 1 << HF_LATENCY_STEP_BITS };

void hf_latencies_add(hf_latencies *latencies, int64_t duration_us)
{
    int64_t steps = MAX(duration_us, 0);
    int64_t shift = 0;
    for (; steps >= (int64_t)2 * STEPS; steps /= 2)
        shift++;
    latencies->buckets[shift * STEPS + steps]++;
    latencies->count++;
    latencies->longest_us = MAX(latencies->longest_us, duration_us);
}

int64_t hf_latencies_quantile_us(const hf_latencies *latencies, double share)
{
    int64_t bucket = 0;
    for (int64_t seen = latencies->buckets[0]; (double)seen < share * (double)latencies->count;)
        seen += latencies->buckets[++bucket];
    int64_t shift = MAX(bucket / STEPS - 1, 0);
    int64_t highest_us = ((bucket - shift * STEPS + 1) << shift) - 1;
    return MIN(highest_us, latencies->longest_us);
}
