/* The core's rules, on a clock that the test moves. */
#include "base/log.h"
#include "sim/client.h"

static const hf_verdict ack = {.outcome = HF_ACK};

static void send_with(sim_client *client, const char *body, hf_outgoing extra)
{
    extra.message.kind = HF_BODY_TEXT;
    extra.message.body = hf_text(body);
    g_assert_cmpuint(sim_send_message(client, "q", extra), !=, 0);
}

static void send_numbered(sim_client *client, int64_t number, uint8_t priority)
{
    g_autoptr(GString) properties = g_string_new(NULL);
    g_autofree char *body = g_strdup_printf("%" G_GINT64_FORMAT, number);
    hf_properties_add(properties, HF_LITERAL("n"), (hf_value){.type = HF_LONG, .integer = number});
    send_with(client, body,
              (hf_outgoing){.message = {.priority = priority,
                                        .correlation_id = hf_text(body),
                                        .properties = hf_bytes_of(properties)}});
}

static void delivers_by_priority_then_arrival(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    static const uint8_t priorities[] = {4, 0, 9, 4, 9, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(priorities); i++)
        send_numbered(client, (int64_t)i, priorities[i]);
    hf_receipt first = sim_take(client, "q");
    g_assert_true(sim_settle_one(client, "q", first, (hf_verdict){.outcome = HF_RELEASE}));
    sim_crash(client);
    sim_assert_bodies(sim_receive(client, "q", NULL, 10), "2 4 0 3 1 5");
}

static void a_delay_is_never_early_and_outlives_a_restart(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    send_with(client, "late", (hf_outgoing){.delay_ms = 5000});
    sim_crash(client);
    sim_advance_ms(client->world, 5000);
    g_assert_cmpuint(sim_stats(client, "q").in_state[HF_DELAYED], ==, 1);
    sim_advance_ms(client->world, 1);
    sim_assert_bodies(sim_receive(client, "q", NULL, 1), "late");
}

static void expiry_is_counted_and_spares_a_leased_message(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    g_assert_true(sim_define(client, "q", "{\"expireAfterMs\": 2000}"));
    send_with(client, "leased", (hf_outgoing){0});
    send_with(client, "own", (hf_outgoing){.ttl_ms = 1000});
    send_with(client, "delayed", (hf_outgoing){.ttl_ms = 9000, .delay_ms = 8000});
    hf_receipt receipt = sim_take(client, "q");
    sim_advance_ms(client->world, 1000);
    sim_assert_bodies(sim_browse_all(client, "q"), "leased delayed");
    sim_advance_ms(client->world, 1000);
    sim_crash(client);
    g_assert_cmpuint(sim_stats(client, "q").expired, ==, 2);
    g_assert_true(sim_settle_one(client, "q", receipt, ack));
    g_assert_cmpuint(sim_stats(client, "q").depth, ==, 0);
}

static void a_lapsed_lease_redelivers_and_makes_its_receipt_stale(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    sim_send(client, "a");
    hf_receipt old = sim_take(client, "q");
    sim_advance_ms(client->world, 29000);
    g_assert_true(sim_settle_one(client, "q", old, (hf_verdict){HF_EXTEND, .lease_ms = 5000}));
    sim_advance_ms(client->world, 5000);
    sim_assert_bodies(sim_receive(client, "q", NULL, 1), "");
    sim_advance_ms(client->world, 1);
    g_autoptr(sim_result) again = sim_receive(client, "q", NULL, 1);
    g_assert_true(sim_message_at(again, 0)->queued.redelivered);
    g_assert_cmpuint(sim_message_at(again, 0)->queued.retries, ==, 0);
    g_assert_false(sim_settle_one(client, "q", old, ack));
    g_assert_true(sim_define(client, "other", "{}"));
    g_assert_false(sim_settle_one(client, "other", sim_message_at(again, 0)->receipt, ack));
    g_assert_true(sim_settle_one(client, "q", sim_message_at(again, 0)->receipt, ack));
}

static void a_held_lease_ends_with_the_process(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    sim_send(client, "a");
    sim_assert_bodies(
        sim_finish(client,
                   sim_start_receive(client, "q", NULL, (hf_receiver){.lease_ms = HF_LEASE_HELD})),
        "a");
    sim_advance_ms(client->world, 3600000);
    g_assert_cmpuint(sim_stats(client, "q").in_state[HF_LEASED], ==, 1);
    sim_crash(client);
    g_autoptr(sim_result) again = sim_receive(client, "q", NULL, 1);
    g_assert_true(sim_message_at(again, 0)->queued.redelivered);
}

static void a_recalled_message_is_not_a_repeat(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    sim_send(client, "a");
    hf_settle_unattended(client->tenant, &(hf_verdict){.outcome = HF_RECALL},
                         sim_take(client, "q"));
    g_autoptr(sim_result) again = sim_receive(client, "q", NULL, 1);
    g_assert_false(sim_message_at(again, 0)->queued.redelivered);
}

static void failures_back_off_and_then_dead_letter(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    g_assert_true(sim_define(
        client, "q", "{\"retry\": {\"jitter\": 0, \"maxIntervalMs\": 3000, \"maxRetries\": 3}}"));
    send_with(client, "a", (hf_outgoing){.ttl_ms = 60000});
    static const int64_t delays_ms[] = {1000, 2000, 3000};
    for (size_t i = 0; i < G_N_ELEMENTS(delays_ms); i++) {
        g_assert_true(sim_settle_one(client, "q", sim_take(client, "q"),
                                     (hf_verdict){HF_NACK, .error = HF_LITERAL("e")}));
        sim_crash(client);
        sim_advance_ms(client->world, delays_ms[i]);
        g_assert_cmpuint(sim_stats(client, "q").in_state[HF_READY], ==, 0);
        sim_advance_ms(client->world, 1);
    }
    g_assert_true(sim_settle_one(client, "q", sim_take(client, "q"),
                                 (hf_verdict){HF_NACK, .error = HF_LITERAL("last")}));
    sim_advance_ms(client->world, 600000);
    g_autoptr(sim_result) dead = sim_browse_all(client, "q.DLQ");
    g_assert_cmpstr(sim_message_at(dead, 0)->errors, ==, "e;e;e;last;");
    g_assert_cmpstr(sim_message_at(dead, 0)->origin, ==, "q");
    g_assert_cmpuint(sim_stats(client, "q").depth, ==, 0);
}

static void the_first_and_the_latest_attempts_are_kept(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    g_assert_true(
        sim_define(client, "q", "{\"retry\": {\"intervalMs\": 0, \"maxRetries\": null}}"));
    sim_send(client, "a");
    g_autoptr(GString) expected = g_string_new(NULL);
    for (int i = 0; i < 50; i++) {
        g_autofree char *error = g_strdup_printf("%d", i);
        g_assert_true(sim_settle_one(client, "q", sim_take(client, "q"),
                                     (hf_verdict){HF_NACK, .error = hf_text(error)}));
        if (i == 0 || i > 50 - HF_MAX_ATTEMPTS_KEPT)
            g_string_append_printf(expected, "%d;", i);
    }
    client->world->disk->cold = true;
    g_autoptr(sim_result) found = sim_browse_all(client, "q");
    g_assert_cmpstr(sim_message_at(found, 0)->errors, ==, expected->str);
}

static void a_poison_message_takes_no_neighbour_along(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    for (int i = 0; i < 1000; i++)
        sim_send(client, i == 500 ? "poison" : "good");
    size_t processed = 0;
    while (sim_stats(client, "q").depth > 0) {
        g_autoptr(sim_result) got = sim_receive(client, "q", NULL, 50);
        bool crashes = strstr(got->bodies->str, "poison");
        for (size_t i = 0; i < got->messages->len && !crashes; i++)
            processed += sim_settle_one(client, "q", sim_message_at(got, i)->receipt, ack);
        if (crashes)
            sim_advance_ms(client->world, 30001);
    }
    g_assert_cmpuint(processed, ==, 999);
    g_autoptr(sim_result) dead = sim_browse_all(client, "q.DLQ");
    g_assert_cmpstr(dead->bodies->str, ==, "poison");
    g_assert_cmpuint(sim_message_at(dead, 0)->queued.crashes, ==, 3);
}

static void a_duplicate_is_answered_within_its_window(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    g_assert_true(sim_define(client, "q", "{\"maxDepth\": 1}"));
    g_assert_true(sim_define(client, "other", "{}"));
    hf_outgoing order = sim_text("a");
    order.idempotency_key = HF_LITERAL("4711");
    uint64_t id = sim_send_message(client, "q", order);
    sim_crash(client);
    g_assert_cmpuint(sim_send_message(client, "q", order), ==, id); /* Though the queue is full. */
    g_assert_cmpuint(sim_send_message(client, "other", order), >, id);
    g_assert_true(sim_settle_one(client, "q", sim_take(client, "q"), ack));
    g_assert_cmpuint(sim_send_message(client, "q", order), ==, id);
    sim_advance_ms(client->world, 600000);
    g_assert_cmpuint(sim_send_message(client, "q", order), >, id);
}

static void a_refused_batch_stores_nothing(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    hf_outgoing batch[] = {sim_text("good"), sim_text("\xff")};
    g_assert_false(hf_send(sim_queue(client, "q"), batch, 2, &client->err));
    g_assert_cmpstr(client->err.message, ==,
                    "messages[1]: the body of a text message must be UTF-8");
    g_assert_cmpuint(sim_stats(client, "q").depth, ==, 0);
}

static void the_longest_waiting_match_gets_a_message(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    static const char *const selectors[] = {"n = 2", "n > 0", NULL, "n = 2.0",
                                            "JMSCorrelationID = '3'"};
    g_autoptr(GPtrArray) waiting = g_ptr_array_new_with_free_func((GDestroyNotify)sim_result_free);
    for (size_t i = 0; i < G_N_ELEMENTS(selectors); i++) {
        g_ptr_array_add(
            waiting, sim_start_receive(client, "q", selectors[i], (hf_receiver){.wait_ms = 1000}));
        sim_settle(client->world);
    }
    static const int64_t sent[] = {3, 2, 2, 2, 7};
    for (size_t i = 0; i < G_N_ELEMENTS(sent); i++)
        send_numbered(client, sent[i], 4);
    sim_advance_ms(client->world, 999);
    g_assert_cmpuint(sim_stats(client, "q").receivers, ==, 1);
    sim_advance_ms(client->world, 1);
    static const char *const expected[] = {"2", "3", "2", "2", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        const sim_result *result = waiting->pdata[i];
        g_assert_true(result->finished);
        g_assert_cmpstr(result->bodies->str, ==, expected[i]);
    }
}

static void a_waiting_lease_rides_in_the_batch_of_the_send(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    g_autoptr(sim_result) waiting =
        sim_start_receive(client, "q", NULL, (hf_receiver){.wait_ms = 1000});
    sim_settle(client->world);
    uint64_t syncs = client->world->disk->syncs;
    sim_send(client, "a");
    sim_settle(client->world);
    g_assert_cmpstr(waiting->bodies->str, ==, "a");
    g_assert_cmpuint(client->world->disk->syncs, ==, syncs + 1);
}

static void a_selector_reads_each_message_once(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    for (int i = 0; i < 300; i++)
        send_numbered(client, i, (uint8_t)(i % 3));
    sim_assert_bodies(sim_receive(client, "q", "n < 0", 1), "");
    uint64_t reads = client->world->disk->reads;
    for (int i = 0; i < 20; i++)
        sim_assert_bodies(sim_receive(client, "q", "n < 0", 1), "");
    sim_assert_bodies(sim_receive(client, "q", "JMSCorrelationID = 'absent'", 1), "");
    g_assert_cmpuint(client->world->disk->reads, ==, reads);
}

static bool model_matches(size_t selector, int64_t number)
{
    const bool matches[] = {true, number % 3 == 0, number == 7, number > 20, number == 12};
    return matches[selector];
}

/* Whatever was passed, released or parked before, a receive gets the first ready match. */
static void receives_agree_with_a_browse(void)
{
    static const char *const selectors[] = {NULL, "n / 3 * 3 = n", "n = 7", "n > 20",
                                            "JMSCorrelationID = '12'"};
    for (uint32_t seed = 1; seed <= 10; seed++) {
        g_autoptr(sim_client) client = sim_client_new(seed);
        g_autoptr(GArray) leased = g_array_new(false, false, sizeof(hf_receipt));
        g_autoptr(sim_result) parked = NULL;
        GRand *random = client->world->random;
        for (int step = 0; step < 600; step++) {
            int32_t choice = g_rand_int_range(random, 0, 10);
            size_t selector = (size_t)g_rand_int_range(random, 0, G_N_ELEMENTS(selectors));
            client->world->disk->cold = g_rand_boolean(random);
            if (choice < 3) {
                send_numbered(client, g_rand_int_range(random, 0, 25),
                              (uint8_t)g_rand_int_range(random, 3, 6));
            } else if (choice < 6 && leased->len > 0) {
                guint which = (guint)g_rand_int_range(random, 0, (int32_t)leased->len);
                hf_settle_unattended(client->tenant,
                                     &(hf_verdict){.outcome = choice == 3 ? HF_ACK : HF_RELEASE},
                                     g_array_index(leased, hf_receipt, which));
                g_array_remove_index_fast(leased, which);
            } else if (choice == 6) {
                g_clear_pointer(&parked, sim_result_free);
                parked = sim_start_receive(client, "q", selectors[selector],
                                           (hf_receiver){.wait_ms = 60000});
            } else {
                sim_settle(client->world);
                g_autoptr(sim_result) all = sim_browse_all(client, "q");
                g_autoptr(sim_result) got = sim_receive(client, "q", selectors[selector], 2);
                size_t count = 0;
                for (size_t i = 0; i < all->messages->len && count < 2; i++) {
                    const sim_message *message = sim_message_at(all, i);
                    if (message->queued.state != HF_READY ||
                        !model_matches(selector, g_ascii_strtoll(message->body, NULL, 10)))
                        continue;
                    g_assert_cmpuint(sim_message_at(got, count)->queued.id, ==, message->queued.id);
                    g_array_append_vals(leased, &sim_message_at(got, count++)->receipt, 1);
                }
                g_assert_cmpuint(got->messages->len, ==, count);
            }
        }
    }
}

static void a_cursor_survives_changes_and_a_restart(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    for (int i = 0; i < 6; i++)
        send_numbered(client, i, 4);
    g_autoptr(sim_result) page = sim_browse(client, "q", NULL, (hf_cursor){0}, 2);
    for (int i = 0; i < 3; i++)
        g_assert_true(sim_settle_one(client, "q", sim_take(client, "q"), ack));
    sim_take(client, "q");
    send_numbered(client, 6, 9);
    send_numbered(client, 7, 4);
    sim_crash(client);
    sim_assert_bodies(sim_browse(client, "q", NULL, page->cursor, 10), "3 4 5 7");
}

static void deleting_a_queue_ends_its_receivers_and_frees_its_name(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    hf_outgoing batch[3000];
    for (size_t i = 0; i < G_N_ELEMENTS(batch); i++)
        batch[i] = sim_text("old");
    while (!hf_send(sim_queue(client, "q"), batch, G_N_ELEMENTS(batch), &client->err))
        g_assert_true(sim_should_retry(client));
    hf_receipt receipt = sim_take(client, "q");
    g_autoptr(sim_result) waiting =
        sim_start_receive(client, "q", "n = 1", (hf_receiver){.wait_ms = 1000});
    g_assert_false(hf_queue_delete(sim_queue(client, "q"), false, NULL, &client->err));
    g_assert_true(hf_queue_delete(sim_queue(client, "q"), true, NULL, &client->err));
    hf_settle_unattended(client->tenant, &(hf_verdict){.outcome = HF_RELEASE}, receipt);
    g_assert_true(sim_define(client, "q", "{}"));
    sim_send(client, "new");
    g_assert_cmpint(sim_finish(client, waiting)->failure.code, ==, HF_E_NO_QUEUE);
    sim_crash(client);
    sim_assert_bodies(sim_browse_all(client, "q"), "new");
}

static void a_bad_policy_names_its_field(void)
{
    static const char *const cases[][2] = {
        {"{\"leaseMS\": 1}", "unknown field 'leaseMS'"},
        {"{\"retry\": {\"tries\": 1}}", "in 'retry': unknown field 'tries'"},
        {"{\"retry\": 3}", "'retry' must be an object"},
        {"{\"retry\": {\"jitter\": 2}}", "'jitter' must be a number from 0 to 1"},
        {"{\"leaseMs\": null}", "'leaseMs' cannot be null"},
        {"{\"leaseMs\": \"5\"}", "'leaseMs' must be a whole number"},
        {"{\"deadLetter\": {\"queue\": \"a b\"}}", "not 'a b'"},
        {"{\"deadLetter\": {\"queue\": \"q\"}}", "its own dead-letter queue"},
    };
    g_autoptr(sim_client) client = sim_client_new(1);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_assert_false(sim_define(client, "q", cases[i][0]));
        g_assert_nonnull(strstr(client->err.message, cases[i][1]));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hf_log_set_level(HF_LOG_NOTHING);
#define ADD(test) g_test_add_func("/queue/" #test, test)
    ADD(delivers_by_priority_then_arrival);
    ADD(a_delay_is_never_early_and_outlives_a_restart);
    ADD(expiry_is_counted_and_spares_a_leased_message);
    ADD(a_lapsed_lease_redelivers_and_makes_its_receipt_stale);
    ADD(a_held_lease_ends_with_the_process);
    ADD(a_recalled_message_is_not_a_repeat);
    ADD(failures_back_off_and_then_dead_letter);
    ADD(the_first_and_the_latest_attempts_are_kept);
    ADD(a_poison_message_takes_no_neighbour_along);
    ADD(a_duplicate_is_answered_within_its_window);
    ADD(a_refused_batch_stores_nothing);
    ADD(the_longest_waiting_match_gets_a_message);
    ADD(a_waiting_lease_rides_in_the_batch_of_the_send);
    ADD(a_selector_reads_each_message_once);
    ADD(receives_agree_with_a_browse);
    ADD(a_cursor_survives_changes_and_a_restart);
    ADD(deleting_a_queue_ends_its_receivers_and_frees_its_name);
    ADD(a_bad_policy_names_its_field);
    return g_test_run();
}
