/* Everything a listener does begins in `step`, which whatever happens only schedules. So one step
 * settles all that a turn of the loop has finished, and refills the window with one receive. */
#include "core/ids.h"
#include "push/state.h"

#include <inttypes.h>

enum {
    REST_US = 250000,      /* After an obstacle, whose end nothing announces. */
    WAIT_MS = 10000,       /* A receive ends now and then, so that a deleted target is noticed. */
    WAIT_IN_RUN_MS = 50,   /* For a run to find that it is over. */
    ALL_BYTES = 256 << 20, /* Past these, a listener takes more only when it has none in flight. */
    OWN_BYTES = 32 << 20,
    MAX_PASSED_OVER = 100, /* Their names fit in a selector, with all its other terms. */
};

/* Selectors. */

static hf_selector *compile(const GString *text)
{
    hf_err err;
    hf_selector *selector = text->len > 0 ? hf_selector_parse(hf_bytes_of(text), &err) : NULL;
    HF_ASSERT(selector || text->len == 0);
    return selector;
}

static void choose_selector(hf_listener *listener)
{
    const hf_listener_definition *definition = listener->definition;
    const hf_run *run = &listener->run;
    g_autoptr(GString) text = g_string_new(NULL);
    /* On a topic, its subscription has selected already. */
    if (definition->selector && !hf_source_is_topic(&definition->source))
        g_string_printf(text, "(%s)", definition->selector);
    if (definition->target->kind == HF_TO_ORIGIN)
        g_string_append(hf_selector_next_term(text), HF_FIELD_ORIGIN " IS NOT NULL");
    if (run->active)
        g_string_append_printf(hf_selector_next_term(text), HF_FIELD_POSITION " < %" PRIu64,
                               run->horizon);
    for (guint i = 0; i < run->passed_over->len; i++)
        g_string_append_printf(hf_selector_next_term(text), HF_FIELD_ORIGIN " <> '%s'",
                               (const char *)run->passed_over->pdata[i]);
    hf_selector_unref(listener->selector);
    listener->selector = compile(text);
}

bool hf_listener_pass_over(hf_listener *listener, const char *origin)
{
    hf_run *run = &listener->run;
    if (g_ptr_array_find_with_equal_func(run->passed_over, origin, g_str_equal, NULL))
        return true;
    if (run->passed_over->len == MAX_PASSED_OVER)
        return false;
    g_ptr_array_add(run->passed_over, g_strdup(origin));
    if (run->refused_since_us == 0)
        run->refused_since_us = hf_monotonic_us(listener->runtime);
    choose_selector(listener);
    return true;
}

/* The caller owns the result, which may be NULL. */
static hf_selector *selector_for(const hf_listener *listener, hf_pick pick)
{
    hf_selector *usual = listener->selector;
    const GArray *probed = listener->flow.probed;
    if (pick == HF_PICK_ANY || (pick == HF_PICK_UNPROBED && probed->len == 0))
        return usual ? hf_selector_ref(usual) : NULL;

    g_autoptr(GString) text =
        hf_selector_next_term(g_string_new(usual ? hf_selector_text(usual) : ""));
    if (pick == HF_PICK_FRESH)
        return compile(g_string_append(text, HF_FIELD_ATTEMPTS " = 0"));
    g_string_append(text, HF_FIELD_ID " NOT IN ");
    for (guint i = 0; i < probed->len; i++)
        g_string_append_printf(text, "%c%" PRIu64, i == 0 ? '(' : ',',
                               g_array_index(probed, uint64_t, i));
    return compile(g_string_append_c(text, ')'));
}

/* Receiving. */

static void rest(hf_listener *listener, int64_t now_us)
{
    listener->rest_until_us = now_us + REST_US;
    hf_listener_wake(listener);
}

static void end_run(hf_run *run)
{
    run->active = false;
    if (run->passed_over->len == 0)
        run->refused_since_us = 0;
}

static void on_received(hf_receiver *receiver, const hf_err *failure)
{
    hf_listener *listener = HF_OWNER(receiver, hf_listener, receiver);
    int64_t now_us = hf_monotonic_us(listener->runtime);
    const hf_intake *plan = &listener->plan;
    listener->receiving = false;
    if (failure) {
        rest(listener, now_us);
    } else if (listener->taken.length == 0) {
        hf_flow_found_none(&listener->flow, plan, now_us);
        if (listener->receiving_alone && plan->patient && plan->pick != HF_PICK_FRESH)
            end_run(&listener->run);
    }
    hf_deliveries_launch(listener);
    hf_listener_wake(listener);
}

static void receive(hf_listener *listener, hf_queue *source, const hf_intake *plan, int64_t now_us)
{
    g_autoptr(hf_selector) selector = selector_for(listener, plan->pick);
    int64_t wait_ms = listener->run.active ? WAIT_IN_RUN_MS : WAIT_MS;
    const hf_listener_commons *all = listener->commons;
    size_t room = all->max_messages > all->messages ? all->max_messages - all->messages : 1;
    listener->plan = *plan;
    listener->receiver = (hf_receiver){.selector = selector,
                                       .max_messages = MIN(plan->count, room),
                                       .wait_ms = plan->patient ? wait_ms : 0,
                                       .lease_ms = HF_LEASE_HELD,
                                       .deliver = hf_delivery_take,
                                       .finished = on_received};
    listener->receiving_alone = hf_listener_is_idle(listener);
    hf_err err;
    listener->receiving = hf_receive(source, &listener->receiver, &err);
    if (!listener->receiving)
        rest(listener, now_us);
}

static void stop_receiving(hf_listener *listener)
{
    hf_receive_cancel(&listener->receiver);
    listener->receiving = false;
    hf_deliveries_launch(listener);
}

static bool receive_suits(const hf_listener *listener, const hf_intake *plan)
{
    return plan->pick == listener->plan.pick && plan->patient == listener->plan.patient &&
           plan->count + listener->taken.length >= listener->plan.count;
}

/* Planning. */

/* The source, unless there is an obstacle. A missing target is none if a rule may deal with it. */
static hf_queue *find_source(hf_listener *listener, hf_err *obstacle)
{
    const hf_listener_definition *definition = listener->definition;
    hf_tenant *tenant = listener->tenant;
    if (!hf_listener_check_keeper(listener, obstacle) || !hf_listener_connect(listener, obstacle))
        return NULL;
    hf_queue *source = hf_source_find(tenant, &definition->source, definition->name, obstacle);
    if (!source ||
        (!definition->on_failure && !hf_target_check_exists(tenant, definition->target, obstacle)))
        return NULL;
    listener->policy = *hf_queue_policy(source);
    obstacle->code = listener->policy.deliver_enabled ? HF_OK : HF_E_DELIVER_DISABLED;
    return listener->policy.deliver_enabled ? source : NULL;
}

static hf_queue *look_around(hf_listener *listener, int64_t now_us)
{
    hf_code before = listener->obstacle.code;
    hf_queue *source = find_source(listener, &listener->obstacle);
    if (source)
        return source;
    listener->rest_until_us = now_us + REST_US;
    if (listener->obstacle.code != before)
        listener->obstacle_since_us = now_us;
    if (listener->obstacle.code != HF_E_DELIVER_DISABLED)
        hf_listener_note_error(listener, hf_text(listener->obstacle.message), now_us);
    return NULL;
}

/* Runs that were missed are not made up for. */
static void begin_run(hf_listener *listener, int64_t now_us)
{
    hf_run *run = &listener->run;
    int64_t every_us = listener->definition->every_ms * 1000;
    stop_receiving(listener);
    if (run->active)
        end_run(run);
    g_ptr_array_set_size(run->passed_over, 0);
    run->active = true;
    run->horizon = hf_tenant_position(listener->tenant);
    run->next_us = now_us + every_us - (run->next_us ? (now_us - run->next_us) % every_us : 0);
    choose_selector(listener);
}

static void keep_to_schedule(const hf_run *run, hf_intake *plan, int64_t now_us)
{
    if (!run->active)
        plan->count = 0;
    if (run->next_us > now_us)
        plan->wake_us = MIN(plan->wake_us, run->next_us);
}

static bool has_room(const hf_listener *listener)
{
    const hf_listener_commons *all = listener->commons;
    return listener->flow.in_flight == 0 ||
           (listener->bytes < OWN_BYTES && all->bytes < ALL_BYTES &&
            all->messages < all->max_messages);
}

static void take_more(hf_listener *listener, int64_t now_us)
{
    bool scheduled = listener->definition->every_ms > 0;
    hf_queue *source = look_around(listener, now_us);
    if (source && scheduled && now_us >= listener->run.next_us)
        begin_run(listener, now_us);

    hf_intake plan = hf_flow_plan(&listener->flow, now_us);
    if (scheduled)
        keep_to_schedule(&listener->run, &plan, now_us);
    if (now_us < listener->rest_until_us) {
        plan.count = 0;
        plan.wake_us = MIN(plan.wake_us, listener->rest_until_us);
    }

    if (listener->receiving && !receive_suits(listener, &plan)) {
        stop_receiving(listener);
        hf_listener_wake(listener);
    } else if (!listener->receiving && plan.count > 0 && has_room(listener)) {
        receive(listener, source, &plan, now_us);
    }
    if (plan.wake_us != HF_NEVER)
        hf_task_after(listener->runtime, &listener->alarm, (plan.wake_us - now_us + 999) / 1000);
}

static void step(hf_task *task)
{
    hf_listener *listener = HF_OWNER(task, hf_listener, step);
    int64_t now_us = hf_monotonic_us(listener->runtime);
    if (listener->halted)
        hf_flow_pardon(&listener->flow);
    hf_deliveries_settle(listener, now_us);
    if (!listener->halted) {
        take_more(listener, now_us);
        hf_listener_review(listener, now_us);
    } else if (hf_listener_is_idle(listener)) {
        hf_task_soon(listener->runtime, listener->commons->on_idle);
    }
}

static void on_alarm(hf_task *task)
{
    hf_listener *listener = HF_OWNER(task, hf_listener, alarm);
    hf_task_soon(listener->runtime, &listener->step);
}

static hf_sender **make_senders(hf_network *network, const GPtrArray *targets)
{
    hf_sender **senders = g_new0(hf_sender *, targets->len);
    for (guint i = 0; i < targets->len; i++) {
        const hf_endpoint *endpoint = ((hf_push_target *)targets->pdata[i])->endpoint;
        senders[i] = endpoint ? hf_sender_new(network, endpoint) : NULL;
    }
    return senders;
}

hf_listener *hf_listener_new(hf_listener_commons *commons, hf_tenant *tenant,
                             hf_listener_definition *definition)
{
    const hf_endpoint *endpoint = definition->target->endpoint;
    hf_listener *listener = g_new(hf_listener, 1);
    *listener = (hf_listener){.commons = commons,
                              .runtime = commons->runtime,
                              .tenant = hf_tenant_ref(tenant),
                              .definition = definition,
                              .senders = make_senders(commons->network, definition->targets),
                              .run.passed_over = g_ptr_array_new_with_free_func(g_free),
                              .step.run = step,
                              .alarm.run = on_alarm,
                              .last_error = g_string_new(NULL)};
    hf_flow_init(&listener->flow, (size_t)definition->max_concurrency, definition->rate,
                 endpoint ? endpoint->timeout_ms : 0);
    choose_selector(listener);
    if (definition->enabled) {
        hf_err met_again_in_step;
        (void)hf_listener_connect(listener, &met_again_in_step);
        hf_listener_wake(listener);
    }
    return listener;
}

void hf_listener_halt(hf_listener *listener)
{
    listener->halted = true;
    stop_receiving(listener);
    hf_deliveries_cut_short(listener);
    hf_listener_disconnect(listener);
    hf_listener_wake(listener);
}

bool hf_listener_is_idle(const hf_listener *listener)
{
    return listener->taken.length == 0 && listener->unsettled.length == 0;
}

void hf_listener_free(hf_listener *listener)
{
    hf_listener_halt(listener);
    for (guint i = 0; i < listener->definition->targets->len; i++)
        g_clear_pointer(&listener->senders[i], hf_sender_free);
    g_free(listener->senders);
    hf_deliveries_abandon(listener);
    hf_task_cancel(&listener->step);
    hf_task_cancel(&listener->alarm);
    hf_flow_clear(&listener->flow);
    g_ptr_array_unref(listener->run.passed_over);
    hf_selector_unref(listener->selector);
    hf_user_unref(listener->keeper);
    hf_listener_definition_free(listener->definition);
    hf_tenant_unref(listener->tenant);
    g_string_free(listener->last_error, true);
    g_free(listener);
}

const hf_listener_definition *hf_listener_definition_of(const hf_listener *listener)
{
    return listener->definition;
}
