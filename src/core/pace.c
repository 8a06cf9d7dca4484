#include "core/pace.h"

#include "core/state.h"

enum {
    LEAST_SLICE = HF_SLICE / 10, /* Long enough that a turn's own cost hardly shows. */
    EARNED_PER_US = HF_SLICE / 2000,
};

int64_t hf_pace_begin(const hf_pace *pace, const hf_tenant *tenant)
{
    int64_t earned = (hf_monotonic_us(tenant->runtime) - pace->ended_us) * EARNED_PER_US;
    return pace->begun ? CLAMP(earned, LEAST_SLICE, HF_SLICE) : HF_SLICE;
}

void hf_pace_end(hf_pace *pace, hf_tenant *tenant)
{
    *pace = (hf_pace){.begun = true, .ended_us = hf_monotonic_us(tenant->runtime)};
    hf_journal_stop_gathering(tenant->journal);
}
