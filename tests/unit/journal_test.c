/* The journal through a tenant: commits, each kind of damage, compaction and a full disk. */
#include "base/codec.h"
#include "base/log.h"
#include "core/state.h"
#include "journal/format.h"
#include "sim/client.h"

#include <xxhash.h>

typedef struct {
    GByteArray *file;
    size_t at;
} place;

static char *tenant_file(sim_client *client, const char *suffix, guint skip)
{
    g_autoptr(GPtrArray) paths = sim_disk_paths(client->world->disk);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        if (g_str_has_prefix(path, "tenants/") && g_str_has_suffix(path, suffix) && skip-- == 0)
            return g_strdup(path);
    }
    return NULL;
}

static place find_text(sim_client *client, const char *text)
{
    for (guint i = 0;; i++) {
        g_autofree char *path = tenant_file(client, ".segment", i);
        g_assert_nonnull(path);
        GByteArray *file = sim_disk_contents(client->world->disk, path);
        const uint8_t *found = memmem(file->data, file->len, text, strlen(text));
        if (found)
            return (place){file, (size_t)(found - file->data)};
    }
}

static uint8_t *block_of(place found)
{
    return found.file->data + found.at / HF_BLOCK_BYTES * HF_BLOCK_BYTES;
}

/* As after kill -9: nothing more is written, and nothing cached is lost. */
static void kill_broker(sim_client *client)
{
    client->world->disk->powered_off = true;
    sim_close(client);
    client->world->disk->powered_off = false;
}

static void assert_stopped(sim_client *client, const char *reason)
{
    g_assert_false(sim_open(client));
    if (!strstr(client->err.message, reason))
        g_error("'%s' does not say '%s'", client->err.message, reason);
}

static sim_client *with_three_messages(void)
{
    sim_client *client = sim_client_new(1);
    sim_send(client, "first-body");
    sim_send(client, "second-body");
    sim_send(client, "third-body");
    return client;
}

static void note_synced(hf_waiter *waiter, const hf_err *failure)
{
    g_assert_null(failure);
    waiter->done = NULL;
}

static void sends_of_one_turn_share_one_sync(void)
{
    g_autoptr(sim_client) client = with_three_messages();
    sim_settle(client->world);
    uint64_t syncs = client->world->disk->syncs;
    hf_waiter waiters[20];
    for (size_t i = 0; i < G_N_ELEMENTS(waiters); i++) {
        hf_outgoing outgoing = sim_text("x");
        g_assert_true(hf_send(sim_queue(client, "q"), &outgoing, 1, &client->err));
        waiters[i] = (hf_waiter){.done = note_synced};
        hf_tenant_await(client->tenant, &waiters[i]);
        g_assert_nonnull(waiters[i].done); /* Appended, not yet confirmed. */
    }
    g_assert_true(sim_await(client));
    g_assert_cmpuint(client->world->disk->syncs, ==, syncs + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(waiters); i++)
        g_assert_null(waiters[i].done);
}

static void a_slow_disk_is_written_off_the_loop(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    client->world->disk->sync_us = 20000;
    sim_send(client, "finds out that the disk is slow");
    sim_settle(client->world);
    uint64_t calls = client->world->disk->calls;
    hf_outgoing outgoing = sim_text("x");
    g_assert_true(hf_send(sim_queue(client, "q"), &outgoing, 1, &client->err));
    hf_runtime_turn(client->world->runtime);
    g_assert_cmpuint(client->world->disk->calls, ==, calls);
    g_assert_true(sim_await(client));
}

typedef struct {
    hf_waiter waiter;
    size_t number, *confirmed;
} large_send;

static void count_in_order(hf_waiter *waiter, const hf_err *failure)
{
    large_send *send = HF_OWNER(waiter, large_send, waiter);
    if (!failure)
        g_assert_cmpuint((*send->confirmed)++, ==, send->number);
}

/* Such a batch is on its way to the disk before the waiters of the last one are called. */
static void large_batches_back_to_back_are_each_confirmed_by_their_own_sync(void)
{
    g_autofree char *body = g_strnfill(300 * HF_KIB, 'x');
    size_t confirmed_in_all = 0;
    for (uint32_t seed = 1; seed <= 20; seed++) {
        g_autoptr(sim_client) client = sim_client_new(seed);
        sim_send(client, body);
        large_send sends[12];
        size_t confirmed = 0;
        for (size_t i = 0; i < G_N_ELEMENTS(sends); i++) {
            hf_outgoing outgoing = sim_text(body);
            while (!hf_send(sim_queue(client, "q"), &outgoing, 1, &client->err))
                g_assert_true(sim_should_retry(client));
            sends[i] = (large_send){{.done = count_in_order}, i, &confirmed};
            hf_tenant_await(client->tenant, &sends[i].waiter);
            for (int steps = g_rand_int_range(client->world->random, 0, 4); steps > 0; steps--)
                sim_step(client->world);
        }
        size_t before_the_cut = confirmed;
        sim_crash(client);
        g_assert_cmpuint(sim_stats(client, "q").depth, >=, 1 + before_the_cut);
        confirmed_in_all += before_the_cut;
    }
    g_assert_cmpuint(confirmed_in_all, >, 0);
}

static void a_message_may_span_segments(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    g_autofree char *body = g_strnfill(3 * HF_MIB, 'x');
    sim_send(client, body);
    sim_crash(client);
    sim_assert_bodies(sim_receive(client, "q", NULL, 1), body);
}

static void a_torn_last_batch_is_cut_and_kept(void)
{
    g_autoptr(sim_client) client = with_three_messages();
    kill_broker(client);
    place torn = find_text(client, "third-body");
    torn.file->data[torn.at] = 'T';
    g_assert_true(sim_open(client));
    sim_assert_bodies(sim_browse_all(client, "q"), "first-body second-body");
    g_autofree char *path = tenant_file(client, ".torn", 0);
    const GByteArray *kept = sim_disk_contents(client->world->disk, path);
    g_assert_nonnull(memmem(kept->data, kept->len, "Third-body", 10));
}

static void a_last_batch_without_its_start_is_still_kept(void)
{
    g_autoptr(sim_client) client = with_three_messages();
    kill_broker(client);
    memset(block_of(find_text(client, "third-body")), 0, HF_MARKER_BYTES);
    g_assert_true(sim_open(client));
    g_autofree char *path = tenant_file(client, ".torn", 0);
    g_assert_nonnull(path);
}

static void a_bad_batch_before_a_good_one_is_damage(void)
{
    g_autoptr(sim_client) client = with_three_messages();
    kill_broker(client);
    memset(block_of(find_text(client, "second-body")), 0, HF_BLOCK_BYTES);
    assert_stopped(client, "is damaged");
}

static void a_bad_record_is_damage(void)
{
    g_autoptr(sim_client) client = with_three_messages();
    kill_broker(client);
    place body = find_text(client, "second-body");
    body.file->data[body.at + strlen("second-body") + 4] ^= 1;
    assert_stopped(client, "is damaged");
}

static void a_senseless_record_with_a_good_checksum_is_damage(void)
{
    const hf_bytes empty = HF_LITERAL("{}");
    const hf_record senseless[] = {
        {HF_RECORD_QUEUE, .queue = {.id = 1, .policy = empty}},
        {HF_RECORD_QUEUE, .queue = {.id = 1, .name = HF_LITERAL("q\0"), .policy = empty}},
        {HF_RECORD_QUEUE, .queue = {.name = HF_LITERAL("q"), .policy = empty, .kind = HF_STORE}},
        {HF_RECORD_DEFINITION, .definition.text = empty},
        {HF_RECORD_MESSAGE, .message.id = 1},
        {HF_RECORD_MESSAGE, .message.position = 1},
        {HF_RECORD_MESSAGE, .message = {.id = 1, .position = 1, .content.size = 100 * HF_MIB}},
        {HF_RECORD_MESSAGE,
         .message = {.id = 1, .position = 1, .attempts = HF_LITERAL("far, and so long")}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(senseless); i++) {
        g_autoptr(sim_client) client = with_three_messages();
        hf_record record = senseless[i];
        if (record.kind == HF_RECORD_QUEUE && record.queue.id == 0)
            record.queue.id = sim_queue(client, "q")->id;
        if (record.kind == HF_RECORD_MESSAGE)
            record.message.queue_id = sim_queue(client, "q")->id;
        hf_record_put(hf_journal_records(client->tenant->journal), &record);
        g_assert_true(sim_await(client));
        sim_close(client);
        assert_stopped(client, "a record");
    }
}

static void idleness_protects_the_last_batch(void)
{
    g_autoptr(sim_client) client = with_three_messages();
    sim_advance_ms(client->world, 1100);
    kill_broker(client);
    memset(block_of(find_text(client, "third-body")), 0, HF_BLOCK_BYTES);
    assert_stopped(client, "is damaged");
}

static void a_clean_stop_protects_the_whole_tail(void)
{
    g_autoptr(sim_client) client = with_three_messages();
    sim_close(client);
    place from = find_text(client, "second-body");
    memset(block_of(from), 0, (size_t)(from.file->data + from.file->len - block_of(from)));
    assert_stopped(client, "is damaged");
}

static void any_missing_or_shortened_file_is_damage(void)
{
    for (guint which = 0;; which++) {
        g_autoptr(sim_client) client = with_three_messages();
        sim_close(client);
        hf_disk *disk = &client->world->disk->disk;
        g_autoptr(GPtrArray) paths = sim_disk_paths(client->world->disk);
        if (which / 2 == paths->len) {
            g_assert_cmpuint(paths->len, >, 6);
            return;
        }
        const char *path = paths->pdata[which / 2];
        GByteArray *file = sim_disk_contents(client->world->disk, path);
        if (which % 2)
            g_assert_true(disk->remove(disk, path, &client->err));
        else
            g_byte_array_set_size(file, file->len / 3);
        assert_stopped(client, which % 2 ? "missing" : strrchr(path, '/'));
    }
}

static void a_lost_system_journal_is_not_a_first_start(void)
{
    g_autoptr(sim_client) client = with_three_messages();
    sim_close(client);
    hf_disk *disk = &client->world->disk->disk;
    g_autoptr(GPtrArray) paths = sim_disk_paths(client->world->disk);
    for (guint i = 0; i < paths->len; i++) {
        if (g_str_has_prefix(paths->pdata[i], "system/"))
            g_assert_true(disk->remove(disk, paths->pdata[i], &client->err));
    }
    assert_stopped(client, "system/manifest is missing");
}

static void one_copy_of_the_manifest_is_enough(void)
{
    g_autoptr(sim_client) client = with_three_messages();
    g_autofree char *path = tenant_file(client, "manifest", 0);
    for (size_t copy = 0; copy < 2; copy++) {
        sim_close(client);
        sim_disk_contents(client->world->disk, path)->data[copy * HF_BLOCK_BYTES + 30] ^= 1;
        g_assert_true(sim_open(client));
        g_assert_cmpuint(sim_stats(client, "q").depth, ==, 3);
    }
}

static void a_newer_format_is_refused(void)
{
    g_autoptr(sim_client) client = with_three_messages();
    sim_close(client);
    g_autofree char *path = tenant_file(client, "manifest", 0);
    char *label = (char *)sim_disk_contents(client->world->disk, path)->data;
    hf_store_u64(label + 8, HF_FORMAT_VERSION + 1);
    hf_store_u64(label + 48, XXH3_64bits(label, 48));
    assert_stopped(client, "run a newer Holdfast");
}

static void churn(sim_client *client, int count)
{
    g_autofree char *body = g_strnfill(3000, 'c');
    g_assert_true(sim_define(client, "churn", "{}"));
    for (int i = 0; i < count; i++) {
        g_assert_cmpuint(sim_send_message(client, "churn", sim_text(body)), !=, 0);
        g_autoptr(sim_result) got = sim_receive(client, "churn", NULL, 1);
        g_assert_true(sim_settle_one(client, "churn", sim_message_at(got, 0)->receipt,
                                     (hf_verdict){.outcome = HF_ACK}));
        sim_advance_ms(client->world, 400);
    }
}

static void a_bad_body_is_dead_lettered(void)
{
    for (size_t before_body = 0; before_body <= 2; before_body += 2) { /* Or in the envelope. */
        g_autoptr(sim_client) client = with_three_messages();
        sim_close(client);
        place body = find_text(client, "second-body");
        body.file->data[body.at - before_body] ^= 1;
        g_assert_true(sim_open(client));
        churn(client, 100); /* Compaction must not launder it. */
        g_assert_cmpuint(client->world->disk->renames, >, 4);

        sim_assert_bodies(sim_browse_all(client, "q"), "first-body ? third-body");
        sim_assert_bodies(sim_receive(client, "q", NULL, 3), "first-body third-body");
        g_autoptr(sim_result) dead = sim_browse_all(client, "q.DLQ");
        g_assert_true(sim_message_at(dead, 0)->queued.damaged);
        g_assert_true(g_str_has_prefix(sim_message_at(dead, 0)->errors, "damaged: "));
    }
}

static void parked_messages_pin_nothing(void)
{
    g_autoptr(sim_client) client = with_three_messages();
    hf_outgoing once = sim_text("once");
    once.idempotency_key = HF_LITERAL("key");
    g_assert_true(sim_define(client, "q", "{\"dedupWindowMs\": 86400000}"));
    uint64_t id = sim_send_message(client, "q", once);
    g_autoptr(sim_result) got = sim_receive(client, "q", NULL, 1);
    hf_verdict nack = {HF_NACK, .error = HF_LITERAL("bad"), .permanent = true};
    g_assert_true(sim_settle_one(client, "q", sim_message_at(got, 0)->receipt, nack));

    churn(client, 2000); /* 24 MB through the journal. */
    g_assert_cmpuint(sim_disk_used_bytes(client->world->disk), <, 3 * HF_MIB);
    sim_crash(client);
    sim_assert_bodies(sim_browse_all(client, "q"), "second-body third-body once");
    g_autoptr(sim_result) dead = sim_browse_all(client, "q.DLQ");
    g_assert_cmpstr(dead->bodies->str, ==, "first-body");
    g_assert_cmpstr(sim_message_at(dead, 0)->errors, ==, "bad;");
    g_assert_cmpuint(sim_stats(client, "q").dead_lettered, ==, 1);
    g_assert_cmpuint(sim_send_message(client, "q", once), ==, id);
}

static void what_a_consumer_is_about_to_take_is_not_copied(void)
{
    enum { BODY_BYTES = 16 * 1024, BEHIND = 10, WARM_UP = 500, COUNT = 1500 };
    g_autoptr(sim_client) client = sim_client_new(1);
    g_autofree char *body = g_strnfill(BODY_BYTES, 'c');
    const hf_index *index = &client->tenant->index;
    uint64_t stored_at[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        stored_at[i] = hf_entry_with_id(index, sim_send(client, body))->content_offset;
        if (i < BEHIND)
            continue;
        hf_receipt receipt = sim_take(client, "q");
        uint64_t found_at = hf_entry_with_id(index, receipt.id)->content_offset;
        if (i >= WARM_UP) /* The segments have grown. */
            g_assert_cmpuint(found_at, ==, stored_at[i - BEHIND]);
        g_assert_true(sim_settle_one(client, "q", receipt, (hf_verdict){.outcome = HF_ACK}));
    }
    g_assert_cmpuint(client->world->disk->renames, >, 4);
}

static void ids_are_not_reused_when_the_clock_steps_back(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    uint64_t id = sim_send(client, "x");
    g_assert_true(hf_queue_delete(sim_queue(client, "q"), true, NULL, &client->err));
    client->world->wall_ms -= 86400000;
    churn(client, 100);
    sim_crash(client);
    g_assert_cmpuint(sim_send_message(client, "churn", sim_text("y")), >, id);
}

static size_t fill_disk(sim_client *client, const char *queue, size_t body_bytes)
{
    g_autofree char *body = g_strnfill(body_bytes, 'f');
    hf_outgoing batch[64];
    size_t count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(batch); i++)
        batch[i] = sim_text(body);
    do {
        while (hf_send(sim_queue(client, queue), batch, G_N_ELEMENTS(batch), &client->err) &&
               sim_await(client))
            count += G_N_ELEMENTS(batch);
    } while (sim_should_retry(client));
    g_assert_cmpint(client->err.code, ==, HF_E_DISK_FULL);
    return count;
}

static void drain_one_by_one(sim_client *client, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autoptr(sim_result) got = sim_receive(client, "q", NULL, 1);
        g_assert_cmpstr(got->failure.message, ==, "");
        if (!sim_settle_one(client, "q", sim_message_at(got, 0)->receipt,
                            (hf_verdict){.outcome = HF_ACK}))
            g_error("%s", client->err.message);
    }
}

/* Taking a small message costs far more journal than it frees, and the oldest segments hold others.
 */
static void a_full_disk_refuses_sends_and_still_drains(void)
{
    for (uint32_t seed = 1; seed <= 4; seed++) {
        g_autoptr(sim_client) client = sim_client_new(seed);
        client->world->disk->capacity = (4 + seed) * HF_MIB / 2;
        g_assert_true(sim_define(client, "parked", "{}"));
        g_autofree char *parked = g_strnfill(200000, 'p');
        g_assert_cmpuint(sim_send_message(client, "parked", sim_text(parked)), !=, 0);
        size_t count = fill_disk(client, "q", seed % 2 ? 150 : 2000);
        g_assert_cmpuint(count, >, 50);

        sim_crash(client);
        drain_one_by_one(client, count);
        g_assert_cmpuint(sim_stats(client, "q").depth, ==, 0);
        sim_advance_ms(client->world, 2000);
        sim_send(client, "there is room again");
        sim_assert_bodies(sim_browse_all(client, "parked"), parked);
    }
}

/* Nacks that many messages, 100 at a time, or acknowledges them. */
static void settle_many(sim_client *client, const char *queue, size_t count, hf_verdict verdict)
{
    for (size_t done = 0; done < count;) {
        g_autoptr(sim_result) got = sim_receive(client, queue, NULL, MIN(count - done, 100));
        g_assert_cmpstr(got->failure.message, ==, "");
        g_assert_cmpuint(got->messages->len, >, 0);
        for (size_t i = 0; i < got->messages->len; i++, done++)
            hf_settle_unattended(client->tenant, &verdict, sim_message_at(got, i)->receipt);
        sim_settle(client->world);
    }
}

/* Tiny messages weigh least against their records; failures and dead letters make them grow. */
static void a_full_disk_drains_whatever_happens_on_it(void)
{
    g_autofree char *error = g_strnfill(300, 'e');
    for (uint32_t seed = 0; seed < 12; seed++) {
        g_autoptr(sim_client) client = sim_client_new(seed);
        client->world->disk->capacity = (4 + seed / 4) * HF_MIB / 2;
        g_assert_true(
            sim_define(client, "q", "{\"history\": \"all\", \"retry\": {\"intervalMs\": 0}}"));
        g_assert_true(sim_define(client, "q.DLQ", "{}"));
        size_t count = fill_disk(client, "q", seed % 2 ? 1 : 500);
        if (seed % 4 >= 2)
            settle_many(client, "q", count,
                        (hf_verdict){HF_NACK, .error = hf_text(error), .permanent = true});
        sim_crash(client);
        size_t dead = sim_stats(client, "q.DLQ").depth;
        settle_many(client, "q", count - dead, (hf_verdict){.outcome = HF_ACK});
        settle_many(client, "q.DLQ", dead, (hf_verdict){.outcome = HF_ACK});
        sim_advance_ms(client->world, 2000);
        sim_send(client, "there is room again");
    }
}

static void a_message_too_large_for_the_disk_spoils_nothing(void)
{
    for (uint32_t seed = 1; seed <= 10; seed++) {
        g_autoptr(sim_client) client = sim_client_new(seed);
        client->world->disk->capacity = (2 + seed) * HF_MIB * 2 / 3;
        g_autofree char *body = g_strnfill(8 * HF_MIB, 'x');
        g_assert_cmpuint(sim_send_message(client, "q", sim_text(body)), ==, 0);
        g_assert_cmpint(client->err.code, ==, HF_E_DISK_FULL);
        sim_send(client, "small");
    }
}

static void a_read_error_is_not_damage_unless_it_recurs(void)
{
    g_autoptr(sim_client) client = with_three_messages();
    for (int round = 0; round < 2; round++) {
        client->world->disk->fails_reads = true;
        g_autoptr(sim_result) got = sim_receive(client, "q", NULL, 3);
        g_assert_cmpint(got->failure.code, ==, HF_E_UNAVAILABLE);
        client->world->disk->fails_reads = false;
        sim_advance_ms(client->world, 1100);
        g_assert_cmpuint(sim_stats(client, "q").depth, ==, 3 - (size_t)round);
    }
    sim_assert_bodies(sim_receive(client, "q", NULL, 3), "second-body third-body");
    sim_assert_bodies(sim_receive(client, "q.DLQ", NULL, 3), "first-body");
}

static void sends_resume_when_space_appears(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    client->world->disk->capacity = 2 * HF_MIB;
    size_t count = fill_disk(client, "q", 2000);
    client->world->disk->capacity = 4 * HF_MIB;
    sim_advance_ms(client->world, 1100);
    g_assert_cmpuint(fill_disk(client, "q", 2000), >, count / 2);
}

static void a_failed_sync_is_not_confirmed(void)
{
    g_autoptr(sim_client) client = with_three_messages();
    sim_settle(client->world);
    g_autoptr(sim_result) waiting =
        sim_start_receive(client, "q", "JMSType = 'none'", (hf_receiver){.wait_ms = 50000});
    client->world->disk->fail_call_at = client->world->disk->calls + 2;
    g_assert_cmpuint(sim_send_message(client, "q", sim_text("in doubt")), ==, 0);
    g_assert_cmpint(client->err.code, ==, HF_E_UNAVAILABLE);
    g_assert_cmpint(sim_finish(client, waiting)->failure.code, ==, HF_E_UNAVAILABLE);
    g_assert_null(sim_queue(client, "q"));

    sim_advance_ms(client->world, 1100);
    size_t depth = sim_stats(client, "q").depth;
    g_assert_cmpuint(depth, >=, 3);
    sim_crash(client);
    g_assert_cmpuint(sim_stats(client, "q").depth, ==, depth);
}

static void a_removed_tenant_leaves_no_files(void)
{
    g_autoptr(sim_client) client = with_three_messages();
    g_assert_false(hf_broker_remove_tenant(client->broker, HF_LITERAL(SIM_TENANT), &client->err));
    g_assert_cmpint(client->err.code, ==, HF_E_CONFLICT);
    g_assert_true(hf_queue_delete(sim_queue(client, "q"), true, NULL, &client->err));
    g_assert_true(hf_broker_remove_tenant(client->broker, HF_LITERAL(SIM_TENANT), &client->err));
    sim_settle(client->world);
    g_assert_null(tenant_file(client, "", 0));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hf_log_set_level(HF_LOG_NOTHING);
#define ADD(test) g_test_add_func("/journal/" #test, test)
    ADD(sends_of_one_turn_share_one_sync);
    ADD(a_slow_disk_is_written_off_the_loop);
    ADD(large_batches_back_to_back_are_each_confirmed_by_their_own_sync);
    ADD(a_message_may_span_segments);
    ADD(a_torn_last_batch_is_cut_and_kept);
    ADD(a_last_batch_without_its_start_is_still_kept);
    ADD(a_bad_batch_before_a_good_one_is_damage);
    ADD(a_bad_record_is_damage);
    ADD(a_senseless_record_with_a_good_checksum_is_damage);
    ADD(idleness_protects_the_last_batch);
    ADD(a_clean_stop_protects_the_whole_tail);
    ADD(any_missing_or_shortened_file_is_damage);
    ADD(a_lost_system_journal_is_not_a_first_start);
    ADD(one_copy_of_the_manifest_is_enough);
    ADD(a_newer_format_is_refused);
    ADD(a_bad_body_is_dead_lettered);
    ADD(parked_messages_pin_nothing);
    ADD(what_a_consumer_is_about_to_take_is_not_copied);
    ADD(ids_are_not_reused_when_the_clock_steps_back);
    ADD(a_full_disk_refuses_sends_and_still_drains);
    ADD(a_full_disk_drains_whatever_happens_on_it);
    ADD(a_message_too_large_for_the_disk_spoils_nothing);
    ADD(a_read_error_is_not_damage_unless_it_recurs);
    ADD(sends_resume_when_space_appears);
    ADD(a_failed_sync_is_not_confirmed);
    ADD(a_removed_tenant_leaves_no_files);
    return g_test_run();
}
