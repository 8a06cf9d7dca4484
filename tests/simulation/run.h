/* run.h: one seed's run: a broker in a simulated world, its clients, and the checker. */
#pragma once

#include "core/bulk.h"
#include "core/consumer.h"
#include "core/receive.h"
#include "sim/world.h"
#include "simulation/checker.h"

enum { RECEIVERS = 3, SESSIONS = 2, IDEMPOTENCY_KEYS = 3, DEDUP_WINDOW_MS = 20000 };

typedef struct run run;

typedef struct {
    run *run;
    hf_receiver receiver;
    bool waiting, selective;
    place from;
} native_client;

typedef struct {
    run *run;
    unsigned number; /* From 1. */
    hf_connection *connection;
    hf_session *session;
    hf_transaction *transaction;
    hf_consumer *consumer;
    bool waiting;
    place from;
    GArray *staged;  /* The messages that its commit is to add. */
    int64_t idle_us; /* When it last took a delivery while it held none. */
} jms_client;

/* The latest send with an idempotency key. */
typedef struct {
    uint64_t id;
    int64_t until_ms;
    bool in_doubt;
    uint64_t version;
} keyed_send;

struct run {
    sim_world *world;
    GRand *random;
    checker checker;
    hf_broker *broker;
    hf_tenant *tenant;
    bool down;
    int64_t calm_from_us; /* The broker may be slow to notice a new clock or free space. */

    native_client receivers[RECEIVERS];
    jms_client sessions[SESSIONS];
    hf_bulk bulk;
    GQueue waits;
    keyed_send keyed[IDEMPOTENCY_KEYS];
    hf_receipt stale;
    uint32_t bodies;
};

/* What a series of runs has been through, to show that it went anywhere. */
typedef struct {
    uint64_t steps, deliveries, commits, power_cuts, disk_errors, refusals_for_space,
        dropped_segments;
} run_totals;

extern run_totals totals;

static inline uint32_t below(run *self, size_t limit)
{
    return (uint32_t)g_rand_int_range(self->random, 0, (gint32)limit);
}

static inline bool one_in(run *self, size_t count)
{
    return below(self, count) == 0;
}

/* run.c. Returns a digest of all that happened. */
uint64_t play(uint32_t seed);

/* workload.c */

void workload_set_up(run *self);
/* Has some client do something, without waiting for the outcome. */
void workload_act(run *self);
/* The tenant has stopped serving. */
void workload_drop_clients(run *self);
/* Nothing more can happen until time passes, so nobody may be waiting in vain. */
void workload_check_at_rest(run *self);
/* Does what brings the tenant closer to being empty. */
void workload_drain(run *self);
/* Has the checker told when the present state is on disk. */
void workload_await(run *self);
hf_queue *workload_queue(run *self, place where);

/* consumers.c */

void consumers_receive(run *self);
void consumers_start_receive(run *self, native_client *client, place from, int64_t wait_ms);
void consumers_settle(run *self);
void consumers_settle_message(run *self, modelled *leased, verdict said);
void consumers_act_in_session(run *self);
void consumers_disconnect(jms_client *client, hf_departure departure);

/* senders.c */

void senders_send(run *self);
void senders_write_entry(run *self);
void senders_stage(jms_client *client);
/* Whether a queue that has a limit would be past it with these messages. */
bool senders_overfill(const run *self, const GArray *messages);
/* Checks that the reason for a refusal is true. */
void senders_check_refusal(run *self, const hf_err *err, bool overfills);
