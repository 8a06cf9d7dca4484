/* policy.h: a queue's settings. One table in policy.c gives their names, ranges and defaults. */
#pragma once

#include "base/json.h"

enum { HF_MAX_NAME_LENGTH = 255, HF_UNLIMITED = -1 };

#define HF_MAX_LEASE_MS (INT64_C(12) * 3600 * 1000)
/* For delays, lifetimes and intervals: ten years. */
#define HF_MAX_DURATION_MS (INT64_C(3650) * 24 * 3600 * 1000)

/* A field marked * may be HF_UNLIMITED, which is null in JSON. */
typedef struct {
    struct {
        int64_t interval_ms;
        double multiplier;
        int64_t max_interval_ms;
        double jitter;
        int64_t max_retries; /* * */
        int64_t max_crashes; /* * */
    } retry;
    char dead_letter_queue[HF_MAX_NAME_LENGTH + 1];
    int64_t lease_ms;
    int64_t dedup_window_ms;
    int64_t expire_after_ms; /* * */
    int64_t max_depth;       /* * */
    int64_t max_message_bytes;
    bool send_enabled;
    bool deliver_enabled;
} hf_policy;

hf_policy hf_policy_default(const char *queue_name);

/* Sets the fields that changes names, and leaves the others. Fails, changing nothing, on an
 * unknown field or a value out of range. */
bool hf_policy_update(hf_policy *policy, json_object *changes, hf_err *err);
/* Every field. The caller owns the result. */
json_object *hf_policy_to_json(const hf_policy *policy);

/* The delay after failure number `failures`, from 1. chance is uniform in [0, 1). */
int64_t hf_policy_retry_delay_ms(const hf_policy *policy, uint32_t failures, double chance);

/* The one rule for the names of queues. The error calls the name what. */
bool hf_check_name(hf_bytes name, const char *what, hf_err *err);
