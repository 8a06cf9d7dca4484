#include "base/log.h"
#include "core/patterns.h"
#include "sim/jms.h"

#define TO(text) ((hf_subscription_conf){.pattern = HF_LITERAL(text)})

static void assert_refused(const sim_client *client, bool succeeded, hf_code code)
{
    g_assert_false(succeeded);
    g_assert_cmpstr(hf_code_name(client->err.code), ==, hf_code_name(code));
}

/* NOLINTNEXTLINE(misc-no-recursion): the definition, by backtracking. */
static bool should_match(char **pattern, char **topic)
{
    if (!*pattern)
        return !*topic;
    if (g_str_equal(*pattern, "#"))
        return should_match(pattern + 1, topic) || (*topic && should_match(pattern, topic + 1));
    return *topic && (g_str_equal(*pattern, "+") || g_str_equal(*pattern, *topic)) &&
           should_match(pattern + 1, topic + 1);
}

static char *random_levels(GRand *random, int32_t choices)
{
    static const char *const levels[] = {"a", "b", "", "a#", "+", "#"};
    GString *text = g_string_new("a/");
    g_string_truncate(text, g_rand_boolean(random) ? 2 : 0);
    for (int32_t count = g_rand_int_range(random, 1, 5); count > 0; count--)
        g_string_append_printf(text, "%s%s", levels[g_rand_int_range(random, 0, choices)],
                               count > 1 ? "/" : "");
    return g_string_free(text->len > 0 ? text : g_string_append(text, "b"), false);
}

static void patterns_match_as_defined(void)
{
    enum { PATTERNS = 200 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    hf_patterns *patterns = hf_patterns_new();
    GList links[PATTERNS] = {0};
    for (int round = 0; round < 2000; round++) {
        GList *link = &links[g_rand_int_range(random, 0, PATTERNS)];
        if (link->data)
            hf_patterns_remove(patterns, hf_text(link->data), link);
        g_free(link->data);
        link->data = random_levels(random, 6);
        hf_patterns_add(patterns, hf_text(link->data), link);

        g_autofree char *topic = random_levels(random, 4);
        g_auto(GStrv) levels = g_strsplit(topic, "/", -1);
        g_autoptr(GPtrArray) found = g_ptr_array_new();
        hf_patterns_match(patterns, hf_text(topic), found);
        for (link = links; link < links + PATTERNS; link++) {
            g_auto(GStrv) pattern = link->data ? g_strsplit(link->data, "/", -1) : NULL;
            bool matches = pattern && should_match(pattern, levels);
            if (matches)
                g_assert_true(g_ptr_array_remove_fast(found, link->data));
            if (pattern && round % 20 == 0)
                g_assert_true(hf_topic_matches(hf_text(link->data), hf_text(topic)) == matches);
        }
        g_assert_cmpuint(found->len, ==, 0);
    }
    hf_patterns_free(patterns);
    for (size_t i = 0; i < PATTERNS; i++)
        g_free(links[i].data);
}

static void each_matching_subscription_gets_a_copy(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    g_assert_true(sim_subscribe(client, "all", TO("orders/#")));
    g_assert_true(sim_subscribe(
        client, "fed",
        (hf_subscription_conf){.pattern = HF_LITERAL("orders/+"), .feeds = HF_LITERAL("q")}));
    g_assert_true(sim_subscribe(client, "urgent",
                                (hf_subscription_conf){.pattern = HF_LITERAL("#"),
                                                       .selector = HF_LITERAL("JMSPriority > 4")}));
    hf_outgoing urgent = sim_text("three");
    urgent.message.priority = 9;
    g_assert_cmpint(sim_publish(client, "orders", sim_text("one")), ==, 1);
    sim_crash(client);
    g_assert_cmpint(sim_publish(client, "orders/de", sim_text("two")), ==, 2);
    g_assert_cmpint(sim_publish(client, "orders/de/x", urgent), ==, 2);
    g_assert_cmpint(sim_publish(client, "Orders", sim_text("none")), ==, 0);
    assert_refused(client, sim_publish(client, "orders/#", sim_text("no")) >= 0, HF_E_INVALID);
    sim_crash(client);
    sim_assert_bodies(sim_browse_all(client, "sub.all"), "three one two");
    sim_assert_bodies(sim_browse_all(client, "q"), "two");
    sim_assert_bodies(sim_browse_all(client, "sub.urgent"), "three");
}

static void one_full_queue_refuses_the_whole(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    g_assert_true(sim_subscribe(client, "a", TO("t")) && sim_subscribe(client, "b", TO("t")));
    g_assert_true(sim_define(client, "sub.b", "{\"maxDepth\": 1}"));
    g_assert_cmpint(sim_publish(client, "t", sim_text("one")), ==, 2);
    assert_refused(client, sim_publish(client, "t", sim_text("two")) >= 0, HF_E_QUEUE_FULL);
    sim_assert_bodies(sim_browse_all(client, "sub.a"), "one");
}

static void a_repeated_publication_is_a_duplicate(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    g_assert_true(sim_subscribe(client, "a", TO("+")));
    hf_outgoing keyed = sim_text("one");
    keyed.idempotency_key = HF_LITERAL("k");
    g_assert_cmpint(sim_publish(client, "t", keyed), ==, 1);
    g_assert_true(sim_define(client, "topic:t", "{}"));
    sim_crash(client);
    g_assert_cmpint(sim_publish(client, "t", keyed), ==, 0);
    g_assert_cmpint(sim_publish(client, "u", keyed), ==, 1);
}

static void churn(sim_client *client, size_t bytes)
{
    g_autofree char *filler = g_strnfill(20000, 'f');
    for (size_t i = 0; i < bytes / 20000; i++) {
        sim_send(client, filler);
        g_assert_true(
            sim_settle_one(client, "q", sim_take(client, "q"), (hf_verdict){.outcome = HF_ACK}));
        sim_advance_ms(client->world, 5000); /* A burst would make the segments large. */
    }
}

static void a_body_is_stored_and_compacted_once(void)
{
    enum { SUBSCRIPTIONS = 50, BODY_BYTES = 200000 };
    g_autoptr(sim_client) client = sim_client_new(1);
    for (int i = 0; i < SUBSCRIPTIONS; i++) {
        g_autofree char *name = g_strdup_printf("%d", i);
        g_assert_true(sim_subscribe(client, name, TO("t")));
    }
    g_autofree char *body = g_strnfill(BODY_BYTES, 'b');
    g_assert_cmpint(sim_publish(client, "t", sim_text(body)), ==, SUBSCRIPTIONS);
    for (int round = 0; round < 2; round++) {
        uint64_t dropped = client->world->disk->renames + client->world->disk->removals;
        churn(client, 6 * HF_MIB);
        g_assert_cmpuint(client->world->disk->renames + client->world->disk->removals, >, dropped);
        g_assert_cmpuint(sim_disk_used_bytes(client->world->disk), <, SUBSCRIPTIONS * BODY_BYTES);
        g_assert_true(sim_settle_one(client, round ? "sub.1" : "sub.0",
                                     sim_take(client, round ? "sub.1" : "sub.0"),
                                     (hf_verdict){.outcome = HF_ACK}));
        sim_crash(client);
    }
    for (int i = 2; i < SUBSCRIPTIONS; i++) {
        g_autofree char *name = g_strdup_printf("sub.%d", i);
        sim_assert_bodies(sim_browse_all(client, name), body);
    }
}

static void a_subscription_guards_its_queue(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    hf_subscription_name called = {.name = HF_LITERAL("a")};
    g_assert_true(sim_define(client, "topic:t", "{}") && sim_subscribe(client, "a", TO("t")));
    g_assert_cmpint(sim_publish(client, "t", sim_text("one")), ==, 1);
    assert_refused(client, hf_queue_delete(sim_queue(client, "sub.a"), true, NULL, &client->err),
                   HF_E_IN_USE);
    assert_refused(client, hf_unsubscribe(client->tenant, called, false, NULL, &client->err),
                   HF_E_CONFLICT);
    assert_refused(client, hf_queue_delete(sim_queue(client, "topic:t"), false, NULL, &client->err),
                   HF_E_CONFLICT);
    hf_subscription_conf fed = {.pattern = HF_LITERAL("t"), .feeds = HF_LITERAL("q")};
    assert_refused(client, sim_subscribe(client, "a", fed), HF_E_CONFLICT);

    g_assert_true(sim_subscribe(client, "a", TO("u")) && sim_subscribe(client, "a", TO("t")));
    sim_assert_bodies(sim_browse_all(client, "sub.a"), "one");
    g_assert_true(hf_queue_delete(sim_queue(client, "topic:t"), true, NULL, &client->err));
    g_assert_true(sim_await(client));
    sim_crash(client);
    g_assert_null(sim_queue(client, "sub.a"));
    g_assert_null(hf_subscription_next(client->tenant, (hf_subscription_name){0}));
}

static void no_name_takes_anothers_queue(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    g_assert_true(sim_subscribe(client, "a.DLQ", TO("t")) &&
                  sim_subscribe(client, "a_DLQ", TO("t")));
    g_assert_null(sim_queue(client, "sub.a.DLQ"));
    g_assert_cmpint(sim_publish(client, "t", sim_text("one")), ==, 2);
    g_assert_cmpuint(sim_stats(client, "sub.a_DLQ").depth, ==, 1);
}

static hf_consumer_conf subscription(const char *topic, bool durable, bool shared)
{
    return (hf_consumer_conf){{HF_TOPIC, hf_text(topic)},
                              .subscription = HF_LITERAL("s"),
                              .durable = durable,
                              .shared = shared};
}

static void a_durable_subscriber_finds_what_it_missed(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    sim_jms *jms = sim_connect(client, "me", NULL, HF_ACK_AUTO);
    assert_refused(client, sim_connect(client, "me", NULL, HF_ACK_AUTO), HF_E_IN_USE);
    g_assert_nonnull(sim_open_consumer(jms, subscription("t", true, false)));
    assert_refused(client, sim_open_consumer(jms, subscription("t", true, false)), HF_E_IN_USE);
    assert_refused(client, sim_open_consumer(jms, subscription("u", true, false)), HF_E_IN_USE);
    sim_disconnect(jms, HF_CLOSED);
    g_assert_cmpint(sim_publish(client, "t", sim_text("one")), ==, 1);
    g_assert_cmpint(sim_publish(client, "t", sim_text("two")), ==, 1);
    sim_crash(client);

    jms = sim_connect(client, "me", NULL, HF_ACK_AUTO);
    sim_consumer *consumer = sim_open_consumer(jms, subscription(NULL, true, false));
    g_assert_cmpstr(sim_pull(consumer, 1), ==, "one");
    sim_close_consumer(consumer);
    consumer = sim_open_consumer(jms, subscription("u", true, false));
    g_assert_cmpstr(sim_pull(consumer, 1), ==, "");
    g_assert_cmpint(sim_publish(client, "t", sim_text("three")), ==, 0);
    sim_disconnect(jms, HF_CLOSED);
}

static void a_shared_subscription_ends_with_its_last_consumer(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    sim_jms *jms = sim_connect(client, "me", NULL, HF_ACK_AUTO);
    sim_consumer *first = sim_open_consumer(jms, subscription("t", false, true));
    sim_consumer *second = sim_open_consumer(jms, subscription("t", false, true));
    g_assert_cmpint(sim_publish(client, "t", sim_text("one")), ==, 1);
    g_assert_cmpint(sim_publish(client, "t", sim_text("two")), ==, 1);
    g_assert_cmpstr(sim_pull(first, 1), ==, "one");
    sim_close_consumer(first);
    g_assert_cmpstr(sim_pull(second, 2), ==, "two");
    sim_close_consumer(second);
    g_assert_cmpint(sim_publish(client, "t", sim_text("three")), ==, 0);
    g_assert_cmpstr(hf_queue_name(hf_tenant_next(client->tenant, HF_QUEUE, "")), ==, "q");
    sim_disconnect(jms, HF_CLOSED);
}

static void no_local_leaves_out_ones_own(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    sim_jms *me = sim_connect(client, NULL, NULL, HF_ACK_AUTO);
    sim_jms *other = sim_connect(client, NULL, NULL, HF_ACK_AUTO);
    sim_consumer *consumer =
        sim_open_consumer(me, (hf_consumer_conf){sim_destination("topic:t"), .no_local = true});
    g_assert_true(sim_session_send(me, "topic:t", sim_text("mine")));
    g_assert_true(sim_session_send(other, "topic:t", sim_text("theirs")));
    g_assert_cmpint(sim_publish(client, "t", sim_text("nobodys")), ==, 1);
    g_assert_cmpstr(sim_pull(consumer, 9), ==, "theirs nobodys");
    sim_disconnect(me, HF_CLOSED);
    sim_disconnect(other, HF_CLOSED);
}

static bool reaches_only_q(G_GNUC_UNUSED const hf_actor *actor, hf_bytes destination)
{
    return hf_bytes_equal(destination, HF_LITERAL("q"));
}

static void a_temporary_destination_is_private_and_brief(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    const hf_actor narrowed = {"narrowed", "test", .reaches = reaches_only_q};
    g_assert_true(sim_subscribe(client, "spy", TO("#")));
    sim_jms *owner = sim_connect(client, NULL, &narrowed, HF_ACK_AUTO);
    sim_jms *other = sim_connect(client, NULL, &narrowed, HF_ACK_AUTO);
    assert_refused(client, sim_session_send(other, "sub.spy", sim_text("no")), HF_E_FORBIDDEN);
    g_autofree char *queue =
        g_strdup(hf_queue_name(hf_temporary_create(owner->connection, HF_QUEUE, &client->err)));
    g_autofree char *topic = g_strconcat(
        "topic:", hf_queue_name(hf_temporary_create(owner->connection, HF_TOPIC, &client->err)),
        NULL);
    const char *const both[] = {queue, topic};
    for (size_t i = 0; i < G_N_ELEMENTS(both); i++) {
        hf_destination temporary = sim_destination(both[i]);
        assert_refused(client, sim_open_consumer(other, (hf_consumer_conf){.from = temporary}),
                       HF_E_IN_USE);
        sim_consumer *consumer = sim_consume(owner, both[i]);
        g_assert_true(sim_session_send(other, both[i], sim_text("reply")));
        g_assert_cmpstr(sim_pull(consumer, 1), ==, "reply");
        g_assert_true(sim_session_send(other, both[i], sim_text("left")));
        assert_refused(client,
                       hf_temporary_delete(owner->connection, temporary, false, &client->err),
                       HF_E_IN_USE);
    }
    g_assert_cmpuint(sim_stats(client, "sub.spy").depth, ==, 0);

    client->world->disk->powered_off = true;
    g_assert_false(sim_session_send(other, queue, sim_text("unsynced")));
    assert_refused(client, hf_connection_check(owner->connection, &client->err), HF_E_UNAVAILABLE);
    sim_disconnect(owner, HF_VANISHED);
    sim_disconnect(other, HF_VANISHED);
    sim_crash(client);
    for (int round = 0; round < 2; round++) {
        g_assert_cmpstr(hf_queue_name(hf_tenant_next(client->tenant, HF_QUEUE, "")), ==, "q");
        assert_refused(client, sim_publish(client, topic + strlen("topic:"), sim_text("no")) >= 0,
                       HF_E_NO_TOPIC);
        churn(client, 2 * HF_MIB);
        sim_crash(client);
    }
}

static unsigned hops_in(sim_client *client, const char *queue)
{
    g_autoptr(sim_result) found = sim_browse_all(client, queue);
    return sim_message_at(found, 0)->queued.hops;
}

static void hops_are_kept_until_an_operator_moves_the_message(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    g_assert_true(sim_define(client, "next", "{}"));
    hf_subscription_conf feeding = {.pattern = HF_LITERAL("t"), .feeds = HF_LITERAL("q")};
    g_assert_true(sim_subscribe(client, "s", feeding));
    sim_send(client, "m");
    hf_receipt receipt = sim_take(client, "q");
    g_assert_true(hf_forward(client->tenant, receipt, sim_queue(client, "next"), 3, &client->err));
    g_assert_true(sim_await(client));
    sim_crash(client);
    g_assert_cmpuint(hops_in(client, "next"), ==, 3);

    receipt = sim_take(client, "next");
    g_assert_true(hf_forward_to_topic(client->tenant, receipt, HF_LITERAL("t"), 4, &client->err));
    hf_verdict reject = {HF_NACK, .error = HF_LITERAL("no"), .permanent = true};
    g_assert_true(sim_settle_one(client, "q", sim_take(client, "q"), reject));
    sim_crash(client);
    g_assert_cmpuint(hops_in(client, "q.DLQ"), ==, 4);

    g_assert_cmpuint(sim_bulk(client, "q.DLQ", NULL, (hf_bulk){.action = HF_REPLAY}).count, ==, 1);
    g_assert_cmpuint(hops_in(client, "q"), ==, 0);
}

static void a_batch_tests_only_so_many_selectors(void)
{
    enum { SUBSCRIPTIONS = 50, BATCH = 100 };
    g_autoptr(sim_client) client = sim_client_new(1);
    g_autofree char *blanks = g_strnfill(60000, ' ');
    g_autofree char *selector = g_strdup_printf("JMSPriority = %s 4", blanks);
    for (int i = 0; i < SUBSCRIPTIONS; i++) {
        g_autofree char *name = g_strdup_printf("s%d", i);
        hf_subscription_conf conf = {.pattern = HF_LITERAL("t"), .selector = hf_text(selector)};
        g_assert_true(sim_subscribe(client, name, conf));
    }
    g_autofree hf_outgoing *batch = g_new(hf_outgoing, BATCH);
    for (int i = 0; i < BATCH; i++)
        batch[i] = sim_text("a");
    g_assert_false(hf_publish(client->tenant, HF_LITERAL("t"), batch, BATCH, &client->err));
    g_assert_cmpint(client->err.code, ==, HF_E_TOO_LARGE);
    g_assert_cmpuint(sim_stats(client, "sub.s0").depth, ==, 0);
    g_assert_cmpint(sim_publish(client, "t", sim_text("a")), ==, SUBSCRIPTIONS);
}

static void a_refused_replacement_keeps_the_old_subscription(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    g_autofree char *large = g_strnfill(50000, 'x');
    sim_jms *jms = sim_connect(client, "me", NULL, HF_ACK_AUTO);
    hf_consumer_conf conf = {sim_destination("topic:t"), .subscription = HF_LITERAL("s"),
                             .durable = true};
    sim_close_consumer(sim_open_consumer(jms, conf));
    g_assert_cmpint(sim_publish(client, "t", sim_text("kept")), ==, 1);
    client->world->disk->capacity = sim_disk_used_bytes(client->world->disk) + 4 * HF_MIB;
    while (sim_send_message(client, "q", sim_text(large)) ||
           sim_send_message(client, "q", sim_text("x")))
        continue;

    hf_consumer_conf changed = conf;
    changed.selector = HF_LITERAL("total > 5");
    g_assert_null(sim_open_consumer(jms, changed));
    g_assert_cmpint(client->err.code, ==, HF_E_DISK_FULL);
    g_assert_cmpuint(sim_stats(client, "sub.me-s").depth, ==, 1);
    g_assert_cmpstr(sim_pull(sim_open_consumer(jms, conf), 9), ==, "kept");
    sim_disconnect(jms, HF_CLOSED);
}

static void a_temporary_that_an_operator_deletes_no_longer_counts(void)
{
    g_autoptr(sim_client) client = sim_client_new(1);
    sim_jms *jms = sim_connect(client, NULL, NULL, HF_ACK_AUTO);
    hf_queue *last = NULL;
    for (hf_queue *made; (made = hf_temporary_create(jms->connection, HF_QUEUE, &client->err)) ||
                         sim_should_retry(client);)
        last = made ? made : last;
    g_assert_cmpint(client->err.code, ==, HF_E_QUOTA);
    g_assert_true(hf_queue_delete(last, true, &sim_operator, &client->err) && sim_await(client));
    g_assert_nonnull(hf_temporary_create(jms->connection, HF_QUEUE, &client->err));
    sim_disconnect(jms, HF_CLOSED);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hf_log_set_level(HF_LOG_NOTHING);
    g_test_add_func("/topic/patterns", patterns_match_as_defined);
    g_test_add_func("/topic/copies", each_matching_subscription_gets_a_copy);
    g_test_add_func("/topic/full", one_full_queue_refuses_the_whole);
    g_test_add_func("/topic/duplicate", a_repeated_publication_is_a_duplicate);
    g_test_add_func("/topic/one-body", a_body_is_stored_and_compacted_once);
    g_test_add_func("/topic/guards", a_subscription_guards_its_queue);
    g_test_add_func("/topic/names", no_name_takes_anothers_queue);
    g_test_add_func("/topic/durable", a_durable_subscriber_finds_what_it_missed);
    g_test_add_func("/topic/shared", a_shared_subscription_ends_with_its_last_consumer);
    g_test_add_func("/topic/no-local", no_local_leaves_out_ones_own);
    g_test_add_func("/topic/temporary", a_temporary_destination_is_private_and_brief);
    g_test_add_func("/topic/hops", hops_are_kept_until_an_operator_moves_the_message);
    g_test_add_func("/topic/routing-limit", a_batch_tests_only_so_many_selectors);
    g_test_add_func("/topic/replacement", a_refused_replacement_keeps_the_old_subscription);
    g_test_add_func("/topic/temporary-quota",
                    a_temporary_that_an_operator_deletes_no_longer_counts);
    return g_test_run();
}
