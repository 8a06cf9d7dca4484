/* load.h: a load client for a server on loopback, on one thread. It sends durable messages and
 * counts each once the server has confirmed it. Any refusal ends the program.
 *
 * Every protocol runs under the same loop, so that servers can be compared. After the measured time
 * all that is in flight is settled, so that the counts can be checked against the server's. */
#pragma once

#include "base/bytes.h"

#include <gnutls/gnutls.h>

enum { MAX_WINDOW = 2048 };

typedef struct protocol protocol;

typedef struct {
    const protocol *protocol;
    int port;
    bool tls;
    const char *address; /* Each protocol's file says what it is. */
    const char *commit;  /* For http: the request that ends a transaction. */
    char **headers;      /* For HTTP. Ends with NULL. */
    const char *user, *password;
    int producers, consumers; /* Connections. */
    int window, prefetch;     /* Messages in flight on each. */
    bool transacted;          /* Each window of sends is one transaction, or one batch. */
    bool browses;             /* For amqp: consumers get copies. */
    bool base64;              /* For a native batch: the random letters are given as base64. */
    int body_bytes;
    int queues; /* What {queue} counts up to. */
    double seconds;
    gint64 count; /* The measurement also ends after this many messages, and at SIGINT. */
    int server_pid;
} plan;

typedef struct {
    uint64_t sent, confirmed, consumed;
    bool ending;          /* Consumers are to finish what they hold, and leave. */
    GArray *latencies_us; /* A uint32_t for each confirmed send. */
} tally;

typedef struct {
    uint64_t measured; /* Consumed if there are consumers, else confirmed. */
    double seconds, server_cpu_seconds;
    tally total; /* With what was settled afterwards. */
} outcome;

typedef struct {
    const plan *plan;
    tally *tally;
    int number;
    bool consumes;
    bool ready, left; /* The protocol sets them: after its handshake, and after its farewell. */
    GString *output;  /* The protocol appends to it. */
    void *state;      /* The protocol's, from g_malloc. */
    uint32_t sent, confirmed;
    int64_t sent_us[MAX_WINDOW], read_us;

    int socket;
    gnutls_session_t session;
    bool blocked;
    size_t written; /* Of output. */
    GString *input;
} client;

struct protocol {
    const char *name;
    void (*greet)(client *self);
    /* Returns false if the server allows no send now. */
    bool (*send)(client *self, hf_bytes body);
    /* Handles the first reply in input. Returns its size, or 0 if it has not all come. */
    size_t (*take)(client *self, hf_bytes input);

    /* The rest may be NULL. */
    void (*commit)(client *self);      /* After a window of sends, if the plan is transacted. */
    void (*acknowledge)(client *self); /* For a consumer, after each read. */
    void (*leave)(client *self);       /* At the end. */
};

extern const protocol amqp_protocol, http_protocol, native_protocol, resp_protocol;

/* run.c */

outcome run_load(const plan *chosen);
/* Counts the client's send of that number, which starts from 0. */
void count_confirmed(client *self, uint32_t number);
/* Counts all of the client's sends. */
void count_committed(client *self);
/* Appends pattern with {client} as the client's number, {message} as the next send's, and {queue}
 * as each of the plan's queues in turn. */
void expand(const client *self, const char *pattern, GString *out);

/* wire.c */

void wire_connect(client *self, int poller);
void wire_close(client *self);
/* As much of the output as the socket takes. */
void wire_write(client *self, int poller);
/* Adds what has come to the input. */
void wire_read(client *self);

/* fail.c */

_Noreturn void fail(const char *format, ...) G_GNUC_PRINTF(1, 2);
_Noreturn void fail_refused(hf_bytes reply);
