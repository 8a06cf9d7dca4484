#include "server/loop.h"

#include "base/bytes.h"
#include "server/machine.h"
#include "server/pool.h"

enum { TIDY_EVERY_MS = 5000, ANSWER_SOON_MS = 20 };

/* A journal has one commit in flight, and must never queue behind another journal's. */
static const struct {
    const char *name;
    guint max_threads;
} lanes[HF_LANE_COUNT] = {
    [HF_LANE_COMMIT] = {"hf-commit", G_MAXUINT},
    [HF_LANE_SPACE] = {"hf-space", 2},
    [HF_LANE_FOLLOW] = {"hf-follow", 2},
    [HF_LANE_READ] = {"hf-read", 4},
    [HF_LANE_HASH] = {"hf-hash", 1},
    [HF_LANE_DECODE] = {"hf-decode", 1},
};

struct hf_loop {
    hf_host host;
    hf_runtime *runtime;
    uv_loop_t uv;
    uv_prepare_t before_poll;
    uv_check_t after_poll;
    uv_timer_t alarm; /* Limits how long the poll sleeps. */
    uv_idle_t busy;   /* Keeps it from sleeping at all. */
    uv_timer_t tidy;

    hf_pool *pools[HF_LANE_COUNT];
    uv_async_t work_finished;
    uv_mutex_t lock;
    GPtrArray *finished;  /* hf_work that has run. Under lock. */
    GPtrArray *reporting; /* The loop swaps it for finished, and empties it without the lock. */
};

static int64_t wall_ms(G_GNUC_UNUSED hf_host *host)
{
    return g_get_real_time() / 1000;
}

static int64_t monotonic_us(G_GNUC_UNUSED hf_host *host)
{
    return g_get_monotonic_time();
}

static void random_bytes(G_GNUC_UNUSED hf_host *host, void *out, size_t size)
{
    int status = uv_random(NULL, NULL, out, size, 0, NULL);
    HF_ASSERT(status == 0);
}

static void offload(hf_host *host, hf_lane lane, hf_work *work)
{
    hf_pool_push(HF_OWNER(host, hf_loop, host)->pools[lane], work);
}

typedef struct {
    uv_poll_t watcher;
    hf_task time_up;
    hf_loop *loop;
    hf_lane lane;
    hf_awaited awaited;
} vigil;

static void free_vigil(uv_handle_t *handle)
{
    g_free(HF_OWNER(handle, vigil, watcher));
}

/* The watcher goes first, since the work may close its descriptor. */
static void end_vigil(hf_task *task)
{
    vigil *self = HF_OWNER(task, vigil, time_up);
    hf_work *work = self->awaited.work;
    hf_task_cancel(task);
    uv_close((uv_handle_t *)&self->watcher, free_vigil);
    if (!self->awaited.is_answered(work)) {
        offload(&self->loop->host, self->lane, work);
        return;
    }
    work->run(work);
    hf_work_finished(self->loop->runtime, work);
}

static void on_readable(uv_poll_t *watcher, G_GNUC_UNUSED int status, G_GNUC_UNUSED int events)
{
    end_vigil(&HF_OWNER(watcher, vigil, watcher)->time_up);
}

static void await(hf_host *host, hf_lane lane, hf_awaited awaited)
{
    hf_loop *loop = HF_OWNER(host, hf_loop, host);
    vigil *self = g_new(vigil, 1);
    *self = (vigil){.time_up.run = end_vigil, .loop = loop, .lane = lane, .awaited = awaited};
    if (uv_poll_init(&loop->uv, &self->watcher, awaited.descriptor) < 0) {
        g_free(self);
        offload(host, lane, awaited.work);
        return;
    }
    uv_poll_start(&self->watcher, UV_READABLE, on_readable);
    hf_task_after(loop->runtime, &self->time_up, ANSWER_SOON_MS);
}

static void run_work(void *data, void *context)
{
    hf_work *work = data;
    hf_loop *loop = context;
    work->run(work);

    uv_mutex_lock(&loop->lock);
    g_ptr_array_add(loop->finished, work);
    uv_mutex_unlock(&loop->lock);
    uv_async_send(&loop->work_finished);
}

static void report_finished_work(uv_async_t *handle)
{
    hf_loop *loop = HF_OWNER(handle, hf_loop, work_finished);
    uv_mutex_lock(&loop->lock);
    GPtrArray *finished = loop->finished;
    loop->finished = loop->reporting;
    uv_mutex_unlock(&loop->lock);

    for (guint i = 0; i < finished->len; i++)
        hf_work_finished(loop->runtime, finished->pdata[i]);
    g_ptr_array_set_size(finished, 0);
    loop->reporting = finished;
}

static void take_turn(uv_check_t *handle)
{
    hf_runtime_turn(HF_OWNER(handle, hf_loop, after_poll)->runtime);
}

/* These two handles act by being active, so their callbacks have nothing to do. */
static void on_alarm(G_GNUC_UNUSED uv_timer_t *handle)
{
}

static void on_busy(G_GNUC_UNUSED uv_idle_t *handle)
{
}

static void on_tidy(G_GNUC_UNUSED uv_timer_t *handle)
{
    hf_machine_return_memory();
}

static void plan_sleep(uv_prepare_t *handle)
{
    hf_loop *loop = HF_OWNER(handle, hf_loop, before_poll);
    int64_t timeout_ms = hf_runtime_timeout_ms(loop->runtime);
    if (timeout_ms == 0) {
        uv_idle_start(&loop->busy, on_busy);
        return;
    }
    uv_idle_stop(&loop->busy);

    /* An alarm that is too early costs one empty turn: less than moving it in every iteration. */
    if (timeout_ms > 0 && (!uv_is_active((uv_handle_t *)&loop->alarm) ||
                           uv_timer_get_due_in(&loop->alarm) > (uint64_t)timeout_ms))
        uv_timer_start(&loop->alarm, on_alarm, (uint64_t)timeout_ms, 0);
}

hf_loop *hf_loop_new(hf_err *err)
{
    hf_loop *loop = g_new0(hf_loop, 1);
    int status = uv_loop_init(&loop->uv);
    if (status < 0) {
        hf_err_set(err, HF_E_IO, "cannot start the event loop: %s", uv_strerror(status));
        g_free(loop);
        return NULL;
    }
    loop->host = (hf_host){wall_ms, monotonic_us, random_bytes, offload, await};
    loop->runtime = hf_runtime_new(&loop->host);

    /* On a loop that exists, none of these can fail. */
    uv_prepare_init(&loop->uv, &loop->before_poll);
    uv_prepare_start(&loop->before_poll, plan_sleep);
    uv_check_init(&loop->uv, &loop->after_poll);
    uv_check_start(&loop->after_poll, take_turn);
    uv_timer_init(&loop->uv, &loop->alarm);
    uv_idle_init(&loop->uv, &loop->busy);
    uv_timer_init(&loop->uv, &loop->tidy);
    uv_timer_start(&loop->tidy, on_tidy, TIDY_EVERY_MS, TIDY_EVERY_MS);
    uv_async_init(&loop->uv, &loop->work_finished, report_finished_work);

    uv_mutex_init(&loop->lock);
    loop->finished = g_ptr_array_new();
    loop->reporting = g_ptr_array_new();
    for (hf_lane lane = 0; lane < HF_LANE_COUNT; lane++)
        loop->pools[lane] = hf_pool_new(lanes[lane].name, lanes[lane].max_threads, run_work, loop);
    return loop;
}

void hf_loop_free(hf_loop *loop)
{
    HF_ASSERT(!hf_runtime_is_working(loop->runtime));
    /* First, because a thread whose work has been reported may still be inside uv_async_send. */
    for (hf_lane lane = 0; lane < HF_LANE_COUNT; lane++)
        hf_pool_free(loop->pools[lane]);

    uv_close((uv_handle_t *)&loop->before_poll, NULL);
    uv_close((uv_handle_t *)&loop->after_poll, NULL);
    uv_close((uv_handle_t *)&loop->alarm, NULL);
    uv_close((uv_handle_t *)&loop->busy, NULL);
    uv_close((uv_handle_t *)&loop->tidy, NULL);
    uv_close((uv_handle_t *)&loop->work_finished, NULL);
    uv_run(&loop->uv, UV_RUN_NOWAIT);
    int status = uv_loop_close(&loop->uv);
    HF_ASSERT(status == 0);

    g_ptr_array_unref(loop->finished);
    g_ptr_array_unref(loop->reporting);
    uv_mutex_destroy(&loop->lock);
    hf_runtime_free(loop->runtime);
    g_free(loop);
}

uv_loop_t *hf_loop_uv(hf_loop *loop)
{
    return &loop->uv;
}

hf_runtime *hf_loop_runtime(hf_loop *loop)
{
    return loop->runtime;
}

void hf_loop_run_until(hf_loop *loop, const bool *event)
{
    /* At least once, to use up the stop of an event that was signalled outside the loop. */
    if (*event)
        uv_run(&loop->uv, UV_RUN_NOWAIT);
    while (!*event)
        uv_run(&loop->uv, UV_RUN_DEFAULT);
}

void hf_loop_signal(hf_loop *loop, bool *event)
{
    *event = true;
    uv_stop(&loop->uv);
}

void hf_loop_run_once(hf_loop *loop)
{
    uv_run(&loop->uv, UV_RUN_ONCE);
}
