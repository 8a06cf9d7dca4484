/* The flow, driven as a listener drives it, against a model of a queue and of a receiver. */
#include "push/flow.h"

#define SECOND INT64_C(1000000)
#define HOUR (3600 * SECOND)

enum { MAX_MESSAGES = 2000, TIMEOUT_MS = 30000, SEEDS = 20 };

typedef enum { WAITING, OUT, HELD, DONE, DEAD } fate;

typedef struct {
    hf_trial trial;
    fate fate;
    hf_push_outcome nature; /* What a healthy receiver makes of it. */
    hf_push_outcome coming;
    unsigned pushes, retries;
    int64_t due_us; /* When it is ready, or when its push ends. */
} message;

typedef struct {
    hf_flow flow;
    GRand *random;
    int64_t now_us;
    unsigned max_retries;
    hf_push_outcome trouble; /* HF_PUSH_DELIVERED while the receiver is healthy. */
    int64_t trouble_takes_us, retry_after_ms;
    size_t count, pushes, most_in_flight;
    message messages[MAX_MESSAGES];
} model;

static model *model_new(uint32_t seed, size_t concurrency, double rate, unsigned max_retries)
{
    model *self = g_new0(model, 1);
    hf_flow_init(&self->flow, concurrency, rate, TIMEOUT_MS);
    self->random = g_rand_new_with_seed(seed);
    self->now_us = HOUR;
    self->max_retries = max_retries;
    return self;
}

static void model_free(model *self)
{
    hf_flow_clear(&self->flow);
    g_rand_free(self->random);
    g_free(self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(model, model_free)

static void add(model *self, size_t count, hf_push_outcome nature)
{
    for (; count > 0; count--, self->count++)
        self->messages[self->count] = (message){.trial.id = self->count, .nature = nature};
}

static size_t count_of(const model *self, fate wanted)
{
    size_t count = 0;
    for (size_t i = 0; i < self->count; i++)
        count += self->messages[i].fate == wanted;
    return count;
}

static bool is_picked(const model *self, const message *each, hf_pick pick)
{
    for (guint i = 0; pick == HF_PICK_UNPROBED && i < self->flow.probed->len; i++)
        if (g_array_index(self->flow.probed, uint64_t, i) == each->trial.id)
            return false;
    return each->fate == WAITING && each->due_us <= self->now_us &&
           (pick != HF_PICK_FRESH || each->pushes == 0);
}

static void push(model *self, const hf_intake *plan, message *each)
{
    each->trial = (hf_trial){.id = each->trial.id,
                             .last_chance = each->retries >= self->max_retries,
                             .backoff_us = SECOND};
    hf_flow_begin(&self->flow, plan, &each->trial, self->now_us);
    bool healthy = self->trouble == HF_PUSH_DELIVERED;
    each->fate = OUT;
    each->coming = healthy ? each->nature : self->trouble;
    each->due_us = self->now_us + (healthy ? 0 : self->trouble_takes_us) +
                   (int64_t)g_rand_int_range(self->random, 1, 4) * 1000;
    each->pushes++;
    self->pushes++;
    self->most_in_flight = MAX(self->most_in_flight, self->flow.in_flight);
}

static void settle(message *each)
{
    const hf_trial *trial = &each->trial;
    if (trial->outcome == HF_PUSH_DELIVERED)
        each->fate = DONE;
    else if (trial->outcome == HF_PUSH_REJECTED || (!trial->pardoned && trial->last_chance))
        each->fate = DEAD;
    else
        each->fate = WAITING;
    each->retries += trial->outcome == HF_PUSH_FAILED && !trial->pardoned;
    each->due_us = trial->ended_us + (trial->pardoned ? 0 : trial->backoff_us);
}

/* Returns when the next step is due. */
static int64_t step(model *self)
{
    message *end = self->messages + self->count;
    for (message *each = self->messages; each < end; each++) {
        if (each->fate == OUT && each->due_us <= self->now_us) {
            each->fate = HELD;
            hf_push_result result = {each->coming, .retry_after_ms = self->retry_after_ms};
            hf_flow_end(&self->flow, &each->trial, &result, self->now_us);
        }
    }
    for (hf_trial *trial; (trial = hf_flow_next_ruling(&self->flow, self->now_us));)
        settle(HF_OWNER(trial, message, trial));

    hf_intake plan = hf_flow_plan(&self->flow, self->now_us);
    size_t taken = 0;
    int64_t next_us = plan.wake_us;
    for (message *each = self->messages; each < end; each++) {
        if (taken < plan.count && is_picked(self, each, plan.pick)) {
            push(self, &plan, each);
            taken++;
        }
        if (each->fate <= OUT && each->due_us > self->now_us)
            next_us = MIN(next_us, each->due_us);
    }
    if (plan.count > 0 && taken == 0)
        hf_flow_found_none(&self->flow, &plan, self->now_us);
    return taken > 0 || (plan.count > 0 && !plan.patient) ? self->now_us : next_us;
}

static void run(model *self, int64_t duration_us)
{
    int64_t end_us = self->now_us + duration_us;
    for (int64_t next_us; (next_us = step(self)) <= end_us;)
        self->now_us = next_us;
    self->now_us = end_us;
}

static void survive_outage(uint32_t seed, size_t concurrency, hf_push_outcome trouble,
                           int64_t takes_us)
{
    g_autoptr(model) self = model_new(seed, concurrency, 0, seed % 2);
    add(self, seed % 4 < 2 ? 0 : 200, HF_PUSH_DELIVERED);
    run(self, 8000);
    self->trouble = trouble;
    self->trouble_takes_us = takes_us;
    add(self, HF_FAILURES_IN_A_ROW + seed / 4, HF_PUSH_DELIVERED);
    run(self, HOUR / 4 + (int64_t)g_rand_int_range(self->random, 0, 90) * SECOND);
    g_assert_true(hf_flow_is_down(&self->flow, self->now_us));

    self->trouble = HF_PUSH_DELIVERED;
    run(self, HOUR);
    g_assert_false(self->flow.breaker.open);
    g_assert_cmpuint(count_of(self, DONE), ==, self->count);
    for (size_t i = 0; i < self->count; i++)
        g_assert_cmpuint(self->messages[i].retries, ==, 0);
}

static void test_an_outage_spends_no_retries(void)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        for (size_t concurrency = 1; concurrency <= 256; concurrency *= 16) {
            survive_outage(seed, concurrency, HF_PUSH_OUTAGE, 0);
            survive_outage(seed, concurrency, HF_PUSH_FAILED, 0);
            survive_outage(seed, concurrency, HF_PUSH_FAILED, (int64_t)TIMEOUT_MS * 1000);
        }
    }
}

static void test_a_slow_rate_does_not_hide_an_outage(void)
{
    g_autoptr(model) self = model_new(1, 256, 0.1, 0);
    self->trouble = HF_PUSH_FAILED;
    add(self, 5, HF_PUSH_DELIVERED);
    run(self, HOUR);
    g_assert_cmpuint(count_of(self, DEAD), ==, 0);
}

static void test_probes_back_off_to_a_minute(void)
{
    g_autoptr(model) self = model_new(1, 1, 0, 0);
    self->trouble = HF_PUSH_OUTAGE;
    add(self, 500, HF_PUSH_DELIVERED);
    run(self, SECOND / 5);
    g_assert_cmpuint(self->pushes, ==, 2);
    run(self, HOUR);
    g_assert_cmpuint(self->pushes, >, 60);
    g_assert_cmpuint(self->pushes, <, 75);
    for (size_t i = 0; i < self->count; i++)
        g_assert_cmpuint(self->messages[i].pushes, <=, 1);
}

static void test_a_lone_poison_message_uses_up_its_retries(void)
{
    g_autoptr(model) self = model_new(1, 256, 0, 5);
    add(self, 1, HF_PUSH_FAILED);
    run(self, HOUR);
    g_assert_cmpuint(count_of(self, DEAD), ==, 1);
    g_assert_cmpuint(self->pushes, ==, 6);
}

static void test_poison_among_good_messages_is_dead_lettered(void)
{
    for (uint32_t seed = 0; seed < SEEDS * 3; seed++) {
        g_autoptr(model) self = model_new(seed, (size_t)1 << seed % 9, 0, seed % 4);
        add(self, seed % 5 == 0 ? 150 : 0, HF_PUSH_FAILED);
        while (self->count < 300)
            add(self, 1, g_rand_boolean(self->random) ? HF_PUSH_FAILED : HF_PUSH_DELIVERED);
        add(self, 1, HF_PUSH_DELIVERED);
        run(self, HOUR);
        for (size_t i = 0; i < self->count; i++)
            g_assert_cmpint(self->messages[i].fate, ==,
                            self->messages[i].nature == HF_PUSH_FAILED ? DEAD : DONE);
    }
}

static void test_one_good_message_ends_a_false_outage(void)
{
    g_autoptr(model) self = model_new(1, 256, 0, 2);
    add(self, 10, HF_PUSH_FAILED);
    run(self, HOUR + 20 * SECOND);
    g_assert_cmpuint(count_of(self, DEAD), ==, 0);
    add(self, 1, HF_PUSH_DELIVERED);
    run(self, SECOND);
    g_assert_cmpuint(count_of(self, DONE), ==, 1);
    run(self, HOUR);
    g_assert_cmpuint(count_of(self, DEAD), ==, 10);
}

static void test_probes_rotate_past_messages_that_always_fail(void)
{
    g_autoptr(model) self = model_new(1, 1, 0, 0);
    self->trouble = HF_PUSH_OUTAGE;
    add(self, 3, HF_PUSH_OUTAGE);
    add(self, 1, HF_PUSH_DELIVERED);
    run(self, HOUR);
    self->trouble = HF_PUSH_DELIVERED;
    run(self, HOUR);
    g_assert_cmpint(self->messages[3].fate, ==, DONE);
    g_assert_cmpuint(count_of(self, DEAD), ==, 0);
}

static void test_a_rejection_is_settled_at_once(void)
{
    g_autoptr(model) self = model_new(1, 256, 0, 20);
    add(self, 5, HF_PUSH_REJECTED);
    run(self, 5000);
    g_assert_cmpuint(count_of(self, DEAD), ==, 5);
    g_assert_false(self->flow.breaker.open);
}

static void test_retry_after_pauses_every_message(void)
{
    g_autoptr(model) self = model_new(1, 1, 0, 0);
    self->trouble = HF_PUSH_OUTAGE;
    self->retry_after_ms = 90000;
    add(self, 5, HF_PUSH_DELIVERED);
    run(self, 90 * SECOND);
    g_assert_cmpuint(self->pushes, ==, 1);
    self->trouble = HF_PUSH_DELIVERED;
    run(self, SECOND);
    g_assert_cmpuint(count_of(self, DONE), ==, 5);
}

static void test_concurrency_grows_and_shrinks(void)
{
    g_autoptr(model) self = model_new(1, 100, 0, 9);
    add(self, 1500, HF_PUSH_DELIVERED);
    run(self, SECOND);
    g_assert_cmpuint(self->most_in_flight, ==, 100);
    add(self, 2, HF_PUSH_FAILED);
    run(self, SECOND / 2);
    g_assert_cmpuint(hf_flow_concurrency(&self->flow), ==, 50);
}

static void test_the_rate_is_kept_and_not_saved_up(void)
{
    g_autoptr(model) self = model_new(1, 256, 100, 0);
    run(self, HOUR);
    add(self, 1000, HF_PUSH_DELIVERED);
    run(self, 5 * SECOND);
    g_assert_cmpuint(self->pushes, >=, 500);
    g_assert_cmpuint(self->pushes, <=, 503);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/flow/outage", test_an_outage_spends_no_retries);
    g_test_add_func("/flow/outage-at-a-slow-rate", test_a_slow_rate_does_not_hide_an_outage);
    g_test_add_func("/flow/backoff", test_probes_back_off_to_a_minute);
    g_test_add_func("/flow/lone-poison", test_a_lone_poison_message_uses_up_its_retries);
    g_test_add_func("/flow/much-poison", test_poison_among_good_messages_is_dead_lettered);
    g_test_add_func("/flow/false-outage", test_one_good_message_ends_a_false_outage);
    g_test_add_func("/flow/rotation", test_probes_rotate_past_messages_that_always_fail);
    g_test_add_func("/flow/rejection", test_a_rejection_is_settled_at_once);
    g_test_add_func("/flow/retry-after", test_retry_after_pauses_every_message);
    g_test_add_func("/flow/concurrency", test_concurrency_grows_and_shrinks);
    g_test_add_func("/flow/rate", test_the_rate_is_kept_and_not_saved_up);
    return g_test_run();
}
