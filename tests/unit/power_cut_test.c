/* A workload that rotates and compacts segments, with a fault at every call that changes the disk.
 * A ledger of what clients were told says what must be there afterwards. */
#include "base/log.h"
#include "sim/client.h"

enum { OPERATIONS = 260, MAX_MESSAGES = 4 * OPERATIONS + 1 };

typedef enum { NEVER_SENT, IN_DOUBT, STORED, ACKNOWLEDGED } fate;

typedef struct {
    sim_client client;
    GRand *choices;
    fate fates[MAX_MESSAGES];
    uint64_t ids[MAX_MESSAGES];
    size_t batch_of[MAX_MESSAGES]; /* The number of the first message sent with it. */
    bool delivered[MAX_MESSAGES];
    uint32_t nacks[MAX_MESSAGES];
    size_t sent;
    bool queues_confirmed;
} run;

/* Its number, then filler that only that number gives. */
static char *body_of(size_t number)
{
    size_t size = number % 29 == 0 ? 70000 : 20 + number * 577 % 6000;
    char *body = g_strnfill(size, (char)('a' + number % 26));
    body[g_snprintf(body, size, "%zu", number)] = '.';
    return body;
}

static int32_t choose(run *self, int32_t limit)
{
    return g_rand_int_range(self->choices, 0, limit);
}

static bool send_batch(run *self, const char *queue, size_t count)
{
    sim_client *client = &self->client;
    g_autoptr(GPtrArray) bodies = g_ptr_array_new_with_free_func(g_free);
    hf_outgoing batch[4];
    size_t first = self->sent + 1;
    for (size_t i = 0; i < count; i++) {
        g_ptr_array_add(bodies, body_of(first + i));
        batch[i] = sim_text(bodies->pdata[i]);
    }
    for (hf_queue *target;
         !(target = sim_queue(client, queue)) || !hf_send(target, batch, count, &client->err);) {
        if (!sim_should_retry(client))
            return false;
    }
    self->sent += count;
    bool confirmed = sim_await(client);
    for (size_t i = 0; i < count; i++) {
        self->fates[first + i] = confirmed ? STORED : IN_DOUBT;
        self->ids[first + i] = batch[i].id;
        self->batch_of[first + i] = first;
    }
    return confirmed;
}

static size_t number_of(const sim_message *message)
{
    return (size_t)g_ascii_strtoull(message->body, NULL, 10);
}

static bool consume(run *self)
{
    sim_client *client = &self->client;
    g_autoptr(sim_result) got = sim_receive(client, "q", NULL, (size_t)choose(self, 6) + 1);
    if (got->failure.code != HF_OK)
        return false;
    for (size_t i = 0; i < got->messages->len; i++)
        self->delivered[number_of(sim_message_at(got, i))] = true;
    for (size_t i = 0; i < got->messages->len; i++) {
        const sim_message *message = sim_message_at(got, i);
        size_t number = number_of(message);
        if (choose(self, 5) == 0) {
            hf_verdict nack = {HF_NACK, .error = HF_LITERAL("no"), .has_delay = true};
            if (!sim_settle_one(client, "q", message->receipt, nack))
                return false;
            self->nacks[number]++;
            continue;
        }
        self->fates[number] = IN_DOUBT;
        self->batch_of[number] = 0;
        if (!sim_settle_one(client, "q", message->receipt, (hf_verdict){.outcome = HF_ACK}))
            return false;
        self->fates[number] = ACKNOWLEDGED;
    }
    return true;
}

/* Goes on until it is done or a call fails. What stays in "parked" forces compaction to copy. */
static bool work(run *self)
{
    sim_client *client = &self->client;
    if (!sim_open(client) || !sim_define(client, "q", "{\"retry\": {\"maxRetries\": 1}}") ||
        !sim_define(client, "parked", "{}"))
        return false;
    self->queues_confirmed = true;
    for (int i = 0; i < OPERATIONS; i++) {
        int32_t choice = choose(self, 20);
        client->world->disk->cold = choose(self, 4) == 0;
        client->world->disk->sync_us = i / 40 % 2 ? 5000 : 0; /* On the writer, or on the loop. */
        if (i < OPERATIONS * 3 / 4 && choose(self, 3) == 0) /* Then a burst, for larger segments. */
            sim_advance_ms(client->world, 3000);
        if (!(choice < 10
                  ? consume(self)
                  : send_batch(self, choice == 10 ? "parked" : "q", (size_t)choose(self, 4) + 1)))
            return false;
    }
    return true;
}

static const char *check_message(const run *self, const sim_message *message, bool *present)
{
    size_t number = number_of(message);
    if (message->queued.damaged || number == 0 || number > self->sent)
        return "a message is damaged";
    g_autofree char *body = body_of(number);
    if (!g_str_equal(body, message->body) || message->queued.id != self->ids[number])
        return "a message has changed";
    if (present[number])
        return "a message is in two places";
    present[number] = true;
    if (self->fates[number] == ACKNOWLEDGED)
        return "an acknowledged message came back";
    if (self->delivered[number] && message->queued.state != HF_LEASED &&
        !message->queued.redelivered)
        return "a repeat is not marked";
    if (message->queued.retries < self->nacks[number] || strstr(message->errors, "cannot be read"))
        return "a failed attempt is lost";
    return NULL;
}

/* What is wrong with the recovered broker, or NULL. */
static const char *audit(run *self)
{
    static const char *const queues[] = {"q", "parked", "q.DLQ"};
    bool present[MAX_MESSAGES] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++) {
        g_autoptr(sim_result) found = sim_browse_all(&self->client, queues[i]);
        if (found->failure.code != HF_OK && i < 2 && self->queues_confirmed)
            return "a queue is lost";
        for (size_t j = 0; j < found->messages->len; j++) {
            const char *fault = check_message(self, sim_message_at(found, j), present);
            if (fault)
                return fault;
        }
    }
    for (size_t number = 1; number <= self->sent; number++) {
        if (self->fates[number] == STORED && !present[number])
            return "a confirmed message is lost";
        if (self->fates[number] == IN_DOUBT && self->batch_of[number] &&
            present[number] != present[self->batch_of[number]])
            return "a batch is half there";
    }
    return NULL;
}

static run *run_new(uint32_t seed)
{
    run *self = g_new0(run, 1);
    self->client.world = sim_world_new(seed);
    self->choices = g_rand_new_with_seed(seed);
    return self;
}

static void run_free(run *self)
{
    sim_close(&self->client);
    sim_world_free(self->client.world);
    g_rand_free(self->choices);
    g_free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(run, run_free)

static void restart(run *self)
{
    self->client.world->disk->powered_off = true;
    sim_close(&self->client);
    sim_disk_restart(self->client.world->disk);
}

/* Recovers, through a second cut, and checks; then checks that new work survives a third. */
static const char *recover_and_audit(run *self, uint64_t second_cut)
{
    sim_client *client = &self->client;
    sim_disk *disk = client->world->disk;
    restart(self);
    disk->cut_power_at = disk->calls + second_cut;
    sim_open(client);
    restart(self);
    if (!sim_open(client))
        return client->err.message;
    const char *fault = audit(self);
    if (fault || !self->queues_confirmed)
        return fault;
    if (!send_batch(self, "q", 1))
        return client->err.message;
    restart(self);
    return sim_open(client) ? audit(self) : client->err.message;
}

static uint64_t count_calls(uint32_t seed)
{
    g_autoptr(run) self = run_new(seed);
    const sim_disk *disk = self->client.world->disk;
    g_assert_true(work(self));
    sim_close(&self->client);
    g_assert_cmpuint(disk->renames, >, 6);  /* Segments were recycled, */
    g_assert_cmpuint(disk->removals, >, 0); /* and others removed. */
    return disk->calls;
}

typedef enum { SOUND, NO_SYNC, NO_DIRECTORY_SYNC } disk_kind;

static char *first_fault(uint32_t seed, disk_kind kind)
{
    uint64_t calls = count_calls(seed);
    g_test_message("seed %u makes %" G_GUINT64_FORMAT " calls", seed, calls);
    for (uint64_t cut = 1; cut <= calls; cut++) {
        g_autoptr(run) self = run_new(seed);
        sim_disk *disk = self->client.world->disk;
        disk->ignores_sync = kind == NO_SYNC;
        disk->ignores_directory_sync = kind == NO_DIRECTORY_SYNC;
        disk->cut_power_at = cut;
        work(self);
        sim_close(&self->client);
        g_assert_true(disk->powered_off);
        const char *fault = recover_and_audit(self, 1 + cut % 24);
        if (fault)
            return g_strdup_printf("seed %u, call %" G_GUINT64_FORMAT ": %s", seed, cut, fault);
    }
    return NULL;
}

/* HOLDFAST_TEST_SEED tries another history. */
static uint32_t chosen_seed(void)
{
    const char *text = g_getenv("HOLDFAST_TEST_SEED");
    return text ? (uint32_t)g_ascii_strtoull(text, NULL, 10) : 1;
}

static void a_cut_at_every_call_loses_nothing(void)
{
    g_autofree char *fault = first_fault(chosen_seed(), SOUND);
    g_assert_cmpstr(fault, ==, NULL);
}

static void missing_syncs_are_noticed(void)
{
    g_autofree char *of_files = first_fault(chosen_seed(), NO_SYNC);
    g_autofree char *of_directories = first_fault(chosen_seed(), NO_DIRECTORY_SYNC);
    g_assert_nonnull(of_files);
    g_assert_nonnull(of_directories);
}

/* The tenant comes back by itself, and what it then shows outlasts a power cut. */
static void a_failed_call_loses_nothing(void)
{
    uint64_t calls = count_calls(chosen_seed());
    for (uint64_t failing = 1; failing <= calls; failing += failing < 100 ? 1 : 7) {
        g_autoptr(run) self = run_new(chosen_seed());
        sim_client *client = &self->client;
        client->world->disk->fail_call_at = failing;
        work(self);
        client->world->disk->fail_call_at = 0;
        if (self->queues_confirmed) {
            sim_advance_ms(client->world, 3000);
            g_assert_cmpstr(audit(self), ==, NULL);
            g_assert_true(send_batch(self, "q", 2));
        }
        g_assert_cmpstr(recover_and_audit(self, 1 + failing % 24), ==, NULL);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hf_log_set_level(HF_LOG_NOTHING);
    g_test_add_func("/power/a-cut-at-every-call-loses-nothing", a_cut_at_every_call_loses_nothing);
    g_test_add_func("/power/missing-syncs-are-noticed", missing_syncs_are_noticed);
    g_test_add_func("/power/a-failed-call-loses-nothing", a_failed_call_loses_nothing);
    return g_test_run();
}
