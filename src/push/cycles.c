#include "push/cycles.h"

#include "core/queue.h"

static guint hash_address(const void *address)
{
    return g_str_hash(((const hf_address *)address)->name);
}

static gboolean same_address(const void *a, const void *b)
{
    return hf_same_address(a, b);
}

/* With retries, it follows dead letters too, but no listener that has a schedule. */
static bool leads_back(hf_tenant *tenant, const hf_listener_definition *added,
                       const GPtrArray *others, bool retries)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_address, same_address);
    g_autoptr(GQueue) ahead = g_queue_new();
    for (const hf_address *at = &added->to; at; at = g_queue_pop_head(ahead)) {
        if (hf_same_address(at, &added->source))
            return true;
        if (!g_hash_table_add(seen, (void *)at))
            continue;
        for (guint i = 0; i < others->len; i++) {
            hf_listener_definition *other = others->pdata[i];
            if (other->target == HF_TO_DESTINATION && !(retries && other->every_ms) &&
                hf_same_address(&other->source, at))
                g_queue_push_tail(ahead, &other->to);
        }
        hf_err missing;
        const hf_queue *queue = hf_tenant_find(tenant, at->kind, hf_text(at->name), &missing);
        if (retries && queue && at->kind == HF_QUEUE)
            g_queue_push_tail(ahead, (void *)&hf_queue_policy(queue)->dead_letter);
    }
    return false;
}

bool hf_check_no_cycle(hf_tenant *tenant, const hf_listener_definition *added,
                       const GPtrArray *others, hf_err *err)
{
    if (added->target != HF_TO_DESTINATION)
        return true;
    if (leads_back(tenant, added, others, false))
        return hf_fail(err, HF_E_INVALID,
                       "forwarding to '%s' makes a cycle: messages would return to '%s' for ever",
                       added->to.name, added->source.name);
    if (!added->every_ms && leads_back(tenant, added, others, true))
        return hf_fail(err, HF_E_INVALID,
                       "forwarding to '%s' makes a cycle: messages that fail would return to '%s' "
                       "as dead letters at once; give the listener a schedule",
                       added->to.name, added->source.name);
    return true;
}
