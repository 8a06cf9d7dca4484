/* client.h: the core's calls as a test wants them: run to the end, in a simulated world. */
#pragma once

#include "core/bulk.h"
#include "core/receive.h"
#include "core/send.h"
#include "sim/world.h"

#define SIM_TENANT "test"

typedef struct {
    sim_world *world;
    hf_broker *broker;
    hf_tenant *tenant;
    hf_err err; /* Why the latest call failed. */
} sim_client;

/* A new world, with a broker, its tenant and a queue "q". */
sim_client *sim_client_new(uint32_t seed);
void sim_client_free(sim_client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sim_client, sim_client_free)

/* Opens the broker, and makes the tenant if it is missing. False if the tenant is not serving. */
bool sim_open(sim_client *client);
void sim_close(sim_client *client);
/* Cuts the power, and opens the broker again. */
void sim_crash(sim_client *client);

/* Lets time pass only when nothing else can happen. */
void sim_step_until(sim_client *client, const bool *done);
/* After a call failed: if that was HF_E_AGAIN, waits until it is worth repeating and returns true.
 */
bool sim_should_retry(sim_client *client);
/* Whether all changes so far became durable. */
bool sim_await(sim_client *client);

extern const hf_actor sim_operator;

/* Wherever a queue is named, "store:NAME" or "log:NAME" can stand. */
hf_queue *sim_queue(sim_client *client, const char *name);
hf_queue_stats sim_stats(sim_client *client, const char *queue);
/* policy is JSON, applied to the defaults. */
bool sim_define(sim_client *client, const char *queue, const char *policy);

/* The id once it is confirmed; 0 if it is refused or the outcome is unknown. */
uint64_t sim_send_message(sim_client *client, const char *queue, hf_outgoing outgoing);
hf_outgoing sim_text(const char *body);
/* To "q". It must succeed. */
uint64_t sim_send(sim_client *client, const char *body);

typedef struct {
    hf_queued queued; /* Only its numbers and flags. */
    hf_receipt receipt;
    char *body, *origin;
    char *properties; /* "name=value;" for each string or integer. */
    char *errors;     /* Of its attempts, each followed by a semicolon. */
} sim_message;

/* The messages of a receive or a browse, and how it ended. */
typedef struct {
    hf_receiver receiver;
    hf_browser browser;
    GArray *messages; /* Of sim_message. */
    size_t limit;
    hf_cursor cursor;
    bool finished;
    hf_err failure;
    GString *bodies; /* Separated by blanks. */
} sim_result;

void sim_result_free(sim_result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sim_result, sim_result_free)

static inline const sim_message *sim_message_at(const sim_result *result, size_t index)
{
    g_assert_cmpuint(index, <, result->messages->len);
    return &g_array_index(result->messages, sim_message, index);
}

/* Starts a receive and runs nothing. selector may be NULL; max_messages of 0 means 1. */
sim_result *sim_start_receive(sim_client *client, const char *queue, const char *selector,
                              hf_receiver settings);
/* Steps until it has finished. */
sim_result *sim_finish(sim_client *client, sim_result *result);
/* Up to max messages, with no waiting, once their leases are confirmed. */
sim_result *sim_receive(sim_client *client, const char *queue, const char *selector, size_t max);
/* With bodies and attempts. */
sim_result *sim_browse(sim_client *client, const char *queue, const char *selector, hf_cursor after,
                       size_t limit);
sim_result *sim_browse_all(sim_client *client, const char *queue);

/* Leases the next message, which must be there. */
hf_receipt sim_take(sim_client *client, const char *queue);
/* True once confirmed; false if it is refused or stale. */
bool sim_settle_one(sim_client *client, const char *queue, hf_receipt receipt, hf_verdict verdict);

/* Runs it to its end, for sim_operator. selector may be NULL. A failure is left in client->err. */
hf_bulk sim_bulk(sim_client *client, const char *queue, const char *selector, hf_bulk bulk);

/* Checks a result's bodies, and frees it. */
#define sim_assert_bodies(call, expected)                    \
    do {                                                     \
        g_autoptr(sim_result) checked = (call);              \
        g_assert_cmpstr(checked->failure.message, ==, "");   \
        g_assert_cmpstr(checked->bodies->str, ==, expected); \
    } while (0)
