#include "sim/world.h"

static int64_t wall_ms(hf_host *host)
{
    return HF_OWNER(host, sim_world, host)->wall_ms;
}

static int64_t monotonic_us(hf_host *host)
{
    return HF_OWNER(host, sim_world, host)->monotonic_us;
}

static void random_bytes(hf_host *host, void *out, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)out)[i] = (uint8_t)g_rand_int(HF_OWNER(host, sim_world, host)->random);
}

static void offload(hf_host *host, G_GNUC_UNUSED hf_lane lane, hf_work *work)
{
    g_ptr_array_add(HF_OWNER(host, sim_world, host)->waiting, work);
}

sim_world *sim_world_new(uint32_t seed)
{
    sim_world *world = g_new0(sim_world, 1);
    world->host = (hf_host){wall_ms, monotonic_us, random_bytes, offload, .await = NULL};
    world->runtime = hf_runtime_new(&world->host);
    world->random = g_rand_new_with_seed(seed);
    world->disk = sim_disk_new(world->random, &world->monotonic_us);
    world->files = hf_files_on(&world->disk->disk);
    world->wall_ms = INT64_C(1800000000000);
    world->waiting = g_ptr_array_new();
    world->ran = g_ptr_array_new();
    return world;
}

void sim_world_free(sim_world *world)
{
    g_assert_cmpuint(world->waiting->len + world->ran->len, ==, 0);
    g_ptr_array_unref(world->waiting);
    g_ptr_array_unref(world->ran);
    sim_disk_free(world->disk);
    g_rand_free(world->random);
    hf_runtime_free(world->runtime);
    g_free(world);
}

bool sim_step(sim_world *world)
{
    guint turns = hf_runtime_timeout_ms(world->runtime) == 0;
    guint choices = world->waiting->len + world->ran->len + turns;
    if (choices == 0)
        return false;

    guint choice = (guint)g_rand_int_range(world->random, 0, (gint32)choices);
    if (choice < world->waiting->len) {
        hf_work *work = g_ptr_array_steal_index(world->waiting, choice);
        work->run(work);
        g_ptr_array_add(world->ran, work);
    } else if (choice - world->waiting->len < world->ran->len) {
        hf_work_finished(world->runtime,
                         g_ptr_array_steal_index(world->ran, choice - world->waiting->len));
    } else {
        hf_runtime_turn(world->runtime);
    }
    return true;
}

void sim_settle(sim_world *world)
{
    for (int steps = 0; sim_step(world); steps++)
        g_assert_cmpint(steps, <, 10000000); /* Work that never ends is a fault. */
}

void sim_advance_ms(sim_world *world, int64_t duration_ms)
{
    sim_settle(world);
    while (duration_ms > 0) {
        int64_t timeout_ms = hf_runtime_timeout_ms(world->runtime);
        int64_t step_ms = timeout_ms < 0 ? duration_ms : MIN(timeout_ms, duration_ms);
        world->wall_ms += step_ms;
        world->monotonic_us += step_ms * 1000;
        duration_ms -= step_ms;
        sim_settle(world);
    }
}

hf_broker *sim_broker_open(sim_world *world, hf_err *err)
{
    hf_broker_conf conf = {.runtime = world->runtime,
                           .storage = &world->files.storage,
                           .memory_budget = 256 * HF_MIB,
                           .segment_bytes = 64 * HF_KIB,
                           .keep_audit_ms = 365 * HF_DAY_MS,
                           .keep_history_ms = 30 * HF_DAY_MS,
                           .log_entries = 100};
    return hf_broker_open(&conf, err);
}

hf_tenant *sim_add_tenant(sim_world *world, hf_broker *broker, const char *name, hf_err *err)
{
    for (bool created = false; !hf_broker_add_tenant(broker, hf_text(name), &created, err);) {
        if (err->code != HF_E_AGAIN)
            return NULL;
        g_assert_true(sim_step(world));
    }
    return hf_broker_tenant(broker, hf_text(name), err);
}

void sim_broker_close(sim_world *world, hf_broker *broker)
{
    hf_broker_close(broker);
    while (!hf_broker_is_closed(broker))
        g_assert_true(sim_step(world));
    hf_broker_free(broker);
}

GPtrArray *sim_alerts(hf_tenant *tenant)
{
    GPtrArray *all = g_ptr_array_new();
    hf_alert_cursor cursor = {0};
    for (GPtrArray *some; (some = hf_alerts_next(tenant, &cursor));)
        g_ptr_array_extend_and_steal(all, some);
    hf_alert_cursor_clear(&cursor);
    return all;
}
