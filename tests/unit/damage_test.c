/* Each kind of harm to each stored file: the data is whole, or a report says what is missing and a
 * repair saves the rest. `-m thorough` tries many more. */
#include "base/log.h"
#include "journal/format.h"
#include "sim/stock.h"

#include <inttypes.h>

typedef enum { FLIP, ZERO, TRUNCATE, DELETE, BAD_SECTOR, HARM_COUNT } harm;

static struct {
    hf_disk intact;
    hf_file file;
    uint64_t position;
} bad_sector;

static bool read_around_bad_sector(hf_disk *disk, hf_file file, uint64_t offset, char *out,
                                   size_t size, hf_err *err)
{
    if (file == bad_sector.file && offset <= bad_sector.position &&
        bad_sector.position < offset + size)
        return hf_fail(err, HF_E_IO, "cannot read the file: bad sector");
    return bad_sector.intact.read(disk, file, offset, out, size, err);
}

/* Most of a file is padding, so this looks for a byte that is not. */
static guint choose_position(GRand *random, const GByteArray *file)
{
    guint at = (guint)g_rand_int_range(random, 0, (gint32)file->len);
    while (at + 1 < file->len && file->data[at] == 0)
        at++;
    at += (guint)g_rand_int_range(random, 0, 160);
    return at % file->len;
}

static void inflict(sim_client *client, const char *path, harm kind)
{
    sim_world *world = client->world;
    hf_disk *disk = &world->disk->disk;
    GByteArray *file = sim_disk_contents(world->disk, path);
    guint at = choose_position(world->random, file);
    uint64_t size = 0;
    if (kind == FLIP) {
        file->data[at] ^= 1U << g_rand_int_range(world->random, 0, 8);
    } else if (kind == ZERO) {
        memset(file->data + at - at % HF_BLOCK_BYTES, 0, HF_BLOCK_BYTES);
    } else if (kind == TRUNCATE) {
        g_byte_array_set_size(file, at);
    } else if (kind == DELETE) {
        g_assert_true(disk->remove(disk, path, &client->err));
    } else {
        bad_sector.intact = *disk;
        bad_sector.position = at;
        g_assert_true(disk->open(disk, path, &bad_sector.file, &size, &client->err));
        disk->read = disk->read_through = read_around_bad_sector;
    }
}

static bool has(const GPtrArray *inventory, const sim_item *wanted, bool in_any_place)
{
    for (guint i = 0; i < inventory->len; i++) {
        const sim_item *item = inventory->pdata[i];
        if (in_any_place ? g_str_equal(item->body, wanted->body)
                         : item->id == wanted->id && g_str_equal(item->line, wanted->line))
            return true;
    }
    return false;
}

static bool names(const sim_check *check, const sim_item *item)
{
    g_autofree char *mention = g_strdup_printf("message %" PRIu64 " of", item->id);
    return strstr(check->report->str, mention) != NULL;
}

/* If it serves at all, each message is as it was, or shows that it is not. */
static void assert_server_is_not_silent(const sim_client *harmed, const GPtrArray *truth)
{
    g_autoptr(sim_client) client = sim_client_copy(harmed, 1);
    if (!sim_open(client))
        return;
    g_autoptr(GPtrArray) found = sim_inventory(client);
    g_assert_cmpuint(found->len, ==, truth->len);
    for (guint i = 0; i < found->len; i++) {
        const sim_item *item = found->pdata[i];
        g_assert_true(item->damaged || strstr(item->line, "attempt cannot be read") ||
                      has(truth, item, false));
    }
}

static void assert_loss_is_listed(const sim_check *check, const GPtrArray *found,
                                  const GPtrArray *truth, bool is_one_bit)
{
    bool has_gap = strstr(check->report->str, "are lost") != NULL;
    for (guint i = 0; i < truth->len; i++) {
        const sim_item *item = truth->pdata[i];
        bool is_explained = has_gap && (!is_one_bit || has(found, item, true));
        if (!has(found, item, false) && !names(check, item) && !is_explained)
            g_error("nothing tells of %" PRIu64 ", %.40s, in:\n%s", item->id, item->line,
                    check->report->str);
    }
    for (guint i = 0; i < found->len; i++) {
        const sim_item *item = found->pdata[i];
        g_assert_true(item->damaged || sim_is_stock_body(item->body));
        /* One that is back from the past may have been delivered since. */
        g_assert_true(has(truth, item, false) || names(check, item) || item->redelivered ||
                      strstr(item->line, "recovered-") || strstr(check->report->str, "recovered-"));
    }
}

static void assert_whole(sim_client *client)
{
    g_auto(sim_check) check = sim_check_of(client);
    g_assert_true(hf_check_data(&check.check, &client->err));
    if (check.check.damaged > 0)
        g_error("%s", check.report->str);
}

static GString *repair(sim_client *client)
{
    sim_check check = sim_check_of(client);
    if (!hf_repair_data(&check.check, &client->err))
        g_error("%s\n%s", client->err.message, check.report->str);
    assert_whole(client);
    return check.report;
}

/* Returns whether there was damage. */
static bool try_harm(const sim_client *original, const GPtrArray *truth, uint64_t last_id,
                     const char *path, harm kind, uint32_t seed)
{
    g_test_message("harm %d to %s, seed %u", kind, path, seed);
    g_autoptr(sim_client) client = sim_client_copy(original, seed);
    inflict(client, path, kind);
    g_auto(sim_check) check = sim_check_of(client);
    uint64_t calls = client->world->disk->calls;
    g_assert_true(hf_check_data(&check.check, &client->err));
    g_assert_cmpuint(client->world->disk->calls, ==, calls);
    bool is_damaged = check.check.damaged > 0;
    if (is_damaged) {
        assert_server_is_not_silent(client, truth);
        g_string_free(repair(client), true);
    } else if (kind == BAD_SECTOR) {
        client->world->disk->disk = bad_sector.intact; /* It lies in garbage. */
    }

    g_assert_true(sim_open(client));
    g_autoptr(GPtrArray) found = sim_inventory(client);
    if (!is_damaged) {
        sim_assert_same_inventory(found, truth);
        return false;
    }
    assert_loss_is_listed(&check, found, truth, kind == FLIP);
    g_assert_true(sim_define(client, "q", "{}"));
    g_assert_cmpuint(sim_send(client, "after"), >, last_id);
    if (seed % 8 == 0) { /* Compaction must get past all that the repair wrote. */
        sim_churn(client, 8);
        sim_close(client);
        assert_whole(client);
    }
    return true;
}

static sim_client *stocked(uint32_t seed, bool compacted)
{
    sim_client *client = sim_client_new(seed);
    sim_stock(client, 25);
    if (compacted)
        sim_churn(client, 6);
    sim_stock(client, 25);
    return client;
}

static void any_harm_is_harmless_or_reported(void)
{
    size_t tried[HARM_COUNT] = {0};
    size_t reported[HARM_COUNT] = {0};
    for (uint32_t seed = 1; seed <= (g_test_thorough() ? 40U : 2U); seed++) {
        g_autoptr(sim_client) original = stocked(seed, seed % 2);
        uint64_t last_id = hf_tenant_position(original->tenant) - 1;
        g_autoptr(GPtrArray) truth = sim_inventory(original);
        sim_advance_ms(original->world, 1100);
        original->world->disk->powered_off = seed % 4 >= 2; /* It may have stopped uncleanly. */
        sim_close(original);
        g_autoptr(GPtrArray) paths = sim_disk_paths(original->world->disk);
        static const harm round[] = {FLIP, FLIP, FLIP, ZERO, ZERO, TRUNCATE, DELETE, BAD_SECTOR};
        for (guint i = 0; i < paths->len * G_N_ELEMENTS(round); i++) {
            harm kind = round[i / paths->len];
            tried[kind]++;
            reported[kind] += try_harm(original, truth, last_id, paths->pdata[i % paths->len], kind,
                                       seed * 1000 + i);
        }
    }
    for (harm kind = 0; kind < HARM_COUNT; kind++) {
        g_test_message("harm %d: %zu of %zu reported", kind, reported[kind], tried[kind]);
        g_assert_cmpuint(reported[kind], >, tried[kind] / 8);
    }
}

/* Changes the byte that lies so far from the start of text. */
static void spoil(sim_client *client, const char *text, size_t distance)
{
    g_autoptr(GPtrArray) paths = sim_disk_paths(client->world->disk);
    for (guint i = 0; i < paths->len; i++) {
        const GByteArray *file = sim_disk_contents(client->world->disk, paths->pdata[i]);
        uint8_t *found = memmem(file->data, file->len, text, strlen(text));
        if (found) {
            found[distance] ^= 1;
            return;
        }
    }
    g_assert_not_reached();
}

static sim_client *with_three_orders(void)
{
    sim_client *client = sim_client_new(1);
    for (int i = 1; i <= 3; i++) {
        g_autofree char *body = g_strdup_printf("body-%d", i);
        g_autofree char *order = g_strdup_printf("order-%d", i);
        hf_outgoing outgoing = sim_text(body);
        outgoing.message.correlation_id = hf_text(order);
        g_assert_cmpuint(sim_send_message(client, "q", outgoing), !=, 0);
    }
    sim_close(client);
    return client;
}

static void assert_says(GString *report, const char *text)
{
    if (!strstr(report->str, text))
        g_error("'%s' is not in:\n%s", text, report->str);
}

static void a_message_whose_record_is_lost_is_found(void)
{
    g_autoptr(sim_client) client = with_three_orders();
    spoil(client, "body-2", strlen("body-2") + 4);
    g_autoptr(GString) report = repair(client);
    assert_says(report, "correlation id 'order-2' has lost its place");
    g_assert_true(sim_open(client));
    sim_assert_bodies(sim_browse_all(client, "q"), "body-1 body-3");
    sim_assert_bodies(sim_receive(client, "lost-and-found", "JMSCorrelationID = 'order-2'", 1),
                      "body-2");
}

static void a_message_whose_body_is_lost_is_dead_lettered_with_its_headers(void)
{
    g_autoptr(sim_client) client = with_three_orders();
    spoil(client, "body-2", 0);
    g_autoptr(GString) report = repair(client);
    assert_says(report, "of queue 'q', correlation id 'order-2' has lost its body");
    g_assert_true(sim_open(client));
    sim_assert_bodies(sim_receive(client, "q", NULL, 3), "body-1 body-3");
    g_autoptr(sim_result) dead =
        sim_browse(client, "q.DLQ", "JMSCorrelationID = 'order-2'", (hf_cursor){0}, 10);
    g_assert_true(sim_message_at(dead, 0)->queued.damaged);
}

static void a_lost_system_journal_gets_its_tenants_back(void)
{
    g_autoptr(sim_client) client = with_three_orders();
    hf_disk *disk = &client->world->disk->disk;
    g_assert_true(disk->rename(disk, "system", "elsewhere", &client->err));
    g_autoptr(GString) report = repair(client);
    assert_says(report, "a repair adds that as tenant 'test'");
    g_assert_true(sim_open(client));
    sim_assert_bodies(sim_browse_all(client, "q"), "body-1 body-2 body-3");
}

static void a_torn_write_is_no_damage(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    sim_send(client, "torn-body");
    client->world->disk->powered_off = true;
    sim_close(client);
    client->world->disk->powered_off = false;
    spoil(client, "torn-body", 0);
    g_autoptr(GString) report = repair(client);
    assert_says(report, "note: a crash cut short");
    g_assert_null(strstr(report->str, "DAMAGED"));
}

/* Even though the clock has stepped back, and the batches that had the highest ids are lost. */
static void ids_are_not_reused_after_a_repair(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    sim_send(client, "kept");
    client->world->wall_ms -= HF_DAY_MS;
    uint64_t lost_id = sim_send(client, "lost-body");
    sim_close(client);
    g_autoptr(GPtrArray) paths = sim_disk_paths(client->world->disk);
    for (guint i = 0; i < paths->len; i++) {
        GByteArray *file = sim_disk_contents(client->world->disk, paths->pdata[i]);
        const uint8_t *found = memmem(file->data, file->len, "lost-body", strlen("lost-body"));
        if (found)
            g_byte_array_set_size(file, (guint)(found - file->data));
    }
    g_string_free(repair(client), true);
    g_assert_true(sim_open(client));
    g_assert_cmpuint(sim_send(client, "new"), >, lost_id);
    sim_assert_bodies(sim_browse_all(client, "q"), "kept new");
}

static size_t count_files(const sim_client *client, const char *prefix, const char *suffix)
{
    g_autoptr(GPtrArray) paths = sim_disk_paths(client->world->disk);
    size_t count = 0;
    for (guint i = 0; i < paths->len; i++)
        count +=
            g_str_has_prefix(paths->pdata[i], prefix) && g_str_has_suffix(paths->pdata[i], suffix);
    return count;
}

static void a_repair_survives_a_power_cut_anywhere(void)
{
    g_autoptr(sim_client) original = with_three_orders();
    spoil(original, "body-2", strlen("body-2") + 4);
    spoil(original, "tenant/test", 0);
    size_t segments = count_files(original, "", ".segment");
    for (uint32_t call = 1;; call++) {
        g_autoptr(sim_client) client = sim_client_copy(original, call);
        sim_disk *disk = client->world->disk;
        disk->cut_power_at = disk->calls + call;
        g_auto(sim_check) first = sim_check_of(client);
        if (hf_repair_data(&first.check, &client->err)) {
            g_assert_cmpuint(call, >, 40);
            return;
        }
        sim_disk_restart(disk);
        g_string_free(repair(client), true);
        g_assert_cmpuint(count_files(client, "damaged/", ".segment"), >=, segments);
        g_assert_cmpuint(count_files(client, "damaged/", ".txt"), >=, 2);
        g_assert_true(sim_open(client));
        sim_assert_bodies(sim_browse_all(client, "q"), "body-1 body-3");
        sim_assert_bodies(sim_browse_all(client, "lost-and-found"), "body-2");
    }
}

static void a_repair_without_space_changes_nothing(void)
{
    g_autoptr(sim_client) client = with_three_orders();
    spoil(client, "body-2", 0);
    sim_disk *disk = client->world->disk;
    uint64_t used = sim_disk_used_bytes(disk);
    disk->capacity = used + 32 * HF_KIB;
    g_auto(sim_check) check = sim_check_of(client);
    g_assert_false(hf_repair_data(&check.check, &client->err));
    g_assert_cmpint(client->err.code, ==, HF_E_DISK_FULL);
    g_assert_cmpuint(sim_disk_used_bytes(disk), ==, used);
}

#define ADD(test) g_test_add_func("/damage/" #test, test)

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hf_log_set_level(HF_LOG_NOTHING);
    ADD(a_message_whose_record_is_lost_is_found);
    ADD(a_message_whose_body_is_lost_is_dead_lettered_with_its_headers);
    ADD(a_lost_system_journal_gets_its_tenants_back);
    ADD(a_torn_write_is_no_damage);
    ADD(ids_are_not_reused_after_a_repair);
    ADD(a_repair_survives_a_power_cut_anywhere);
    ADD(a_repair_without_space_changes_nothing);
    ADD(any_harm_is_harmless_or_reported);
    return g_test_run();
}
