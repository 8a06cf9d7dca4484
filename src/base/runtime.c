#include "base/runtime.h"

struct hf_runtime {
    hf_host *host;
    GQueue soon, last, next_turn;
    GSequence *timers; /* By due_us. */
    size_t working;
    int64_t started_ms;
};

hf_runtime *hf_runtime_new(hf_host *host)
{
    hf_runtime *runtime = g_new0(hf_runtime, 1);
    runtime->host = host;
    runtime->timers = g_sequence_new(NULL);
    runtime->started_ms = host->wall_ms(host);
    return runtime;
}

int64_t hf_runtime_started_ms(const hf_runtime *runtime)
{
    return runtime->started_ms;
}

void hf_runtime_free(hf_runtime *runtime)
{
    g_sequence_free(runtime->timers);
    g_free(runtime);
}

int64_t hf_now_ms(hf_runtime *runtime)
{
    return runtime->host->wall_ms(runtime->host);
}

int64_t hf_monotonic_us(hf_runtime *runtime)
{
    return runtime->host->monotonic_us(runtime->host);
}

void hf_random(hf_runtime *runtime, void *out, size_t size)
{
    runtime->host->random(runtime->host, out, size);
}

double hf_chance(hf_runtime *runtime)
{
    uint32_t bits = 0;
    hf_random(runtime, &bits, sizeof bits);
    return bits / 0x1p32;
}

void hf_offload(hf_runtime *runtime, hf_lane lane, hf_work *work)
{
    runtime->working++;
    runtime->host->offload(runtime->host, lane, work);
}

void hf_offload_unless_answered(hf_runtime *runtime, hf_lane lane, hf_awaited awaited)
{
    runtime->working++;
    runtime->host->await(runtime->host, lane, awaited);
}

void hf_work_finished(hf_runtime *runtime, hf_work *work)
{
    runtime->working--;
    work->done(work);
}

bool hf_runtime_is_working(const hf_runtime *runtime)
{
    return runtime->working > 0;
}

void hf_task_cancel(hf_task *task)
{
    if (task->list)
        g_queue_unlink(task->list, &task->link);
    if (task->timer)
        g_sequence_remove(task->timer);
    task->list = NULL;
    task->timer = NULL;
}

void hf_task_park(hf_task *task, GQueue *list)
{
    if (task->list == list)
        return;
    hf_task_cancel(task);
    task->list = list;
    task->link.data = task;
    g_queue_push_tail_link(list, &task->link);
}

void hf_task_soon(hf_runtime *runtime, hf_task *task)
{
    hf_task_park(task, &runtime->soon);
}

void hf_task_last(hf_runtime *runtime, hf_task *task)
{
    hf_task_park(task, &runtime->last);
}

void hf_task_yield(hf_runtime *runtime, hf_task *task)
{
    hf_task_park(task, &runtime->next_turn);
}

static int by_due_time(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    const hf_task *first = a;
    const hf_task *second = b;
    return (first->due_us > second->due_us) - (first->due_us < second->due_us);
}

void hf_task_after(hf_runtime *runtime, hf_task *task, int64_t delay_ms)
{
    hf_task_cancel(task);
    task->due_us = hf_monotonic_us(runtime) + MAX(delay_ms, 0) * 1000;
    task->timer = g_sequence_insert_sorted(runtime->timers, task, by_due_time, NULL);
}

static void move_all(GQueue *from, GQueue *to)
{
    while (from->head)
        hf_task_park(from->head->data, to);
}

void hf_task_wake_all(hf_runtime *runtime, GQueue *list)
{
    move_all(list, &runtime->soon);
}

static hf_task *first_timer(const hf_runtime *runtime)
{
    GSequenceIter *first = g_sequence_get_begin_iter(runtime->timers);
    return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

static void drain(GQueue *list)
{
    while (list->head) {
        hf_task *task = list->head->data;
        hf_task_cancel(task);
        task->run(task);
    }
}

void hf_task_run_all(GQueue *list)
{
    GQueue present = G_QUEUE_INIT;
    move_all(list, &present);
    drain(&present);
}

void hf_runtime_turn(hf_runtime *runtime)
{
    int64_t now_us = hf_monotonic_us(runtime);
    for (hf_task *timer; (timer = first_timer(runtime)) && timer->due_us <= now_us;)
        hf_task_soon(runtime, timer);
    move_all(&runtime->next_turn, &runtime->soon);
    drain(&runtime->soon);
    /* What these schedule waits for the next turn, so that a turn always ends. */
    hf_task_run_all(&runtime->last);
}

int64_t hf_runtime_timeout_ms(hf_runtime *runtime)
{
    if (runtime->soon.head || runtime->last.head || runtime->next_turn.head)
        return 0;
    const hf_task *timer = first_timer(runtime);
    if (!timer)
        return -1;
    int64_t remaining_us = timer->due_us - hf_monotonic_us(runtime);
    return remaining_us <= 0 ? 0 : (remaining_us + 999) / 1000;
}
