/* main.c: the command line, and the report. */
#include "load.h"

#include <stdio.h>
#include <stdlib.h>

static const protocol *find_protocol(const char *name)
{
    static const protocol *const all[] = {&amqp_protocol, &http_protocol, &native_protocol,
                                          &resp_protocol};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (g_str_equal(all[i]->name, name))
            return all[i];
    fail("the protocol must be amqp, http, native or resp, not '%s'", name);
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
                   .body_bytes = 1024,
                   .queues = 1,
                   .seconds = 5,
                   .count = G_MAXINT64};
    gboolean tls = false;
    gboolean base64 = false;
    gboolean browses = false;
    gboolean transacted = false;
    const GOptionEntry options[] = {
        {"producers", 'p', 0, G_OPTION_ARG_INT, &chosen.producers, "Sending connections (1)", "N"},
        {"window", 'w', 0, G_OPTION_ARG_INT, &chosen.window, "Sends in flight on each (1)", "N"},
        {"consumers", 'c', 0, G_OPTION_ARG_INT, &chosen.consumers, "Receiving ones (0)", "N"},
        {"prefetch", 'f', 0, G_OPTION_ARG_INT, &chosen.prefetch, "Prefetch on each (256)", "N"},
        {"seconds", 't', 0, G_OPTION_ARG_DOUBLE, &chosen.seconds, "How long to run (5)", "S"},
        {"count", 'n', 0, G_OPTION_ARG_INT64, &chosen.count, "Or for how many messages", "N"},
        {"size", 's', 0, G_OPTION_ARG_INT, &chosen.body_bytes, "Of a body (1024)", "BYTES"},
        {"queues", 0, 0, G_OPTION_ARG_INT, &chosen.queues, "How many {queue} names (1)", "N"},
        {"transacted", 0, 0, G_OPTION_ARG_NONE, &transacted, "Commit each window", NULL},
        {"commit", 0, 0, G_OPTION_ARG_STRING, &chosen.commit, "How http commits", "REQUEST"},
        {"header", 'H', 0, G_OPTION_ARG_STRING_ARRAY, &chosen.headers, "For HTTP", "LINE"},
        {"browse", 0, 0, G_OPTION_ARG_NONE, &browses, "Ask amqp for copies", NULL},
        {"base64", 0, 0, G_OPTION_ARG_NONE, &base64, "Batch bodies as base64", NULL},
        {"tls", 0, 0, G_OPTION_ARG_NONE, &tls, "Connect with TLS", NULL},
        {"server-pid", 0, 0, G_OPTION_ARG_INT, &chosen.server_pid, "Whose CPU to time", "PID"},
        {0},
    };
    g_autoptr(GOptionContext) parser = g_option_context_new("amqp|http|native|resp PORT ADDRESS");
    g_option_context_set_summary(parser,
                                 "Loads a server on 127.0.0.1, and prints rates as JSON. "
                                 "AMQP logs in as HOLDFAST_USER (admin) with HOLDFAST_PASSWORD.");
    g_option_context_add_main_entries(parser, options, NULL);
    g_autoptr(GError) error = NULL;
    guint64 port = 0;
    if (!g_option_context_parse(parser, &count, &words, &error) ||
        (count == 4 && !g_ascii_string_to_unsigned(words[2], 10, 1, UINT16_MAX, &port, &error)))
        fail("%s", error->message);
    if (count != 4)
        fail("it needs a protocol, a port and an address; see --help");
    if (MIN(chosen.window, chosen.prefetch) < 1 || MAX(chosen.window, chosen.prefetch) > MAX_WINDOW)
        fail("the window and the prefetch must be from 1 to %d", MAX_WINDOW);
    if (MIN(chosen.producers, chosen.consumers) < 0 || !(chosen.seconds > 0))
        fail("the counts cannot be negative, and the time must be positive");
    if (MIN(chosen.body_bytes, chosen.queues) < 1 || chosen.count < 1)
        fail("the size, the count and the queues must be positive");
    chosen.protocol = find_protocol(words[1]);
    if (transacted && !chosen.protocol->commit)
        fail("%s has no transactions", words[1]);
    chosen.transacted = transacted;
    chosen.tls = tls;
    chosen.base64 = base64;
    chosen.browses = browses;
    chosen.port = (int)port;
    chosen.address = words[3];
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
    outcome result = run_load(&chosen);
    g_autoptr(GArray) latencies_us = result.total.latencies_us;
    g_array_sort(latencies_us, by_value);
    printf("{\"measured\": %" G_GUINT64_FORMAT ", \"seconds\": %.6f, \"cpu_seconds\": %.6f, "
           "\"confirmed\": %" G_GUINT64_FORMAT ", \"consumed\": %" G_GUINT64_FORMAT
           ", \"p50_ms\": %.3f, \"p99_ms\": %.3f}\n",
           result.measured, result.seconds, result.server_cpu_seconds, result.total.confirmed,
           result.total.consumed, percentile_ms(latencies_us, 50), percentile_ms(latencies_us, 99));
    return EXIT_SUCCESS;
}
