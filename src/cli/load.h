/* load.h: sending to a queue, and receiving from it, as fast as the server answers. */
#pragma once

#include "cli/client.h"
#include "cli/latencies.h"

#include <signal.h>

typedef struct {
    const char *queue;
    int64_t senders, consumers, body_bytes, batch, duration_ms;
    int64_t max_backlog_bytes;           /* Sending ends early once so much is waiting. */
    const volatile sig_atomic_t *is_cut; /* And once this is set. */
} hf_load;

/* Starts zeroed. */
typedef struct {
    int64_t sent, received; /* Confirmed, and acknowledged. */
    int64_t elapsed_us, cpu_us;
    bool reached_backlog;
    hf_latencies confirming; /* Of each request that sends. */
    hf_latencies delivering; /* From there to the consumer, if the bodies have room for a time. */
} hf_load_result;

/* Blocks. Ends when every send has been answered. */
bool hf_load_run(hf_client *client, const hf_load *load, hf_load_result *result, hf_err *err);
