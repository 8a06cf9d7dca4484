/* load.h: a load client for a server on loopback, on one thread. It sends durable messages of 1 KiB
 * and counts each once the server has confirmed it. Any refusal ends the program.
 *
 * Every protocol runs under the same loop, so that servers can be compared. */
#pragma once

#include "base/bytes.h"

enum { BODY_BYTES = 1024, MAX_WINDOW = 2048 };

typedef struct protocol protocol;

typedef struct {
    const protocol *protocol;
    int port;
    const char *queue, *user, *password;
    int producers, consumers; /* Connections. */
    int window, prefetch;     /* Messages in flight on each. */
    double seconds;
} plan;

typedef struct {
    uint64_t sent, confirmed, consumed;
    GArray *latencies_us; /* A uint32_t for each confirmed send. */
    double seconds, cpu_seconds;
} tally;

typedef struct {
    const plan *plan;
    tally *tally;
    int number;
    bool consumes;
    bool ready;      /* The protocol sets it when its handshake is over. */
    GString *output; /* The protocol appends to it. */
    void *state;     /* The protocol's, from g_malloc. */
    uint32_t sent, confirmed;

    int socket;
    bool blocked;
    GString *input;
    int64_t sent_us[MAX_WINDOW];
} client;

struct protocol {
    const char *name;
    void (*greet)(client *self);
    /* Returns false if the server allows no send now. */
    bool (*send)(client *self, hf_bytes body);
    /* Handles the first reply in input. Returns its size, or 0 if it has not all come. */
    size_t (*take)(client *self, hf_bytes input);
    /* For a consumer, after each read. May be NULL. */
    void (*acknowledge)(client *self);
};

extern const protocol amqp_protocol, http_protocol, resp_protocol;

/* run.c */

tally run_load(const plan *chosen);
/* Counts the client's send of that number, which starts from 0. */
void count_confirmed(client *self, uint32_t number);

/* fail.c */

_Noreturn void fail(const char *format, ...) G_GNUC_PRINTF(1, 2);
_Noreturn void fail_refused(hf_bytes reply);
