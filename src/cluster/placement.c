#include "cluster/placement.h"

/* A node that is not leaving, and what it will have once all moves are done. */
typedef struct {
    int64_t id;
    size_t owned, inherited;
} candidate;

typedef struct {
    GArray *candidates;
    GPtrArray *changed;
} plan;

static candidate *candidate_at(const plan *self, guint index)
{
    return &g_array_index(self->candidates, candidate, index);
}

static candidate *find(const plan *self, int64_t id)
{
    for (guint i = 0; i < self->candidates->len; i++) {
        if (candidate_at(self, i)->id == id)
            return candidate_at(self, i);
    }
    return NULL;
}

static bool is_settled(const hf_placement *tenant)
{
    return tenant->owner && !tenant->moving;
}

static void count(const plan *self, const hf_placement *tenant)
{
    candidate *owner = find(self, is_settled(tenant) ? tenant->owner : tenant->heir);
    candidate *heir = is_settled(tenant) ? find(self, tenant->heir) : NULL;
    if (owner)
        owner->owned++;
    if (heir)
        heir->inherited++;
}

static void set_heir(plan *self, hf_placement *tenant, int64_t heir, bool moving)
{
    if (tenant->heir == heir && tenant->moving == moving)
        return;
    tenant->heir = heir;
    tenant->moving = moving;
    if (!g_ptr_array_find(self->changed, tenant, NULL))
        g_ptr_array_add(self->changed, tenant);
}

static size_t burden(const candidate *node, bool as_owner)
{
    return as_owner ? node->owned : node->owned + node->inherited;
}

static candidate *least_burdened(const plan *self, int64_t except, bool as_owner)
{
    candidate *best = NULL;
    for (guint i = 0; i < self->candidates->len; i++) {
        candidate *node = candidate_at(self, i);
        if (node->id != except && (!best || burden(node, as_owner) < burden(best, as_owner)))
            best = node;
    }
    return best;
}

static void name_heir(plan *self, hf_placement *tenant)
{
    bool needs_owner = !find(self, tenant->owner);
    candidate *heir = least_burdened(self, tenant->owner, needs_owner);
    if (!heir)
        return;
    set_heir(self, tenant, heir->id, needs_owner && tenant->owner);
    ++*(needs_owner ? &heir->owned : &heir->inherited);
}

/* One tenant at a time, and if it can, one that the lightest node follows already. */
static void even_out(plan *self, const GPtrArray *tenants)
{
    const candidate *lightest = least_burdened(self, 0, true);
    hf_placement *chosen = NULL;
    size_t best_score = 0;
    for (guint i = 0; lightest && i < tenants->len; i++) {
        hf_placement *tenant = tenants->pdata[i];
        const candidate *owner = find(self, tenant->owner);
        if (!owner || tenant->moving)
            return;
        size_t score = 2 * owner->owned + (tenant->heir == lightest->id);
        if (owner->owned >= lightest->owned + 2 && score > best_score) {
            chosen = tenant;
            best_score = score;
        }
    }
    if (chosen)
        set_heir(self, chosen, lightest->id, true);
}

void hf_plan_placements(const GPtrArray *nodes, const GPtrArray *tenants, GPtrArray *changed)
{
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(candidate));
    for (guint i = 0; i < nodes->len; i++) {
        const hf_node *node = nodes->pdata[i];
        if (!node->leaving)
            g_array_append_vals(candidates, &(candidate){.id = node->id}, 1);
    }
    plan self = {candidates, changed};
    for (guint i = 0; i < tenants->len; i++) {
        hf_placement *tenant = tenants->pdata[i];
        if (tenant->heir == tenant->owner || !find(&self, tenant->heir))
            set_heir(&self, tenant, 0, false);
        else if (tenant->owner && !find(&self, tenant->owner))
            set_heir(&self, tenant, tenant->heir, true);
        count(&self, tenant);
    }
    for (guint i = 0; i < tenants->len; i++) {
        if (!((const hf_placement *)tenants->pdata[i])->heir)
            name_heir(&self, tenants->pdata[i]);
    }
    even_out(&self, tenants);
}
