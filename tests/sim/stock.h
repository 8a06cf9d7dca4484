/* stock.h: a data directory with something of everything in it, and what a user would find there.
 */
#pragma once

#include "core/check.h"
#include "sim/client.h"

/* Does that many things by chance: sends, publications, failures, acknowledgements, overwrites, and
 * deleting a queue to make it again. Each body is new, and tells whether it is whole. */
void sim_stock(sim_client *client, int steps);
bool sim_is_stock_body(const char *body);
/* Makes garbage until segments have been reused that many times. */
void sim_churn(sim_client *client, uint64_t reuses);

typedef struct {
    uint64_t id;
    char *line; /* Its destination, its body and all else that should last. */
    char *body;
    bool damaged, redelivered;
} sim_item;

/* Of sim_item: each message of each queue and store. The caller owns the array. */
GPtrArray *sim_inventory(sim_client *client);
void sim_assert_same_inventory(const GPtrArray *found, const GPtrArray *expected);

/* A client that is not open yet, in a world of its own at the same time, with no files. */
sim_client *sim_client_beside(const sim_client *original, uint32_t seed);
/* The same with a copy of the files. */
sim_client *sim_client_copy(const sim_client *original, uint32_t seed);

/* A check of the client's disk that keeps its report. */
typedef struct {
    hf_check check;
    GString *report;
} sim_check;

sim_check sim_check_of(const sim_client *client);
void sim_check_clear(sim_check *check);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sim_check, sim_check_clear)
