/* replay.h: reading a journal from its start, and telling a torn end from damage. Blocks.
 *
 * A batch is written only after the one before it is synced. So any trace of a later batch proves
 * that a bad one was once whole: that is damage. A bad batch with nothing after it is a write that
 * a crash cut short, and was never confirmed. */
#pragma once

#include "journal/batches.h"

/* What follows a run of good batches. */
typedef struct {
    bool is_damage;
    bool has_next;
    hf_marker next; /* The first batch from there on of which a marker is left. */
} hf_run_end;

bool hf_replay_judge_end(hf_batches *from, uint64_t end, hf_run_end *ending, hf_err *err);

/* Passes each batch to visit in order, and makes sure that the last is really on disk. Only the
 * last batch's blobs are read. Fails with HF_E_DAMAGED. */
bool hf_replay(hf_segments *segments, const char *name, hf_batch_visitor *visit, void *context,
               hf_replayed *result, hf_err *err);
