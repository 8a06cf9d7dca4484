/* roll.h: the database's list of nodes and placements: answering to it, and reading it. Blocks. */
#pragma once

#include "cluster/placement.h"
#include "postgres/sql.h"

typedef struct {
    GPtrArray *nodes;       /* hf_node, by id. */
    GHashTable *placements; /* A journal's path, to its hf_placement. */
    GHashTable *faults;     /* The path of one that damage has stopped, to the reason. */
    GPtrArray *lost;        /* hf_lost_node, by URL. */
    bool has_synchronous_standby;
} hf_roll;

hf_roll *hf_roll_new(void);
/* Accepts NULL. */
void hf_roll_free(hf_roll *roll);

/* What a node has to say. */
typedef struct {
    hf_node node;
    int64_t lease_ms;
    bool joins;
    bool evicts;      /* Nodes whose leases have run out. */
    uint64_t seen;    /* Of the system journal. */
    GArray *followed; /* hf_placement: what it has followed, as their heir. */
    GArray *planned;  /* hf_placement: journal, heir and moving. */
    struct {
        int64_t journal, epoch; /* 0 for none. */
        hf_err reason;
    } stopped; /* One that it should lead, and whose fault is not on the roll yet. */
} hf_answer;

/* Renews the node's lease, notes the rest of its answer, and reads the roll, which the caller owns.
 * Fails with HF_E_CONFLICT if the node has been given up for dead. */
hf_roll *hf_roll_call(hf_sql *sql, const hf_answer *answer, hf_err *err);
/* Takes the node off the roll, which frees its journals. */
bool hf_roll_strike(hf_sql *sql, int64_t node, hf_err *err);
