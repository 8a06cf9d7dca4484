/* Order by key and strict order, through failures, holds, replays and restarts. */
#include "base/log.h"
#include "core/state.h"
#include "sim/client.h"

static const hf_verdict ack = {.outcome = HF_ACK};
static const hf_verdict reject = {HF_NACK, .permanent = true};

/* A message's key is the first letter of its body, unless that is '-'. */
static void send_keyed(sim_client *client, const char *bodies, uint8_t priority)
{
    g_auto(GStrv) each = g_strsplit(bodies, " ", -1);
    for (char **body = each; *body; body++) {
        hf_outgoing outgoing = sim_text(*body);
        outgoing.message.key = (hf_bytes){*body, **body != '-'};
        outgoing.message.priority = priority;
        g_assert_cmpuint(sim_send_message(client, "q", outgoing), !=, 0);
    }
}

static sim_client *ordered(const char *policy, const char *bodies)
{
    sim_client *client = sim_client_new(1);
    g_assert_true(sim_define(client, "q", policy));
    send_keyed(client, bodies, 4);
    return client;
}

static void one_message_of_a_key_is_out_at_a_time(void)
{
    g_autoptr(sim_client) client = ordered("{\"order\": \"key\"}", "a1 b1 -1 -2");
    send_keyed(client, "a2 c1", 9);
    g_autoptr(sim_result) first = sim_receive(client, "q", NULL, 10);
    g_assert_cmpstr(first->bodies->str, ==, "c1 a1 b1 -1 -2");
    sim_crash(client);
    sim_assert_bodies(sim_receive(client, "q", NULL, 10), "");
    g_assert_true(sim_settle_one(client, "q", sim_message_at(first, 1)->receipt, ack));
    sim_assert_bodies(sim_receive(client, "q", NULL, 10), "a2");
}

static void a_failing_message_holds_only_its_key(void)
{
    g_autoptr(sim_client) client = ordered("{\"order\": \"key\"}", "a1 a2 b1");
    hf_receipt failed = sim_take(client, "q");
    g_assert_true(sim_settle_one(client, "q", failed, (hf_verdict){.outcome = HF_NACK}));
    sim_assert_bodies(sim_receive(client, "q", NULL, 10), "b1");
    g_autoptr(sim_result) all = sim_browse_all(client, "q");
    g_assert_cmpint(sim_message_at(all, 0)->queued.waiting, ==, HF_FOR_RETRY);
    g_assert_cmpint(sim_message_at(all, 1)->queued.waiting, ==, HF_FOR_EARLIER);
    g_assert_cmpuint(sim_message_at(all, 1)->queued.blocked_by, ==, failed.id);
    sim_advance_ms(client->world, 1200);
    sim_assert_bodies(sim_receive(client, "q", NULL, 10), "a1");
}

static void strict_order_takes_the_whole_queue(void)
{
    g_autoptr(sim_client) client = ordered("{\"order\": \"strict\"}", "-1 a1");
    send_keyed(client, "b1", 9);
    static const char *const expected[] = {"-1", "a1", "b1"};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        g_autoptr(sim_result) got = sim_receive(client, "q", NULL, 10);
        g_assert_cmpstr(got->bodies->str, ==, expected[i]);
        g_assert_true(sim_settle_one(client, "q", sim_message_at(got, 0)->receipt, ack));
    }
}

static void a_dead_letter_holds_its_key_until_it_is_replayed(void)
{
    g_autoptr(sim_client) client =
        ordered("{\"order\": \"key\", \"deadLetter\": {\"store\": \"parked\"}}", "a1 a2");
    hf_receipt dead = sim_take(client, "q");
    g_assert_true(sim_settle_one(client, "q", dead, reject));
    send_keyed(client, "a3 b1", 4);
    sim_crash(client);
    sim_assert_bodies(sim_receive(client, "q", NULL, 10), "b1");
    g_assert_cmpuint(sim_stats(client, "q").held, ==, 1);
    g_assert_cmpuint(sim_stats(client, "q").blocking_id, ==, dead.id);
    g_autoptr(sim_result) all = sim_browse_all(client, "q");
    g_assert_cmpint(sim_message_at(all, 0)->queued.waiting, ==, HF_FOR_DEAD_LETTER);

    g_assert_cmpuint(sim_bulk(client, "store:parked", NULL, (hf_bulk){.action = HF_REPLAY}).count,
                     ==, 1);
    sim_assert_bodies(sim_browse_all(client, "q"), "a1 a2 a3 b1");
    sim_assert_bodies(sim_receive(client, "q", NULL, 10), "a1");
}

static void any_way_out_of_the_dead_letter_queue_ends_a_hold(void)
{
    for (int route = 0; route < 4; route++) {
        g_autoptr(sim_client) client = ordered("{\"order\": \"key\"}", "a1 a2");
        g_assert_true(sim_define(client, "other", "{}"));
        g_assert_true(sim_settle_one(client, "q", sim_take(client, "q"), reject));
        g_autoptr(sim_result) waiting =
            sim_start_receive(client, "q", NULL, (hf_receiver){.wait_ms = 9000});
        sim_settle(client->world);
        g_assert_false(waiting->finished);
        if (route == 0)
            g_assert_true(sim_settle_one(client, "q.DLQ", sim_take(client, "q.DLQ"), ack));
        else if (route == 1)
            g_assert_true(hf_queue_delete(sim_queue(client, "q.DLQ"), true, NULL, &client->err));
        else
            sim_bulk(client, "q.DLQ", NULL,
                     (hf_bulk){route == 2 ? HF_PURGE : HF_MOVE, .target = HF_LITERAL("other")});
        g_assert_cmpstr(sim_finish(client, waiting)->bodies->str, ==, "a2");
    }
}

static void skip_goes_on_and_a_replay_waits_its_turn(void)
{
    g_autoptr(sim_client) client =
        ordered("{\"order\": \"key\", \"onDeadLetter\": \"skip\"}", "a1 a2 a3");
    g_assert_true(sim_settle_one(client, "q", sim_take(client, "q"), reject));
    hf_receipt second = sim_take(client, "q");
    sim_bulk(client, "q.DLQ", NULL, (hf_bulk){.action = HF_REPLAY});
    sim_assert_bodies(sim_receive(client, "q", NULL, 10), "");
    g_assert_true(sim_settle_one(client, "q", second, ack));
    sim_assert_bodies(sim_receive(client, "q", NULL, 10), "a1");
}

static void a_change_of_order_covers_what_is_there(void)
{
    g_autoptr(sim_client) client = ordered("{}", "a1 a2 b1 b2 c1");
    g_assert_true(sim_settle_one(client, "q", sim_take(client, "q"), reject));
    g_assert_true(sim_define(client, "q", "{\"order\": \"key\"}"));
    sim_assert_bodies(sim_receive(client, "q", NULL, 10), "b1 c1");
    g_assert_true(sim_define(client, "q", "{}"));
    sim_assert_bodies(sim_receive(client, "q", NULL, 10), "a2 b2");
}

enum { KEYS = 4 };

/* Consumers fail, lapse and reject at random; the operator replays; the power fails; the journal is
 * compacted. Each key must still be processed 0, 1, 2 and so on. */
static void no_message_overtakes_another_of_its_key(void)
{
    for (uint32_t seed = 1; seed <= 8; seed++) {
        g_autoptr(sim_client) client = sim_client_new(seed);
        g_assert_true(
            sim_define(client, "q",
                       "{\"order\": \"key\", \"leaseMs\": 3000, \"retry\": {\"maxRetries\": 1}}"));
        GRand *random = client->world->random;
        int sent[KEYS] = {0};
        int processed[KEYS] = {0};
        for (int step = 0;
             step < 500 || sim_stats(client, "q").depth + sim_stats(client, "q.DLQ").depth > 0;
             step++) {
            int32_t choice = g_rand_int_range(random, 0, 20);
            int32_t key = g_rand_int_range(random, 0, KEYS);
            g_assert_cmpint(step, <, 5000);
            if (choice < 7 && step < 500) {
                g_autofree char *body = g_strdup_printf("%c%d", 'a' + key, sent[key]++);
                send_keyed(client, body, (uint8_t)g_rand_int_range(random, 0, 10));
            } else if (choice == 7) {
                sim_crash(client);
            } else if (choice == 8) {
                sim_bulk(client, "q.DLQ", NULL, (hf_bulk){.action = HF_REPLAY});
            } else if (choice < 12) {
                sim_advance_ms(client->world, 2000);
            } else {
                g_autoptr(sim_result) got = sim_receive(client, "q", NULL, KEYS + 1);
                for (size_t i = 0; i < got->messages->len; i++) {
                    const sim_message *message = sim_message_at(got, i);
                    int *next = &processed[message->body[0] - 'a'];
                    g_assert_cmpint(g_ascii_strtoll(message->body + 1, NULL, 10), ==, *next);
                    int32_t fate = g_rand_int_range(random, 0, 8);
                    if (fate > 2)
                        *next += sim_settle_one(client, "q", message->receipt, ack);
                    else if (fate > 0)
                        sim_settle_one(client, "q", message->receipt,
                                       (hf_verdict){HF_NACK, .permanent = fate == 1});
                }
            }
        }
        g_assert_cmpmem(processed, sizeof processed, sent, sizeof sent);
        g_assert_cmpuint(client->world->disk->renames + client->world->disk->removals, >, 4);
    }
}

static void a_deleted_queue_leaves_none_of_its_line_behind(void)
{
    g_autoptr(sim_client) client = ordered("{\"order\": \"key\"}", "a1 a2");
    sim_take(client, "q");
    g_assert_true(hf_queue_delete(sim_queue(client, "q"), true, &sim_operator, &client->err));
    sim_settle(client->world);
    g_assert_cmpuint(client->tenant->index.all.count, ==, sim_stats(client, "log:audit").depth);
    sim_crash(client);
    g_assert_cmpuint(client->tenant->index.all.count, ==, sim_stats(client, "log:audit").depth);
}

static void the_oldest_of_several_holds_is_the_one_shown(void)
{
    g_autoptr(sim_client) client = ordered("{}", "a1 a2 a3");
    hf_receipt oldest = sim_take(client, "q");
    g_assert_true(sim_settle_one(client, "q", oldest, reject));
    g_assert_true(sim_settle_one(client, "q", sim_take(client, "q"), reject));
    g_assert_true(sim_define(client, "q", "{\"order\": \"strict\"}"));
    sim_settle(client->world);
    g_autoptr(sim_result) all = sim_browse_all(client, "q");
    g_assert_cmpuint(sim_message_at(all, 0)->queued.blocked_by, ==, oldest.id);
    g_assert_cmpuint(sim_stats(client, "q").blocking_id, ==, oldest.id);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hf_log_set_level(HF_LOG_NOTHING);
#define ADD(test) g_test_add_func("/order/" #test, test)
    ADD(one_message_of_a_key_is_out_at_a_time);
    ADD(a_failing_message_holds_only_its_key);
    ADD(strict_order_takes_the_whole_queue);
    ADD(a_dead_letter_holds_its_key_until_it_is_replayed);
    ADD(any_way_out_of_the_dead_letter_queue_ends_a_hold);
    ADD(skip_goes_on_and_a_replay_waits_its_turn);
    ADD(a_change_of_order_covers_what_is_there);
    ADD(a_deleted_queue_leaves_none_of_its_line_behind);
    ADD(the_oldest_of_several_holds_is_the_one_shown);
    ADD(no_message_overtakes_another_of_its_key);
    return g_test_run();
}
