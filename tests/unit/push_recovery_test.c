/* A forwarding listener on a simulated disk that fails under it. */
#include "base/log.h"
#include "push/deny.h"
#include "push/push.h"
#include "sim/client.h"

enum { MESSAGES = 40, SEEDS = 12 };

static void forward_through_a_failure(uint32_t seed)
{
    g_autoptr(sim_client) client = sim_client_new(seed);
    g_assert_true(sim_define(client, "to", "{}"));
    for (size_t i = 0; i < MESSAGES; i++)
        sim_send(client, "m");

    uv_loop_t loop;
    g_assert_cmpint(uv_loop_init(&loop), ==, 0);
    g_autoptr(GArray) deny_list = hf_deny_list_new();
    hf_push *push = hf_push_new(
        &(hf_push_conf){.loop = &loop, .broker = client->broker, .deny_list = deny_list},
        &client->err);
    g_autoptr(json_object) fields = hf_json_parse_object(
        HF_LITERAL("{\"queue\": \"q\", \"to\": {\"queue\": \"to\"}, \"ratePerSecond\": 10}"),
        &client->err);
    bool created = false;
    g_assert_true(hf_listener_put(push, client->tenant, HF_LITERAL("l"), fields, &sim_operator,
                                  &created, &client->err));
    g_assert_true(sim_await(client));

    sim_disk *disk = client->world->disk;
    disk->fail_call_at = disk->calls + 1 + seed;
    sim_advance_ms(client->world, 120000);
    g_assert_cmpuint(disk->calls, >, disk->fail_call_at);
    g_assert_cmpuint(sim_stats(client, "q").depth, ==, 0);
    g_assert_cmpuint(sim_stats(client, "to").depth, ==, MESSAGES);

    hf_push_stop(push);
    g_assert_true(hf_push_is_stopped(push));
    hf_push_free(push);
    uv_run(&loop, UV_RUN_NOWAIT);
    g_assert_cmpint(uv_loop_close(&loop), ==, 0);
}

static void test_a_listener_starts_again_when_its_tenant_recovers(void)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++)
        forward_through_a_failure(seed);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hf_log_set_level(HF_LOG_NOTHING);
    g_test_add_func("/push/recovery", test_a_listener_starts_again_when_its_tenant_recovers);
    return g_test_run();
}
