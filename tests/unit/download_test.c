/* Downloads on a simulated disk, where a test decides what happens between two pieces. */
#include "base/log.h"
#include "core/download.h"
#include "journal/extract.h"
#include "sim/client.h"

enum { BODY_BYTES = 6 * HF_PIECE_BYTES + 7 };

typedef struct {
    sim_client *client;
    GString *body, *received;
    uint64_t id;
    char *file; /* A segment in the middle of the body. */
    hf_download download;
    hf_task wake;
    bool ready, woken;
    hf_err failure;
} fixture;

static bool describe(hf_download *download, const hf_queued *queued, G_GNUC_UNUSED hf_err *err)
{
    g_assert_cmpuint(queued->body_size, ==, download->size);
    return true;
}

static void on_ready(hf_download *download, const hf_err *failure)
{
    fixture *test = HF_OWNER(download, fixture, download);
    test->ready = true;
    test->failure = failure ? *failure : (hf_err){0};
}

static void on_woken(hf_task *task)
{
    HF_OWNER(task, fixture, wake)->woken = true;
}

static void start(fixture *test)
{
    test->download = (hf_download){.actor = &sim_operator, .describe = describe, .ready = on_ready};
    hf_download_start(test->client->tenant, test->id, &test->download);
    while (!test->ready)
        g_assert_true(sim_step(test->client->world));
}

/* Up to that many pieces. What it gets must be right, however it ends. */
static hf_code read_pieces(fixture *test, size_t count)
{
    for (hf_bytes piece; count > 0;) {
        test->woken = false;
        if (hf_download_next(&test->download, &piece, &test->wake, &test->failure)) {
            g_assert_cmpuint(piece.size, <=, test->download.piece_bytes);
            g_assert_cmpmem(piece.data, piece.size, test->body->str + test->received->len,
                            piece.size);
            hf_append(test->received, piece);
            count = piece.size > 0 ? count - 1 : 0;
        } else if (test->failure.code != HF_E_AGAIN) {
            return test->failure.code;
        } else {
            while (!test->woken)
                g_assert_true(sim_step(test->client->world));
        }
    }
    return HF_OK;
}

static void begin_reading(fixture *test)
{
    start(test);
    g_assert_cmpint(test->failure.code, ==, HF_OK);
    g_assert_cmpint(read_pieces(test, 1), ==, HF_OK);
}

static void assert_completes(fixture *test)
{
    g_assert_cmpint(read_pieces(test, SIZE_MAX), ==, HF_OK);
    g_assert_true(g_string_equal(test->received, test->body));
}

/* The tenant's segment that is fullest of anything but zeros: one in the middle of the body. */
static char *find_body_file(sim_disk *disk)
{
    g_autoptr(GPtrArray) paths = sim_disk_paths(disk);
    const char *fullest = NULL;
    size_t most = 0;
    for (guint i = 0; i < paths->len; i++) {
        const GByteArray *bytes = sim_disk_contents(disk, paths->pdata[i]);
        size_t filled = 0;
        for (guint at = 0; at < bytes->len; at++)
            filled += bytes->data[at] != 0;
        if (filled >= most) {
            most = filled;
            fullest = paths->pdata[i];
        }
    }
    return g_strdup(fullest);
}

static bool has_file(const fixture *test)
{
    g_autoptr(GPtrArray) paths = sim_disk_paths(test->client->world->disk);
    return g_ptr_array_find_with_equal_func(paths, test->file, g_str_equal, NULL);
}

/* Until compaction has dropped the body's place, and has had the chance to write over it. */
static void churn(fixture *test)
{
    g_autofree char *filler = g_strnfill(50000, '-');
    g_assert_true(sim_define(test->client, "churn", "{}"));
    for (int rounds = 0, after = 0; after < 60; after += !has_file(test)) {
        g_assert_cmpint(rounds++, <, 1000);
        g_assert_cmpuint(sim_send_message(test->client, "churn", sim_text(filler)), !=, 0);
        sim_bulk(test->client, "churn", NULL, (hf_bulk){.action = HF_PURGE});
    }
}

static void purge(fixture *test)
{
    sim_bulk(test->client, "q", NULL, (hf_bulk){.action = HF_PURGE});
    g_assert_cmpuint(sim_stats(test->client, "q").depth, ==, 0);
}

static void spoil(fixture *test)
{
    GByteArray *bytes = sim_disk_contents(test->client->world->disk, test->file);
    bytes->data[bytes->len / 2] ^= 1;
}

static void it_outlasts_a_move_by_compaction(fixture *test)
{
    begin_reading(test);
    churn(test);
    assert_completes(test);
}

static void a_slow_one_follows_the_message(fixture *test)
{
    begin_reading(test);
    churn(test);
    sim_advance_ms(test->client->world, HF_EXTRACT_GRACE_MS + 1);
    assert_completes(test);
}

static void it_outlasts_its_message(fixture *test)
{
    begin_reading(test);
    purge(test);
    churn(test);
    assert_completes(test);
}

static void a_slow_one_gives_up_dropped_files(fixture *test)
{
    begin_reading(test);
    purge(test);
    churn(test);
    sim_advance_ms(test->client->world, HF_EXTRACT_GRACE_MS + 1);
    g_assert_cmpint(read_pieces(test, SIZE_MAX), ==, HF_E_UNAVAILABLE);
}

static void a_full_disk_takes_its_files(fixture *test)
{
    sim_disk *disk = test->client->world->disk;
    g_autofree char *filler = g_strnfill(20000, '-');
    begin_reading(test);
    g_assert_true(sim_define(test->client, "ballast", "{}"));
    disk->capacity = sim_disk_used_bytes(disk) + HF_MIB;
    while (sim_send_message(test->client, "ballast", sim_text(filler)))
        ;
    uint64_t renames = disk->renames;
    purge(test);
    sim_settle(test->client->world);
    g_assert_false(has_file(test));
    g_assert_cmpuint(disk->renames, >, renames);
    g_assert_cmpint(read_pieces(test, SIZE_MAX), ==, HF_E_UNAVAILABLE);
}

static void it_outlasts_a_recovery(fixture *test)
{
    sim_disk *disk = test->client->world->disk;
    begin_reading(test);
    sim_settle(test->client->world);
    disk->fail_call_at = disk->calls + 1;
    g_assert_cmpuint(sim_send_message(test->client, "q", sim_text("lost")), ==, 0);
    sim_advance_ms(test->client->world, 5000);
    churn(test);
    assert_completes(test);
}

static void damage_is_found_first(fixture *test)
{
    spoil(test);
    start(test);
    g_assert_cmpint(test->failure.code, ==, HF_E_DAMAGED);
}

static void later_damage_withholds_the_end(fixture *test)
{
    start(test);
    spoil(test);
    size_t given = 0;
    for (hf_bytes piece; test->failure.code != HF_E_DAMAGED; sim_settle(test->client->world)) {
        if (hf_download_next(&test->download, &piece, &test->wake, &test->failure))
            given += piece.size;
        g_assert_cmpuint(given, <, BODY_BYTES);
    }
}

static void it_can_end_during_a_read(fixture *test)
{
    hf_bytes piece;
    start(test);
    test->client->world->disk->cold = true;
    g_assert_false(hf_download_next(&test->download, &piece, &test->wake, &test->failure));
    hf_download_end(&test->download);
    sim_settle(test->client->world);
    g_assert_false(test->woken);
}

static void a_message_that_has_left_is_missing(fixture *test)
{
    purge(test);
    start(test);
    g_assert_cmpint(test->failure.code, ==, HF_E_NO_MESSAGE);
}

typedef struct {
    const char *name;
    void (*run)(fixture *test);
} scenario;

enum { COMPRESSED = 1, COLD = 2, VARIANTS = 4 };

static void run_variant(const scenario *chosen, uint32_t variant)
{
    g_autoptr(sim_client) client = sim_client_new(variant + 1);
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(GString) received = g_string_new(NULL);
    while (body->len < BODY_BYTES)
        g_string_append_c(body, (char)g_rand_int_range(client->world->random, 'A', 'z'));
    g_assert_true(sim_define(client, "q", variant & COMPRESSED ? "{\"compress\": true}" : "{}"));
    fixture test = {client, body, received, sim_send(client, body->str), .wake.run = on_woken};
    sim_settle(client->world);
    test.file = find_body_file(client->world->disk);
    client->world->disk->cold = variant & COLD;
    chosen->run(&test);
    hf_download_end(&test.download);
    hf_task_cancel(&test.wake);
    g_free(test.file);
}

static void run_scenario(const void *data)
{
    for (uint32_t variant = 0; variant < VARIANTS; variant++)
        run_variant(data, variant);
}

/* clang-format off */
#define SCENARIO(function) {"/download/" #function, function}
/* clang-format on */

static const scenario scenarios[] = {
    SCENARIO(it_outlasts_a_move_by_compaction),
    SCENARIO(a_slow_one_follows_the_message),
    SCENARIO(it_outlasts_its_message),
    SCENARIO(a_slow_one_gives_up_dropped_files),
    SCENARIO(a_full_disk_takes_its_files),
    SCENARIO(it_outlasts_a_recovery),
    SCENARIO(damage_is_found_first),
    SCENARIO(later_damage_withholds_the_end),
    SCENARIO(it_can_end_during_a_read),
    SCENARIO(a_message_that_has_left_is_missing),
};

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hf_log_set_level(HF_LOG_NOTHING);
    for (size_t i = 0; i < G_N_ELEMENTS(scenarios); i++)
        g_test_add_data_func(scenarios[i].name, &scenarios[i], run_scenario);
    return g_test_run();
}
