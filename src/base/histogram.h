/* histogram.h: how many things took how long. */
#pragma once

#include <stdint.h>

enum { HF_HISTOGRAM_BOUNDS = 15 };

/* Ascending. */
extern const int64_t hf_histogram_bounds_us[HF_HISTOGRAM_BOUNDS];

/* Starts zeroed. A duration is counted under the first bound that it does not pass, or last. */
typedef struct {
    uint64_t counts[HF_HISTOGRAM_BOUNDS + 1];
    int64_t sum_us;
} hf_histogram;

void hf_histogram_add(hf_histogram *histogram, int64_t duration_us);
