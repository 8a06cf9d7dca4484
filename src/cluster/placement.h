/* placement.h: which node should have which tenant. It does no I/O.
 *
 * One node plans for all. A plan only names heirs and asks owners to let go, so two nodes that both
 * believe that it is their turn can do no harm. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { HF_NODE_KEY_BYTES = 32 };

/* One run of one process: a node that starts again, or was given up for dead, is a new one. */
typedef struct {
    int64_t id;
    char *url;         /* http://HOST:PORT or https://HOST:PORT. */
    char *fingerprint; /* For https: the SHA-256 of its certificate, in hex. Otherwise empty. */
    char *version;
    uint8_t key[HF_NODE_KEY_BYTES]; /* A secret that only those who can read the database know. */
    int64_t joined_ms;
    bool leaving; /* It is handing over its tenants, and will then stop. */
} hf_node;

/* One that was given up for dead within the last hour, and whose URL no node has had since. */
typedef struct {
    int64_t at_ms;
    char url[];
} hf_lost_node;

/* Where a journal is. A node is given by its id, or 0 for none. */
typedef struct {
    int64_t journal;
    int64_t owner, epoch;
    uint64_t end;
    int64_t heir;       /* It follows the journal, and takes it when there is no owner. */
    bool moving;        /* The owner is to let go once the heir is ready. */
    bool heir_is_ready; /* It has caught up, and has since followed as far as this: */
    uint64_t followed;
} hf_placement;

/* Sets heir and moving so that each tenant gets an owner and a standby, nodes that are leaving lose
 * theirs, and no node owns two more than another. Tenants move only for these reasons. nodes has
 * hf_node and tenants hf_placement; those that it has changed are added to changed. */
void hf_plan_placements(const GPtrArray *nodes, const GPtrArray *tenants, GPtrArray *changed);
