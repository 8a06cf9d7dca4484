/* rank.h: a place in an order. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t major;
    uint64_t minor;
} hf_rank;

static inline bool hf_rank_before(hf_rank a, hf_rank b)
{
    return a.major != b.major ? a.major < b.major : a.minor < b.minor;
}

static inline bool hf_rank_equal(hf_rank a, hf_rank b)
{
    return a.major == b.major && a.minor == b.minor;
}

static inline int hf_rank_compare(hf_rank a, hf_rank b)
{
    return hf_rank_before(b, a) - hf_rank_before(a, b);
}
