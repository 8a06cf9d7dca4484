/* loop.h: the real world behind the runtime: libuv's loop, the clocks, and a pool of threads for
 * each lane.
 *
 * The runtime takes a turn after each round of I/O, so one commit covers all that the round read.
 * Before the loop sleeps it asks the runtime for how long it may. */
#pragma once

#include "base/error.h"
#include "base/runtime.h"

#include <uv.h>

typedef struct hf_loop hf_loop;

hf_loop *hf_loop_new(hf_err *err);
/* Only once no work is outstanding and every handle of the caller's is closed or closing. */
void hf_loop_free(hf_loop *loop);

uv_loop_t *hf_loop_uv(hf_loop *loop);
hf_runtime *hf_loop_runtime(hf_loop *loop);

/* Runs the loop until a callback passes event to hf_loop_signal, unless that has happened. */
void hf_loop_run_until(hf_loop *loop, const bool *event);
void hf_loop_signal(hf_loop *loop, bool *event);
/* Waits for something to happen, and runs it. For awaiting a state that no callback announces. */
void hf_loop_run_once(hf_loop *loop);
