#include "base/histogram.h"

const int64_t hf_histogram_bounds_us[HF_HISTOGRAM_BOUNDS] = {
    100,   250,    500,    1000,   2500,    5000,    10000,   25000,
    50000, 100000, 250000, 500000, 1000000, 2500000, 10000000};

void hf_histogram_add(hf_histogram *histogram, int64_t duration_us)
{
    int bucket = 0;
    while (bucket < HF_HISTOGRAM_BOUNDS && duration_us > hf_histogram_bounds_us[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum_us += duration_us;
}
