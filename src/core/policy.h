/* policy.h: a destination's settings. One table in policy.c gives their names and ranges. */
#pragma once

#include "base/json.h"
#include "core/names.h"

enum { HF_MAX_DESCRIPTION_BYTES = 255, HF_UNLIMITED = -1 };

#define HF_DAY_MS (INT64_C(24) * 3600 * 1000)
#define HF_MAX_LEASE_MS (HF_DAY_MS / 2)
#define HF_MAX_STORE_EXPIRY_MS (180 * HF_DAY_MS)
/* For delays, lifetimes and intervals: ten years. */
#define HF_MAX_DURATION_MS (3650 * HF_DAY_MS)
/* For a time that a sender gives: the end of the year 9999. */
#define HF_MAX_TIME_MS INT64_C(253402300799999)

typedef enum { HF_UNORDERED, HF_BY_KEY, HF_STRICT } hf_ordering;
typedef enum { HF_HOLD, HF_SKIP } hf_on_dead_letter;
typedef enum { HF_HISTORY_NONE, HF_HISTORY_FAILED, HF_HISTORY_ALL } hf_history;

/* Reads {"queue": NAME} or {"store": NAME}. The error calls the field what. */
bool hf_address_from_json(json_object *value, const char *what, hf_address *address, hf_err *err);

/* A field marked * may be HF_UNLIMITED, which is null in JSON. */
typedef struct {
    hf_kind kind;
    struct {
        int64_t interval_ms;
        double multiplier;
        int64_t max_interval_ms;
        double jitter;
        int64_t max_retries; /* * */
        int64_t max_crashes; /* * */
        bool count_released;
    } retry;
    hf_address dead_letter; /* Only a queue has one. */
    hf_ordering order;
    hf_on_dead_letter on_dead_letter;
    hf_history history;
    int64_t lease_ms;
    int64_t dedup_window_ms;
    int64_t overdue_after_ms; /* * */
    int64_t expire_after_ms;  /* * */
    int64_t max_depth;        /* * */
    int64_t max_bytes;        /* * As stored; the message that passes it is the last. */
    int64_t max_message_bytes;
    bool expire_parked; /* In a store: dead letters expire like other entries. */
    bool send_enabled;
    bool deliver_enabled;
    bool compress;
    char description[HF_MAX_DESCRIPTION_BYTES + 1];
} hf_policy;

hf_policy hf_policy_default(hf_kind kind, const char *name);

/* Sets the fields that changes names, and leaves the others. Fails, changing nothing, on a field
 * that its kind does not have or a value out of range. */
bool hf_policy_update(hf_policy *policy, json_object *changes, hf_err *err);
/* Whether hf_policy_update could have made it. */
bool hf_policy_check(const hf_policy *policy, hf_err *err);
/* Of two of the same kind, as are the next. */
bool hf_policy_equal(const hf_policy *a, const hf_policy *b);
/* Writes one object called name, as in base/json_writer.h, with every field of its kind. Unless
 * base is NULL, it leaves out the fields and the groups that are the same there. */
void hf_policy_write(GString *out, const char *name, const hf_policy *policy,
                     const hf_policy *base);

typedef struct {
    const char *group; /* Or NULL. */
    const char *name;
    hf_bytes from, to; /* As JSON. */
} hf_field_change;

typedef void hf_policy_visitor(void *context, hf_field_change change);
/* Visits each field in which they differ; those in a group come last. */
void hf_policy_compare(const hf_policy *before, const hf_policy *after, hf_policy_visitor *visit,
                       void *context);

/* The delay after failure number `failures`, from 1. chance is uniform in [0, 1). */
int64_t hf_policy_retry_delay_ms(const hf_policy *policy, uint32_t failures, double chance);
/* When a message that arrives now with that time to live, or 0, expires; 0 for never. */
int64_t hf_policy_expiry_ms(const hf_policy *policy, int64_t ttl_ms, int64_t now_ms);
