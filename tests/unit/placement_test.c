/* The planner, against nodes that do as it says while others come, leave and die. */
#include "cluster/placement.h"

enum { SEEDS = 200, EVENTS = 12, MAX_NODES = 6, MAX_TENANTS = 30 };

typedef struct {
    GPtrArray *nodes, *tenants;
    size_t moves; /* Of tenants whose owner was alive. */
} cluster;

static hf_node *node_at(const cluster *self, guint index)
{
    return self->nodes->pdata[index];
}

static hf_placement *tenant_at(const cluster *self, guint index)
{
    return self->tenants->pdata[index];
}

static size_t owned_by(const cluster *self, int64_t node)
{
    size_t count = 0;
    for (guint i = 0; i < self->tenants->len; i++)
        count += tenant_at(self, i)->owner == node;
    return count;
}

/* Each round, every heir that is to take a tenant does, unless chance puts that off. */
static void settle(cluster *self, GRand *random)
{
    for (int round = 0, busy = true; busy; round++) {
        g_assert_cmpint(round, <, 20 * MAX_TENANTS);
        g_autoptr(GPtrArray) changed = g_ptr_array_new();
        hf_plan_placements(self->nodes, self->tenants, changed);
        busy = changed->len > 0;
        for (guint i = 0; i < self->tenants->len; i++) {
            hf_placement *tenant = tenant_at(self, i);
            bool is_due = tenant->heir && (!tenant->owner || tenant->moving);
            busy |= is_due;
            if (is_due && g_rand_boolean(random)) {
                self->moves += tenant->owner != 0;
                tenant->owner = tenant->heir;
            }
        }
    }
}

static void remove_node(cluster *self, guint index)
{
    int64_t id = node_at(self, index)->id;
    for (guint i = 0; i < self->tenants->len; i++) {
        hf_placement *tenant = tenant_at(self, i);
        tenant->owner = tenant->owner == id ? 0 : tenant->owner;
        tenant->heir = tenant->heir == id ? 0 : tenant->heir;
    }
    g_ptr_array_remove_index(self->nodes, index);
}

static void assert_spread(const cluster *self)
{
    size_t least = self->tenants->len / self->nodes->len;
    size_t owned = 0;
    for (guint i = 0; i < self->nodes->len; i++) {
        g_assert_cmpuint(owned_by(self, node_at(self, i)->id) - least, <=, 1);
        owned += owned_by(self, node_at(self, i)->id);
    }
    g_assert_cmpuint(owned, ==, self->tenants->len);
    for (guint i = 0; i < self->tenants->len; i++) {
        g_assert_cmpint(tenant_at(self, i)->heir, !=, tenant_at(self, i)->owner);
        g_assert_cmpint(tenant_at(self, i)->heir != 0, ==, self->nodes->len > 1);
    }
}

static void add_node(cluster *self, int64_t id, GRand *random)
{
    g_ptr_array_add(self->nodes, g_memdup2(&(hf_node){.id = id}, sizeof(hf_node)));
    self->moves = 0;
    settle(self, random);
    g_assert_cmpuint(self->moves, <=, owned_by(self, id));
}

static void add_tenants(cluster *self, GRand *random)
{
    for (int i = g_rand_int_range(random, 1, 8); i > 0 && self->tenants->len < MAX_TENANTS; i--)
        g_ptr_array_add(self->tenants, g_new0(hf_placement, 1));
    self->moves = 0;
    settle(self, random);
    g_assert_cmpuint(self->moves, ==, 0);
}

static void lose_node(cluster *self, bool gracefully, GRand *random)
{
    guint index = (guint)g_rand_int_range(random, 0, (gint32)self->nodes->len);
    if (gracefully) {
        node_at(self, index)->leaving = true;
        settle(self, random);
        g_assert_cmpuint(owned_by(self, node_at(self, index)->id), ==, 0);
    }
    remove_node(self, index);
    settle(self, random);
}

static void tenants_spread_and_move_no_more_than_they_must(void)
{
    for (guint32 seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func(g_free);
        g_autoptr(GPtrArray) tenants = g_ptr_array_new_with_free_func(g_free);
        cluster self = {nodes, tenants, 0};
        add_node(&self, EVENTS + 1, random);
        for (int event = 1; event <= EVENTS; event++) {
            int kind = g_rand_int_range(random, 0, 6);
            if (kind < 2 && nodes->len > 1)
                lose_node(&self, kind == 0, random);
            else if (kind < 4 && nodes->len < MAX_NODES)
                add_node(&self, event, random);
            else
                add_tenants(&self, random);
            assert_spread(&self);
        }
    }
}

static void an_orphan_goes_to_its_standby(void)
{
    hf_node first = {.id = 1};
    hf_node second = {.id = 2};
    hf_placement settled = {.owner = 2, .heir = 1};
    hf_placement orphan = {.heir = 2};
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    hf_plan_placements(&(GPtrArray){(void *[]){&first, &second}, 2},
                       &(GPtrArray){(void *[]){&settled, &orphan}, 2}, changed);
    g_assert_cmpuint(changed->len, ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/placement/spread", tenants_spread_and_move_no_more_than_they_must);
    g_test_add_func("/placement/orphan", an_orphan_goes_to_its_standby);
    return g_test_run();
}
