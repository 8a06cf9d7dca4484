#include "push/cycles.h"

#include "core/queue.h"

/* A walk over the places that a message can get to. */
typedef struct {
    hf_tenant *tenant;
    GHashTable *seen; /* Owns its hf_address values. */
    GQueue ahead;
} walk;

static guint hash_address(const void *address)
{
    return g_str_hash(((const hf_address *)address)->name);
}

static gboolean same_address(const void *a, const void *b)
{
    return hf_same_address(a, b);
}

static void visit(walk *self, const hf_address *address)
{
    if (g_hash_table_contains(self->seen, address))
        return;
    hf_address *copy = g_memdup2(address, sizeof *address);
    g_hash_table_add(self->seen, copy);
    g_queue_push_tail(&self->ahead, copy);
}

static hf_address address_of(const hf_queue *queue)
{
    hf_address address = {.kind = HF_QUEUE};
    g_strlcpy(address.name, hf_queue_name(queue), sizeof address.name);
    return address;
}

static void visit_subscribers(walk *self, const char *topic)
{
    g_autoptr(GPtrArray) all = hf_subscriptions_matching(self->tenant, hf_text(topic));
    for (guint i = 0; i < all->len; i++) {
        hf_address queue = address_of(((hf_subscription *)all->pdata[i])->queue);
        visit(self, &queue);
    }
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
    hf_address place = place_of(tenant, added);
    return hf_same_address(&place, at);
}

/* From each place to an array of the addresses that listeners forward its messages to. */
static GHashTable *map_forwarding(hf_tenant *tenant, const GPtrArray *definitions,
                                  bool scheduled_too)
{
    GHashTable *map = g_hash_table_new_full(hash_address, same_address, g_free,
                                            (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < definitions->len; i++) {
        const hf_listener_definition *definition = definitions->pdata[i];
        if (definition->target->kind != HF_TO_DESTINATION ||
            (definition->every_ms && !scheduled_too))
            continue;
        hf_address from = place_of(tenant, definition);
        if (!g_hash_table_contains(map, &from))
            g_hash_table_insert(map, g_memdup2(&from, sizeof from), g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(map, &from), (void *)&definition->target->to);
    }
    return map;
}

/* With retries, it follows dead letters too, but no listener that has a schedule. */
static bool leads_back(hf_tenant *tenant, const hf_listener_definition *added,
                       const GPtrArray *others, bool retries)
{
    g_autoptr(GHashTable) forwarding = map_forwarding(tenant, others, !retries);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(hash_address, same_address, g_free, NULL);
    walk self = {tenant, seen, G_QUEUE_INIT};
    visit(&self, &added->target->to);
    const hf_address *at;
    while ((at = g_queue_pop_head(&self.ahead)) && !takes_from(tenant, added, at)) {
        const GPtrArray *onward = g_hash_table_lookup(forwarding, at);
        for (guint i = 0; onward && i < onward->len; i++)
            visit(&self, onward->pdata[i]);
        hf_err missing;
        const hf_queue *queue = hf_tenant_find(tenant, at->kind, hf_text(at->name), &missing);
        if (at->kind == HF_TOPIC)
            visit_subscribers(&self, at->name);
        else if (retries && queue && at->kind == HF_QUEUE)
            visit(&self, &hf_queue_policy(queue)->dead_letter);
    }
    g_queue_clear(&self.ahead);
    return at != NULL;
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

bool hf_check_no_cycle(hf_tenant *tenant, const hf_listener_definition *added,
                       const GPtrArray *others, hf_err *err)
{
    if (!check_rules(tenant, added, err))
        return false;
    if (added->target->kind != HF_TO_DESTINATION)
        return true;
    const hf_address *to = &added->target->to;
    g_autofree char *source = hf_source_summary(&added->source);
    if (leads_back(tenant, added, others, false))
        return hf_fail(err, HF_E_INVALID,
                       "forwarding to %s '%s' makes a cycle: messages would return to %s for ever",
                       hf_kind_name(to->kind), to->name, source);
    if (!added->every_ms && leads_back(tenant, added, others, true))
        return hf_fail(err, HF_E_INVALID,
                       "forwarding to %s '%s' makes a cycle: messages that fail would return to %s "
                       "as dead letters at once; give the listener a schedule",
                       hf_kind_name(to->kind), to->name, source);
    return true;
}
