#include "sim/stock.h"

#include "core/store.h"
#include "sim/jms.h"

static const char *const queues[] = {"q", "keyed", "brief", "sub.a"};

static int32_t below(const sim_client *client, int32_t limit)
{
    return g_rand_int_range(client->world->random, 0, limit);
}

/* A number, and then a filler that follows from it. */
static char *body_numbered(uint32_t number)
{
    g_autofree char *filler =
        g_strnfill(number % (number % 5 ? 300 : 9000), (char)('a' + number % 26));
    return g_strdup_printf("%u:%s", number, filler);
}

bool sim_is_stock_body(const char *body)
{
    g_autofree char *expected = body_numbered((uint32_t)g_ascii_strtoull(body, NULL, 10));
    return g_str_equal(body, expected);
}

static void add(sim_client *client)
{
    g_autofree char *body = body_numbered(g_rand_int(client->world->random));
    g_autofree char *key = g_strdup_printf("k%d", below(client, 3));
    hf_store_writing writing = {hf_text(key), true, .outgoing = sim_text(body)};
    writing.outgoing.message.key = hf_text(key);
    int32_t place = below(client, 5);
    if (place < 3) {
        writing.outgoing.idempotency_key = (hf_bytes){body, strcspn(body, ":")};
        g_assert_cmpuint(sim_send_message(client, queues[place], writing.outgoing), !=, 0);
    } else if (place == 3) {
        g_assert_cmpint(sim_publish(client, "news", writing.outgoing), ==, 2);
    } else {
        while (
            !hf_store_write(client->tenant, HF_LITERAL("s"), &writing, &sim_operator, &client->err))
            g_assert_true(sim_should_retry(client));
    }
}

static void settle(sim_client *client)
{
    const char *queue = queues[below(client, G_N_ELEMENTS(queues))];
    g_autoptr(sim_result) got = sim_receive(client, queue, NULL, 1);
    hf_verdict verdict = {.outcome = below(client, 2) ? HF_ACK : HF_NACK,
                          .error = HF_LITERAL("boom")};
    if (got->messages->len > 0)
        g_assert_true(sim_settle_one(client, queue, sim_message_at(got, 0)->receipt, verdict));
}

void sim_stock(sim_client *client, int steps)
{
    const char *hasty = "{\"retry\": {\"maxRetries\": 1, \"intervalMs\": 1}, \"compress\": true}";
    hf_subscription_conf news = {.pattern = HF_LITERAL("news")};
    g_assert_true(
        sim_define(client, "q", hasty) && sim_define(client, "brief", "{}") &&
        sim_define(client, "keyed", "{\"order\": \"key\", \"retry\": {\"maxRetries\": 0}}") &&
        sim_subscribe(client, "a", news) && sim_subscribe(client, "b", news));
    for (int step = 0; step < steps; step++) {
        int32_t choice = below(client, 20);
        if (choice < 12) {
            add(client);
        } else if (choice < 19) {
            settle(client);
        } else {
            while (!hf_queue_delete(sim_queue(client, "brief"), true, &sim_operator, &client->err))
                g_assert_true(sim_should_retry(client));
            g_assert_true(sim_await(client) && sim_define(client, "brief", "{}"));
        }
        sim_advance_ms(client->world, 5);
    }
}

void sim_churn(sim_client *client, uint64_t reuses)
{
    g_autofree char *body = body_numbered(8995);
    g_assert_true(sim_define(client, "churn", "{}"));
    for (uint64_t until = client->world->disk->renames + reuses;
         client->world->disk->renames < until;) {
        g_assert_cmpuint(sim_send_message(client, "churn", sim_text(body)), !=, 0);
        g_assert_true(sim_settle_one(client, "churn", sim_take(client, "churn"),
                                     (hf_verdict){.outcome = HF_ACK}));
        sim_advance_ms(client->world, 400);
    }
}

static void free_item(void *data)
{
    sim_item *item = data;
    g_free(item->line);
    g_free(item->body);
    g_free(item);
}

static void add_items(sim_client *client, const char *destination, GPtrArray *items)
{
    g_autoptr(sim_result) all = sim_browse_all(client, destination);
    g_assert_cmpstr(all->failure.message, ==, "");
    for (guint i = 0; i < all->messages->len; i++) {
        const sim_message *message = sim_message_at(all, i);
        const hf_queued *queued = &message->queued;
        sim_item item = {
            queued->id,
            g_strdup_printf("%s %s from %s, %u retries, expires %" G_GINT64_FORMAT ", %s",
                            destination, message->body, message->origin ? message->origin : "",
                            queued->retries, queued->expires_ms, message->errors),
            g_strdup(message->body), queued->damaged, queued->redelivered};
        g_ptr_array_add(items, g_memdup2(&item, sizeof item));
    }
}

GPtrArray *sim_inventory(sim_client *client)
{
    GPtrArray *items = g_ptr_array_new_with_free_func(free_item);
    for (hf_kind kind = HF_QUEUE; kind <= HF_STORE; kind++) {
        g_autofree char *name = g_strdup("");
        for (const hf_queue *queue; (queue = hf_tenant_next(client->tenant, kind, name));) {
            g_free(name);
            name = g_strdup(hf_queue_name(queue));
            g_autofree char *destination =
                g_strconcat(kind == HF_STORE ? "store:" : "", name, NULL);
            add_items(client, destination, items);
        }
    }
    return items;
}

void sim_assert_same_inventory(const GPtrArray *found, const GPtrArray *expected)
{
    g_assert_cmpuint(found->len, ==, expected->len);
    for (guint i = 0; i < found->len; i++)
        g_assert_cmpstr(((sim_item *)found->pdata[i])->line, ==,
                        ((sim_item *)expected->pdata[i])->line);
}

sim_client *sim_client_beside(const sim_client *original, uint32_t seed)
{
    sim_client *client = g_new0(sim_client, 1);
    client->world = sim_world_new(seed);
    client->world->wall_ms = original->world->wall_ms;
    return client;
}

sim_client *sim_client_copy(const sim_client *original, uint32_t seed)
{
    sim_client *client = sim_client_beside(original, seed);
    hf_disk *disk = &client->world->disk->disk;
    g_autoptr(GPtrArray) paths = sim_disk_paths(original->world->disk);
    g_assert_true(disk->make_directory(disk, "tenants", &client->err));
    for (guint i = 0; i < paths->len; i++) {
        const GByteArray *file = sim_disk_contents(original->world->disk, paths->pdata[i]);
        g_autofree char *parent = g_path_get_dirname(paths->pdata[i]);
        g_assert_true(disk->make_directory(disk, parent, &client->err) &&
                      hf_disk_save(disk, paths->pdata[i], (hf_bytes){(char *)file->data, file->len},
                                   &client->err));
    }
    g_assert_true(disk->sync_directory(disk, ".", &client->err) &&
                  disk->sync_directory(disk, "tenants", &client->err));
    return client;
}

static void say(hf_check *check, const char *line)
{
    g_string_append_printf(HF_OWNER(check, sim_check, check)->report, "%s\n", line);
}

sim_check sim_check_of(const sim_client *client)
{
    sim_world *world = client->world;
    return (sim_check){{world->runtime, &world->disk->disk, 64 * HF_KIB, .say = say},
                       g_string_new(NULL)};
}

void sim_check_clear(sim_check *check)
{
    g_string_free(check->report, true);
}
