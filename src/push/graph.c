#include "push/graph.h"

/* Both are stacks. The path takes the place of recursion, since it may be as long as the graph. */
typedef struct {
    hf_graph *graph;
    GQueue path, undecided;
} search;

static void enter(search *self, hf_vertex *vertex)
{
    vertex->order = vertex->lowest = ++self->graph->reached;
    if (!vertex->explored)
        self->graph->explore(self->graph, vertex);
    g_queue_push_head(&self->path, vertex);
    g_queue_push_head(&self->undecided, vertex);
}

/* A vertex that leads back to no earlier one closes a component: itself and all that came after. */
static void leave(search *self)
{
    hf_vertex *vertex = g_queue_pop_head(&self->path);
    if (vertex->lowest < vertex->order)
        return;
    bool on_cycle = g_queue_peek_head(&self->undecided) != vertex;
    while (!vertex->decided) {
        hf_vertex *member = g_queue_pop_head(&self->undecided);
        member->decided = true;
        member->on_cycle = on_cycle;
    }
}

bool hf_graph_is_on_cycle(hf_graph *graph, hf_vertex *start)
{
    search self = {graph, G_QUEUE_INIT, G_QUEUE_INIT};
    if (start->order == 0)
        enter(&self, start);
    for (hf_vertex *at; (at = g_queue_peek_head(&self.path));) {
        hf_vertex *next = at->edges ? at->edges->data : NULL;
        if (!next) {
            leave(&self);
        } else if (next->order == 0) {
            enter(&self, next); /* The edge stays, for when the search returns. */
        } else {
            if (!next->decided)
                at->lowest = MIN(at->lowest, next->lowest);
            at->edges = g_slist_delete_link(at->edges, at->edges);
        }
    }
    return start->on_cycle;
}
