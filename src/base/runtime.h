/* runtime.h: time, randomness, threads and the order in which work runs. The server drives it from
 * libuv and the simulator from a seed; nothing else asks the system for any of these.
 * Loop thread only, unless a function says otherwise. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Each lane has threads of its own, so that slow work of one kind cannot delay another. */
typedef enum {
    HF_LANE_COMMIT, /* Writing and syncing batches. */
    HF_LANE_SPACE,  /* Preparing and dropping segments; recovery. */
    HF_LANE_FOLLOW, /* Replaying what another node writes. */
    HF_LANE_READ,   /* Reads that miss the page cache. */
    HF_LANE_HASH,   /* Password hashing. */
    HF_LANE_DECODE, /* Parsing large requests. */
    HF_LANE_COUNT
} hf_lane;

/* Blocking work. Embed it in the state it works on, which must live until done is called. */
typedef struct hf_work hf_work;
struct hf_work {
    void (*run)(hf_work *work);  /* On a thread of the lane. */
    void (*done)(hf_work *work); /* Afterwards, on the loop. */
};

/* Work that only waits for the answer to a request that has been sent. */
typedef struct {
    hf_work *work;
    int descriptor;                     /* Becomes readable with the answer. */
    bool (*is_answered)(hf_work *work); /* On the loop: whether run would no longer block. */
} hf_awaited;

/* What the runtime needs from the world. Embed it in the implementation's state. */
typedef struct hf_host hf_host;
struct hf_host {
    int64_t (*wall_ms)(hf_host *host);                     /* Any thread. May step either way. */
    int64_t (*monotonic_us)(hf_host *host);                /* Any thread. */
    void (*random)(hf_host *host, void *out, size_t size); /* Any thread. Fit for secrets. */
    void (*offload)(hf_host *host, hf_lane lane, hf_work *work);
    void (*await)(hf_host *host, hf_lane lane, hf_awaited awaited); /* If it has descriptors. */
};

/* A callback for later. Embed it, zeroed, and set run. It waits in at most one place: scheduling it
 * again moves it. Cancel it before freeing it. */
typedef struct hf_task hf_task;
struct hf_task {
    void (*run)(hf_task *task);
    GQueue *list;
    GList link;
    GSequenceIter *timer;
    int64_t due_us;
};

typedef struct hf_runtime hf_runtime;

/* Borrows host. */
hf_runtime *hf_runtime_new(hf_host *host);
void hf_runtime_free(hf_runtime *runtime);

/* Runs one turn: due timers, then the "soon" tasks until there are none, then the "last" tasks.
 * Call it after each round of I/O. */
void hf_runtime_turn(hf_runtime *runtime);
/* Milliseconds until a turn is needed: 0 for at once, -1 for not before something else happens. */
int64_t hf_runtime_timeout_ms(hf_runtime *runtime);
/* Whether offloaded work has yet to report back. The host tells the runtime by hf_work_finished. */
bool hf_runtime_is_working(const hf_runtime *runtime);
/* For the host: work has run, and this is the loop thread. Calls its done. */
void hf_work_finished(hf_runtime *runtime, hf_work *work);

/* When it was made. */
int64_t hf_runtime_started_ms(const hf_runtime *runtime);

/* These three may be called from any thread. */
int64_t hf_now_ms(hf_runtime *runtime);
int64_t hf_monotonic_us(hf_runtime *runtime);
void hf_random(hf_runtime *runtime, void *out, size_t size);

/* Uniform in [0, 1). */
double hf_chance(hf_runtime *runtime);

void hf_offload(hf_runtime *runtime, hf_lane lane, hf_work *work);
/* The same, except that the work runs on the loop if its answer comes soon, and all at once. */
void hf_offload_unless_answered(hf_runtime *runtime, hf_lane lane, hf_awaited awaited);

/* In this turn. */
void hf_task_soon(hf_runtime *runtime, hf_task *task);
/* At the end of this turn, when it can cover all that the turn did. */
void hf_task_last(hf_runtime *runtime, hf_task *task);
/* In the next turn, after I/O has had its share: how long work continues after a slice. */
void hf_task_yield(hf_runtime *runtime, hf_task *task);
void hf_task_after(hf_runtime *runtime, hf_task *task, int64_t delay_ms);
/* When someone calls hf_task_wake_all on list. */
void hf_task_park(hf_task *task, GQueue *list);
void hf_task_wake_all(hf_runtime *runtime, GQueue *list);
/* Runs those that are in list now, at once. They may free it. */
void hf_task_run_all(GQueue *list);

/* Accepts a task that is not scheduled. */
void hf_task_cancel(hf_task *task);

static inline bool hf_task_is_scheduled(const hf_task *task)
{
    return task->list || task->timer;
}
