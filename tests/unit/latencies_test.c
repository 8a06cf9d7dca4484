#include "cli/latencies.h"

#include <glib.h>
#include <math.h>

enum { COUNT = 10000 };

/* The durations rise, so each quantile is known exactly. They span a microsecond to an hour. */
static void test_quantiles_are_within_one_percent(void)
{
    static hf_latencies latencies;
    static int64_t durations_us[COUNT];
    g_assert_cmpint(hf_latencies_quantile_us(&latencies, 0.5), ==, 0);
    for (int i = 0; i < COUNT; i++) {
        durations_us[i] = (int64_t)pow(3.6e9, (double)i / COUNT);
        hf_latencies_add(&latencies, durations_us[i]);
    }
    for (int rank = 1; rank <= COUNT; rank++) {
        int64_t exact_us = durations_us[rank - 1];
        int64_t found_us = hf_latencies_quantile_us(&latencies, (rank - 0.5) / COUNT);
        g_assert_cmpint(found_us, >=, exact_us);
        g_assert_cmpint(found_us, <=, exact_us + exact_us / 100);
    }
    g_assert_cmpint(hf_latencies_quantile_us(&latencies, 1), ==, durations_us[COUNT - 1]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/latencies/quantiles", test_quantiles_are_within_one_percent);
    return g_test_run();
}
