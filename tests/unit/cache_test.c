/* The cache of the batches that a node wrote last. */
#include "postgres/cache.h"

enum { BLOCK = 4096, BUDGET = 1024 * 1024, LARGEST_BATCH = BUDGET / 4, JOURNALS = 3 };

typedef struct {
    hf_shelf *shelf;
    GString *bytes; /* All that was written. */
} journal;

static void append(journal *self, size_t size, GRand *random)
{
    size_t offset = self->bytes->len;
    for (size_t i = 0; i < size; i++)
        g_string_append_c(self->bytes, (char)g_rand_int(random));
    hf_shelf_add(self->shelf, offset, (hf_bytes){self->bytes->str + offset, size});
}

/* What it has must be what was written. */
static bool has(const journal *self, size_t offset, size_t size)
{
    g_autofree char *read = g_malloc(size);
    if (!hf_shelf_read(self->shelf, offset, read, size))
        return false;
    g_assert_cmpuint(offset + size, <=, self->bytes->len);
    g_assert_cmpmem(read, size, self->bytes->str + offset, size);
    return true;
}

static size_t bytes_held(const journal *self)
{
    size_t held = 0;
    for (size_t offset = 0; offset < self->bytes->len; offset += BLOCK)
        held += has(self, offset, BLOCK) ? BLOCK : 0;
    return held;
}

static void close_journal(journal *self)
{
    hf_shelf_free(self->shelf);
    g_string_free(self->bytes, true);
}

static void the_latest_batches_stay_within_the_budget(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    hf_cache *cache = hf_cache_new(BUDGET);
    journal journals[JOURNALS];
    for (int i = 0; i < JOURNALS; i++)
        journals[i] = (journal){hf_shelf_new(cache), g_string_new(NULL)};

    for (int round = 0; round < 60; round++) {
        journal *one = &journals[g_rand_int_range(random, 0, JOURNALS)];
        size_t size = BLOCK * (size_t)g_rand_int_range(random, 1, LARGEST_BATCH / BLOCK + 1);
        append(one, size, random);
        size_t rest = (size_t)g_rand_int_range(random, 1, (int)size + 1);
        g_assert_true(has(one, one->bytes->len - size, size));
        g_assert_true(has(one, one->bytes->len - rest, rest));
        g_assert_false(has(one, one->bytes->len - rest, rest + 1));
    }

    size_t held = 0;
    for (int i = 0; i < JOURNALS; i++) {
        held += bytes_held(&journals[i]);
        close_journal(&journals[i]);
    }
    g_assert_cmpuint(held, >, BUDGET * 3 / 4);
    g_assert_cmpuint(held, <=, BUDGET);
    hf_cache_free(cache);
}

static void nothing_is_read_of_a_batch_that_was_left_out_or_forgotten(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    hf_cache *cache = hf_cache_new(BUDGET);
    journal one = {hf_shelf_new(cache), g_string_new(NULL)};
    append(&one, BLOCK, random);
    append(&one, LARGEST_BATCH + BLOCK, random);
    append(&one, BLOCK, random);
    g_assert_false(has(&one, 0, BLOCK + 1));

    size_t end = one.bytes->len;
    append(&one, LARGEST_BATCH, random);
    g_assert_true(has(&one, end - BLOCK, 2 * BLOCK));
    hf_shelf_truncate(one.shelf, end);
    g_assert_cmpuint(bytes_held(&one), ==, 2 * BLOCK);
    close_journal(&one);
    hf_cache_free(cache);
}

static void small_batches_share_their_pieces(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    hf_cache *cache = hf_cache_new(BUDGET);
    journal one = {hf_shelf_new(cache), g_string_new(NULL)};
    while (one.bytes->len < 2 * BUDGET)
        append(&one, BLOCK, random);
    g_assert_cmpuint(bytes_held(&one), >, BUDGET * 3 / 4);

    size_t failed = one.bytes->len - BLOCK;
    hf_shelf_truncate(one.shelf, failed);
    g_assert_false(has(&one, failed, 1));
    g_string_truncate(one.bytes, failed);
    append(&one, BLOCK, random);
    g_assert_true(has(&one, failed - BLOCK, 2 * BLOCK));
    close_journal(&one);
    hf_cache_free(cache);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cache/budget", the_latest_batches_stay_within_the_budget);
    g_test_add_func("/cache/gaps", nothing_is_read_of_a_batch_that_was_left_out_or_forgotten);
    g_test_add_func("/cache/small", small_batches_share_their_pieces);
    return g_test_run();
}
