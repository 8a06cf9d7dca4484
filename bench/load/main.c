/* main.c: the command line, and the report. */
#include "load.h"

#include <stdio.h>
#include <stdlib.h>

static const protocol *find_protocol(const char *name)
{
    static const protocol *const all[] = {&amqp_protocol, &http_protocol, &resp_protocol};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (g_str_equal(all[i]->name, name))
            return all[i];
    fail("the protocol must be amqp, http or resp, not '%s'", name);
}

static const char *variable(const char *name, const char *fallback)
{
    const char *value = g_getenv(name);
    return value ? value : fallback;
}

static plan read_plan(int count, char **words)
{
    plan chosen = {.user = variable("HOLDFAST_USER", "admin"),
                   .password = variable("HOLDFAST_PASSWORD", ""),
                   .producers = 1,
                   .window = 1,
                   .prefetch = 256,
                   .seconds = 5};
    const GOptionEntry options[] = {
        {"producers", 'p', 0, G_OPTION_ARG_INT, &chosen.producers, "Sending connections (1)", "N"},
        {"window", 'w', 0, G_OPTION_ARG_INT, &chosen.window, "Sends in flight on each (1)", "N"},
        {"consumers", 'c', 0, G_OPTION_ARG_INT, &chosen.consumers, "Receiving ones (0)", "N"},
        {"prefetch", 'f', 0, G_OPTION_ARG_INT, &chosen.prefetch, "Prefetch on each (256)", "N"},
        {"seconds", 't', 0, G_OPTION_ARG_DOUBLE, &chosen.seconds, "How long to run (5)", "S"},
        {0},
    };
    g_autoptr(GOptionContext) parser = g_option_context_new("amqp|http|resp PORT QUEUE");
    g_option_context_set_summary(parser,
                                 "Loads a server on 127.0.0.1, and prints rates as JSON. "
                                 "Logs in as HOLDFAST_USER (admin) with HOLDFAST_PASSWORD.");
    g_option_context_add_main_entries(parser, options, NULL);
    g_autoptr(GError) error = NULL;
    guint64 port = 0;
    if (!g_option_context_parse(parser, &count, &words, &error) ||
        (count == 4 && !g_ascii_string_to_unsigned(words[2], 10, 1, UINT16_MAX, &port, &error)))
        fail("%s", error->message);
    if (count != 4)
        fail("it needs a protocol, a port and a queue; see --help");
    if (MIN(chosen.window, chosen.prefetch) < 1 || MAX(chosen.window, chosen.prefetch) > MAX_WINDOW)
        fail("the window and the prefetch must be from 1 to %d", MAX_WINDOW);
    if (MIN(chosen.producers, chosen.consumers) < 0 || !(chosen.seconds > 0))
        fail("the counts cannot be negative, and the time must be positive");
    chosen.protocol = find_protocol(words[1]);
    chosen.port = (int)port;
    chosen.queue = words[3];
    return chosen;
}

static int by_value(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a;
    uint32_t second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

static double percentile_ms(const GArray *sorted_us, size_t percent)
{
    if (sorted_us->len == 0)
        return 0;
    size_t rank = sorted_us->len * percent / 100;
    return g_array_index(sorted_us, uint32_t, rank) / 1000.0;
}

int main(int count, char **words)
{
    plan chosen = read_plan(count, words);
    tally result = run_load(&chosen);
    g_array_sort(result.latencies_us, by_value);
    printf("{\"confirmed\": %" G_GUINT64_FORMAT ", \"consumed\": %" G_GUINT64_FORMAT
           ", \"seconds\": %.4f, \"cpu_seconds\": %.4f, \"p50_ms\": %.3f, \"p99_ms\": %.3f}\n",
           result.confirmed, result.consumed, result.seconds, result.cpu_seconds,
           percentile_ms(result.latencies_us, 50), percentile_ms(result.latencies_us, 99));
    g_array_unref(result.latencies_us);
    return EXIT_SUCCESS;
}
