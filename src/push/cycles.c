#include "push/cycles.h"

#include "core/queue.h"
#include "push/graph.h"

/* The places that a message can get to, and the listeners between them. With retries it follows
 * dead letters too, but no listener that has a schedule. */
typedef struct {
    hf_graph graph;
    const hf_cycles *cycles;
    bool retries;
    GHashTable *places;    /* Owns them. By address. */
    GHashTable *listeners; /* Owns them. By definition. */
} routes;

typedef struct {
    hf_vertex vertex;
    hf_address address;
} place;

struct hf_cycles {
    hf_tenant *tenant;
    const GPtrArray *definitions;
    const hf_listener_definition *unmade;
    routes forwards, retries;
};

static guint hash_address(const void *address)
{
    return g_str_hash(((const hf_address *)address)->name);
}

static gboolean same_address(const void *a, const void *b)
{
    return hf_same_address(a, b);
}

static hf_address address_of(const hf_queue *queue)
{
    hf_address address = {.kind = HF_QUEUE};
    g_strlcpy(address.name, hf_queue_name(queue), sizeof address.name);
    return address;
}

/* Where its messages wait, if anywhere. */
static hf_address place_of(hf_tenant *tenant, const hf_listener_definition *definition)
{
    const hf_push_source *source = &definition->source;
    if (!hf_source_is_subscription(source) && !hf_source_is_topic(source))
        return source->address;
    hf_err missing;
    const hf_queue *queue = hf_source_find(tenant, source, definition->name, &missing);
    return queue ? address_of(queue) : (hf_address){0};
}

/* The subscription of a listener on a topic may be yet to come, so its pattern stands for it. */
static bool takes_from(hf_tenant *tenant, const hf_listener_definition *added, const hf_address *at)
{
    if (hf_source_is_topic(&added->source))
        return at->kind == HF_TOPIC &&
               hf_topic_matches(hf_text(added->source.address.name), hf_text(at->name));
    hf_address source = place_of(tenant, added);
    return hf_same_address(&source, at);
}

static hf_vertex *vertex_at(routes *self, const hf_address *address)
{
    place *found = g_hash_table_lookup(self->places, address);
    if (!found) {
        found = g_new(place, 1);
        *found = (place){.address = *address};
        g_hash_table_insert(self->places, &found->address, found);
    }
    return &found->vertex;
}

/* A listener's edges are there from the start; a place gets the rest when the search comes by. */
static void explore(hf_graph *graph, hf_vertex *vertex)
{
    routes *self = HF_OWNER(graph, routes, graph);
    hf_tenant *tenant = self->cycles->tenant;
    const hf_address *at = &HF_OWNER(vertex, place, vertex)->address;
    hf_vertex *unmade = g_hash_table_lookup(self->listeners, self->cycles->unmade);
    if (unmade && takes_from(tenant, self->cycles->unmade, at))
        hf_vertex_connect(vertex, unmade);
    if (at->kind == HF_TOPIC) {
        g_autoptr(GPtrArray) all = hf_subscriptions_matching(tenant, hf_text(at->name));
        for (guint i = 0; i < all->len; i++) {
            hf_address queue = address_of(((hf_subscription *)all->pdata[i])->queue);
            hf_vertex_connect(vertex, vertex_at(self, &queue));
        }
    } else if (self->retries && at->kind == HF_QUEUE) {
        hf_err missing;
        const hf_queue *queue = hf_tenant_find(tenant, HF_QUEUE, hf_text(at->name), &missing);
        if (queue)
            hf_vertex_connect(vertex, vertex_at(self, &hf_queue_policy(queue)->dead_letter));
    }
}

/* A place begins with its vertex. */
static void free_vertex(void *vertex)
{
    hf_vertex_clear(vertex);
    g_free(vertex);
}

static void map_listeners(routes *self)
{
    const hf_cycles *cycles = self->cycles;
    self->places = g_hash_table_new_full(hash_address, same_address, NULL, free_vertex);
    self->listeners = g_hash_table_new_full(NULL, NULL, NULL, free_vertex);
    for (guint i = 0; i < cycles->definitions->len; i++) {
        hf_listener_definition *definition = cycles->definitions->pdata[i];
        if (definition->target->kind != HF_TO_DESTINATION ||
            (definition->every_ms && self->retries))
            continue;
        hf_vertex *listener = g_new(hf_vertex, 1);
        *listener = (hf_vertex){.explored = true};
        g_hash_table_insert(self->listeners, definition, listener);
        hf_vertex_connect(listener, vertex_at(self, &definition->target->to));
        if (definition != cycles->unmade) {
            hf_address from = place_of(cycles->tenant, definition);
            hf_vertex_connect(vertex_at(self, &from), listener);
        }
    }
}

static bool leads_back(routes *self, const hf_listener_definition *definition)
{
    if (!self->listeners)
        map_listeners(self);
    hf_vertex *listener = g_hash_table_lookup(self->listeners, definition);
    return listener && hf_graph_is_on_cycle(&self->graph, listener);
}

static bool check_rules(hf_tenant *tenant, const hf_listener_definition *added, hf_err *err)
{
    for (guint i = 1; i < added->targets->len; i++) {
        const hf_push_target *target = added->targets->pdata[i];
        if (target->kind == HF_TO_DESTINATION && takes_from(tenant, added, &target->to))
            return hf_fail(err, HF_E_INVALID,
                           "a failure rule cannot forward to %s '%s', which is the source; give it "
                           "a wait and no target to try again",
                           hf_kind_name(target->to.kind), target->to.name);
    }
    return true;
}

hf_cycles *hf_cycles_new(hf_tenant *tenant, const GPtrArray *definitions,
                         const hf_listener_definition *unmade)
{
    hf_cycles *cycles = g_new(hf_cycles, 1);
    *cycles = (hf_cycles){tenant, definitions, unmade,
                          .forwards = {.graph.explore = explore, .cycles = cycles},
                          .retries = {.graph.explore = explore, .cycles = cycles, .retries = true}};
    return cycles;
}

static void clear_routes(routes *self)
{
    g_clear_pointer(&self->places, g_hash_table_unref);
    g_clear_pointer(&self->listeners, g_hash_table_unref);
}

void hf_cycles_free(hf_cycles *cycles)
{
    clear_routes(&cycles->forwards);
    clear_routes(&cycles->retries);
    g_free(cycles);
}

bool hf_cycles_check(hf_cycles *cycles, const hf_listener_definition *definition, hf_err *err)
{
    if (!check_rules(cycles->tenant, definition, err))
        return false;
    if (definition->target->kind != HF_TO_DESTINATION)
        return true;
    const hf_address *to = &definition->target->to;
    g_autofree char *source = hf_source_summary(&definition->source);
    if (leads_back(&cycles->forwards, definition))
        return hf_fail(err, HF_E_INVALID,
                       "forwarding to %s '%s' makes a cycle: messages would return to %s for ever",
                       hf_kind_name(to->kind), to->name, source);
    if (leads_back(&cycles->retries, definition))
        return hf_fail(err, HF_E_INVALID,
                       "forwarding to %s '%s' makes a cycle: messages that fail would return to %s "
                       "as dead letters at once; give the listener a schedule",
                       hf_kind_name(to->kind), to->name, source);
    return true;
}
