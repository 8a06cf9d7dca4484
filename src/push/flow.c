#include "push/flow.h"

enum {
    FIRST_WINDOW = 8,
    SUCCESSES_PER_SLOW_STEP = 8,
    RATE_SLACK_US = 20000, /* Slots that were missed this recently can still be used. */

    FIRST_BACKOFF_MS = 100,
    LONGEST_BACKOFF_MS = 60000,
    MOMENT_US = 500000,
    MOST_ROUND_DOUBLINGS = 7,
    PROBES_AT_ONCE = 16,

    /* How long a ruling waits for other messages to fail too. */
    SHORTEST_HOLD_US = 50000,
    USUAL_HOLD_US = 1000000,
    LAST_CHANCE_HOLD_US = 3000000,

    MAX_HELD = 1000,
    MAX_SUSPECTS = 65536,
};

int64_t hf_outage_backoff_ms(size_t failures)
{
    return MIN((int64_t)FIRST_BACKOFF_MS << MIN(failures, 20), LONGEST_BACKOFF_MS);
}

static void reset_window(hf_flow *flow)
{
    flow->slow_from = (double)flow->max_concurrency;
    flow->window = MIN(FIRST_WINDOW, flow->slow_from);
}

void hf_flow_init(hf_flow *flow, size_t max_concurrency, double rate, int64_t timeout_ms)
{
    double interval_us = rate > 0 ? 1e6 / rate : 0;
    *flow = (hf_flow){
        .max_concurrency = max_concurrency,
        .interval_us = interval_us,
        .longest_hold_us =
            HF_FAILURES_IN_A_ROW * (timeout_ms * 1000 + (int64_t)interval_us) + LAST_CHANCE_HOLD_US,
        .suspects = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .probed = g_array_new(false, false, sizeof(uint64_t)),
    };
    reset_window(flow);
}

void hf_flow_clear(hf_flow *flow)
{
    g_hash_table_unref(flow->suspects);
    g_array_unref(flow->probed);
}

/* Concurrency. */

/* Only a window that is in use has shown that it could be larger. */
static void grow(hf_flow *flow)
{
    if (2.0 * (double)(flow->in_flight + flow->decided.length + 1) < flow->window)
        return;
    double step = flow->window < flow->slow_from ? 1 : 1.0 / SUCCESSES_PER_SLOW_STEP;
    flow->window = MIN(flow->window + step, (double)flow->max_concurrency);
}

/* Once for all the pushes that were out together. */
static void shrink(hf_flow *flow, const hf_trial *trial)
{
    if (trial->ticket <= flow->shrunk_ticket || trial->probe)
        return;
    flow->window = flow->slow_from = MAX(flow->window / 2, 1);
    flow->shrunk_ticket = flow->tickets;
}

size_t hf_flow_concurrency(const hf_flow *flow)
{
    const hf_breaker *breaker = &flow->breaker;
    if (!breaker->open)
        return (size_t)flow->window;
    return breaker->doubtful ? MIN(flow->max_concurrency, PROBES_AT_ONCE) : 1;
}

/* Rulings. */

static void decide(hf_flow *flow, hf_trial *trial, bool pardoned)
{
    trial->pardoned = pardoned;
    g_queue_push_tail_link(&flow->decided, &trial->link);
}

void hf_flow_pardon(hf_flow *flow)
{
    while (flow->held.head)
        decide(flow, g_queue_pop_head_link(&flow->held)->data, true);
}

static void charge(hf_flow *flow, hf_trial *trial)
{
    g_queue_unlink(&flow->held, &trial->link);
    if (trial->last_chance)
        g_hash_table_remove(flow->suspects, &trial->id);
    decide(flow, trial, false);
}

/* When a held trial is charged for want of evidence. Pushes that are out may yet bring some. */
static int64_t hold_end_us(const hf_flow *flow, const hf_trial *trial)
{
    int64_t latest_us = trial->ended_us + flow->longest_hold_us;
    if (flow->in_flight > 0)
        return latest_us;
    int64_t hold_us =
        trial->last_chance ? LAST_CHANCE_HOLD_US : MIN(trial->backoff_us, USUAL_HOLD_US);
    int64_t next_try_us =
        flow->first_failure_us + MAX(hold_us, SHORTEST_HOLD_US) + (int64_t)flow->interval_us;
    return MIN(MAX(trial->ended_us + hold_us, next_try_us), latest_us);
}

hf_trial *hf_flow_next_ruling(hf_flow *flow, int64_t now_us)
{
    for (GList *link = flow->decided.head ? NULL : flow->held.head, *next; link; link = next) {
        next = link->next;
        if (now_us >= hold_end_us(flow, link->data))
            charge(flow, link->data);
    }
    return flow->decided.head ? g_queue_pop_head_link(&flow->decided)->data : NULL;
}

/* The breaker. */

static void open_breaker(hf_flow *flow, const hf_trial *trial, int64_t now_us)
{
    flow->breaker = (hf_breaker){.open = true,
                                 .ticket = trial->ticket,
                                 .since_us = now_us,
                                 .next_round_us = now_us + hf_outage_backoff_ms(0) * 1000};
    hf_flow_pardon(flow);
}

/* An answer to a push that began before the trouble proves nothing. */
static void hear_answer(hf_flow *flow, const hf_trial *trial, int64_t now_us)
{
    g_hash_table_remove(flow->suspects, &trial->id);
    if (!flow->breaker.open || trial->ticket < flow->breaker.ticket)
        return;
    if (hf_flow_is_down(flow, now_us))
        reset_window(flow);
    flow->breaker = (hf_breaker){0};
    flow->amnesty_ticket = flow->shrunk_ticket = flow->tickets;
    g_array_set_size(flow->probed, 0);
}

bool hf_flow_is_down(const hf_flow *flow, int64_t now_us)
{
    return flow->breaker.open && now_us >= flow->breaker.since_us + MOMENT_US;
}

static void begin_round(hf_flow *flow)
{
    hf_breaker *breaker = &flow->breaker;
    breaker->in_round = true;
    breaker->early_probe = false;
    breaker->pick = HF_PICK_FRESH;
    breaker->probes_begun = 0;
    breaker->probes_left =
        breaker->doubtful ? (size_t)1 << MIN(breaker->rounds, MOST_ROUND_DOUBLINGS) : 1;
    if (flow->probed->len + breaker->probes_left >= HF_MAX_PROBED)
        g_array_set_size(flow->probed, 0);
}

static void end_round_if_done(hf_breaker *breaker, int64_t now_us)
{
    if (!breaker->in_round || breaker->probes_left > 0 || breaker->probes_out > 0)
        return;
    breaker->in_round = false;
    breaker->next_round_us = now_us + hf_outage_backoff_ms(++breaker->rounds) * 1000;
}

void hf_flow_found_none(hf_flow *flow, const hf_intake *plan, int64_t now_us)
{
    hf_breaker *breaker = &flow->breaker;
    if (!breaker->in_round || plan->patient || plan->pick != breaker->pick)
        return;
    if (plan->pick == HF_PICK_FRESH) {
        breaker->pick = HF_PICK_UNPROBED;
        breaker->early_probe = true;
    } else if (breaker->probes_begun == 0) {
        g_array_set_size(flow->probed, 0);
    } else {
        breaker->probes_left = 0;
        end_round_if_done(breaker, now_us);
    }
}

/* Plans. */

static size_t minus(size_t from, size_t amount)
{
    return from - MIN(from, amount);
}

static void wake_by(hf_intake *plan, int64_t time_us, int64_t now_us)
{
    if (time_us > now_us)
        plan->wake_us = MIN(plan->wake_us, time_us);
}

static void plan_probes(hf_flow *flow, hf_intake *plan, int64_t now_us)
{
    const hf_breaker *breaker = &flow->breaker;
    if (!breaker->in_round && now_us >= breaker->next_round_us)
        begin_round(flow);
    wake_by(plan, breaker->since_us + MOMENT_US, now_us);
    wake_by(plan, breaker->next_round_us, now_us);

    size_t wanted = breaker->in_round ? breaker->probes_left : breaker->early_probe;
    plan->count = MIN(wanted, minus(hf_flow_concurrency(flow), breaker->probes_out));
    plan->count = MIN(plan->count, minus(flow->max_concurrency, flow->in_flight));
    plan->pick = breaker->in_round ? breaker->pick : HF_PICK_FRESH;
    plan->patient =
        !breaker->in_round || (plan->pick == HF_PICK_UNPROBED && flow->probed->len == 0);
}

static double next_slot_us(const hf_flow *flow, int64_t now_us)
{
    return MAX(flow->next_slot_us, (double)(now_us - RATE_SLACK_US));
}

static void keep_to_rate(const hf_flow *flow, hf_intake *plan, int64_t now_us)
{
    double slot_us = next_slot_us(flow, now_us);
    double late_us = (double)now_us - slot_us;
    plan->count = late_us < 0 ? 0 : MIN(plan->count, 1 + (size_t)(late_us / flow->interval_us));
    if (late_us < 0)
        wake_by(plan, (int64_t)slot_us + 1, now_us);
}

hf_intake hf_flow_plan(hf_flow *flow, int64_t now_us)
{
    hf_intake plan = {.count = minus(hf_flow_concurrency(flow), flow->in_flight),
                      .patient = true,
                      .wake_us = HF_NEVER};
    if (flow->breaker.open)
        plan_probes(flow, &plan, now_us);
    if (flow->interval_us > 0)
        keep_to_rate(flow, &plan, now_us);
    if (now_us < flow->quiet_until_us || flow->held.length >= MAX_HELD)
        plan.count = 0;
    wake_by(&plan, flow->quiet_until_us, now_us);
    for (const GList *link = flow->held.head; link; link = link->next)
        plan.wake_us = MIN(plan.wake_us, hold_end_us(flow, link->data));
    return plan;
}

/* Trials. */

void hf_flow_begin(hf_flow *flow, const hf_intake *plan, hf_trial *trial, int64_t now_us)
{
    hf_breaker *breaker = &flow->breaker;
    trial->ticket = ++flow->tickets;
    trial->probe = breaker->open && plan->pick != HF_PICK_ANY;
    trial->link = (GList){.data = trial};
    flow->in_flight++;
    flow->next_slot_us = next_slot_us(flow, now_us) + flow->interval_us;
    if (!trial->probe)
        return;
    g_array_append_val(flow->probed, trial->id);
    breaker->early_probe &= breaker->in_round;
    breaker->probes_left = minus(breaker->probes_left, 1);
    breaker->probes_begun++;
    breaker->probes_out++;
}

bool hf_flow_may_send(const hf_flow *flow, const hf_trial *trial, int64_t now_us)
{
    return (trial->probe || !flow->breaker.open) && now_us >= flow->quiet_until_us;
}

static void succeed(hf_flow *flow, const hf_trial *trial)
{
    flow->success_ticket = MAX(flow->success_ticket, trial->ticket);
    while (flow->held.head && ((hf_trial *)flow->held.head->data)->next_ticket <= trial->ticket)
        charge(flow, flow->held.head->data);
    grow(flow);
}

/* Returns whether the message is a new suspect. */
static bool suspect(hf_flow *flow, const hf_trial *trial)
{
    if (trial->blamed_before || g_hash_table_contains(flow->suspects, &trial->id))
        return false;
    if (g_hash_table_size(flow->suspects) >= MAX_SUSPECTS)
        g_hash_table_remove_all(flow->suspects);
    g_hash_table_add(flow->suspects, g_memdup2(&trial->id, sizeof trial->id));
    flow->first_failure_us = trial->ended_us;

    uint64_t *tickets = flow->first_failures;
    for (size_t i = 0; i < HF_FAILURES_IN_A_ROW && tickets[i] < trial->ticket; i++) {
        if (i > 0)
            tickets[i - 1] = tickets[i];
        tickets[i] = trial->ticket;
    }
    return true;
}

static void fail(hf_flow *flow, hf_trial *trial, int64_t retry_after_ms, int64_t now_us)
{
    hf_breaker *breaker = &flow->breaker;
    bool doubtful = trial->outcome == HF_PUSH_FAILED;
    bool forgiven = trial->ticket <= flow->amnesty_ticket;
    if (!doubtful || suspect(flow, trial))
        shrink(flow, trial);
    if (!breaker->open && !forgiven &&
        (!doubtful || flow->first_failures[0] > flow->success_ticket))
        open_breaker(flow, trial, now_us);
    breaker->doubtful = doubtful;
    if (breaker->open || !doubtful)
        flow->quiet_until_us = MAX(flow->quiet_until_us, now_us + retry_after_ms * 1000);

    if (breaker->open || forgiven)
        decide(flow, trial, true);
    else
        g_queue_push_tail_link(&flow->held, &trial->link);
}

void hf_flow_end(hf_flow *flow, hf_trial *trial, const hf_push_result *result, int64_t now_us)
{
    trial->outcome = result->outcome;
    trial->ended_us = now_us;
    trial->next_ticket = flow->tickets + 1;
    flow->in_flight--;
    if (trial->probe && trial->ticket > flow->amnesty_ticket)
        flow->breaker.probes_out--;

    if (trial->outcome == HF_PUSH_FAILED || trial->outcome == HF_PUSH_OUTAGE) {
        fail(flow, trial, result->retry_after_ms, now_us);
    } else {
        if (trial->outcome != HF_PUSH_UNSENT)
            hear_answer(flow, trial, now_us);
        if (trial->outcome == HF_PUSH_DELIVERED)
            succeed(flow, trial);
        decide(flow, trial, false);
    }
    end_round_if_done(&flow->breaker, now_us);
}
