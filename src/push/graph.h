/* graph.h: which vertices of a directed graph lie on a cycle, by Tarjan's strongly connected
 * components. It keeps what it has found, so all questions together cost one pass. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Starts zeroed. */
typedef struct {
    GSList *edges; /* The search uses them up. */
    bool explored; /* It has all of its edges. */
    bool decided, on_cycle;
    unsigned order, lowest; /* When the search came by, and the earliest that it leads back to. */
} hf_vertex;

/* Starts zeroed but for explore. */
typedef struct hf_graph hf_graph;
struct hf_graph {
    /* Adds the edges that a vertex lacks. Called once for each that is reached and not explored. */
    void (*explore)(hf_graph *graph, hf_vertex *vertex);
    unsigned reached;
};

static inline void hf_vertex_connect(hf_vertex *from, hf_vertex *to)
{
    from->edges = g_slist_prepend(from->edges, to);
}

static inline void hf_vertex_clear(hf_vertex *vertex)
{
    g_slist_free(vertex->edges);
}

/* Whether a path through some other vertex leads back to start. */
bool hf_graph_is_on_cycle(hf_graph *graph, hf_vertex *start);
