/* pace.h: how long each slice of a search, a bulk operation, a sweep or a compaction may be.
 *
 * A slice takes half as long as the loop has spent on other things since the last one. So long work
 * stretches a call's latency by a like share whatever the load, and is never starved. */
#pragma once

#include "core/tenant.h"

/* Embed it, zeroed. The first slice is a whole one, which is all that most work needs. */
typedef struct {
    bool begun;
    int64_t ended_us;
} hf_pace;

/* The slice's budget, of at most HF_SLICE. */
int64_t hf_pace_begin(const hf_pace *pace, const hf_tenant *tenant);
void hf_pace_end(hf_pace *pace, hf_tenant *tenant);
