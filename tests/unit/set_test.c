#include "core/set.h"

enum { KEYS = 6000 };

static hf_rank rank_of(const void *item)
{
    return (hf_rank){*(const uint64_t *)item / 1000, *(const uint64_t *)item};
}

static void assert_same(const hf_set *set, const hf_handle *model, uint64_t after)
{
    hf_set_iterator back = hf_set_before(set, rank_of(&after));
    size_t below = 0;
    for (uint64_t key = after; key-- > 0;) {
        if (!model[key])
            continue;
        g_assert_cmpuint(back.handle, ==, model[key]);
        hf_set_retreat(&back);
        below++;
    }
    g_assert_cmpuint(back.handle, ==, 0);
    g_assert_cmpuint(hf_set_count_from(set, hf_set_after(set, (hf_rank){0}), rank_of(&after)), ==,
                     below + (model[after] != 0));

    hf_set_iterator at = hf_set_after(set, rank_of(&after));
    for (uint64_t key = after + 1; key < KEYS; key++) {
        g_assert_cmpuint(hf_set_find(set, rank_of(&key)), ==, model[key]);
        if (!model[key])
            continue;
        g_assert_cmpuint(at.handle, ==, model[key]);
        hf_set_advance(&at);
    }
    g_assert_cmpuint(at.handle, ==, 0);
}

/* Phases of rising, falling and random keys, each mostly adding or mostly removing. */
static void agrees_with_an_array(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    hf_memory memory = {0};
    hf_slab slab;
    hf_slab_init(&slab, sizeof(uint64_t), 1, &memory);
    hf_order order = {&slab, rank_of};
    hf_set set = {.order = &order};
    hf_handle model[KEYS] = {0};
    size_t count = 0;

    for (int phase = 0; phase < 150; phase++) {
        int32_t stride = g_rand_int_range(random, -2, 3);
        double adding = (double[]){0, 0.05, 0.5, 0.95, 1}[g_rand_int_range(random, 0, 5)];
        int32_t at = g_rand_int_range(random, 0, KEYS);
        for (int32_t steps = g_rand_int_range(random, 1, 2 * KEYS); steps > 0; steps--) {
            at = (stride ? at + stride + KEYS : g_rand_int_range(random, 0, KEYS)) % KEYS;
            bool add = g_rand_double(random) < adding;
            if (add && !model[at] && at > 0) {
                model[at] = hf_slab_take(&slab);
                *(uint64_t *)hf_slab_at(&slab, model[at]) = (uint64_t)at;
                hf_set_add(&set, model[at]);
                count++;
            } else if (!add && model[at]) {
                hf_set_remove(&set, model[at]);
                hf_slab_give_back(&slab, model[at]);
                model[at] = 0;
                count--;
            }
        }
        g_assert_cmpuint(set.count, ==, count);
        assert_same(&set, model, 0);
        assert_same(&set, model, (uint64_t)g_rand_int_range(random, 0, KEYS));
    }
    hf_set_clear(&set);
    hf_slab_clear(&slab);
    g_assert_cmpuint(memory.used, ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/set/agrees-with-an-array", agrees_with_an_array);
    return g_test_run();
}
