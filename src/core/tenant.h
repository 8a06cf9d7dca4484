/* tenant.h: a set of queues on one journal. Loop thread only.
 *
 * A call that changes something validates, reserves journal space, and only then applies the
 * change, so a failed call leaves nothing behind. The change is visible at once but durable later:
 * tell a client nothing, not even a refusal, before hf_tenant_await says so.
 *
 * Any call may fail with HF_E_AGAIN when the disk has to catch up: repeat it after
 * hf_tenant_retry_later. After a failed write, calls fail with HF_E_UNAVAILABLE until the tenant
 * has recovered from disk. */
#pragma once

#include "core/policy.h"
#include "journal/waiter.h"

typedef struct hf_tenant hf_tenant;
typedef struct hf_queue hf_queue;

/* A reference keeps the pointer valid; a deleted tenant fails every call. */
hf_tenant *hf_tenant_ref(hf_tenant *tenant);
/* Accepts NULL. */
void hf_tenant_unref(hf_tenant *tenant);

const char *hf_tenant_name(const hf_tenant *tenant);
/* Fails, with the reason, unless the tenant is serving. */
bool hf_tenant_check(const hf_tenant *tenant, hf_err *err);

/* Calls waiter back, perhaps at once, when all changes made so far are on disk. */
void hf_tenant_await(hf_tenant *tenant, hf_waiter *waiter);
/* Runs task when a call that failed with HF_E_AGAIN is worth repeating. */
void hf_tenant_retry_later(hf_tenant *tenant, hf_task *task);

/* Greater than the position of every message so far, and not than that of any that is sent later.
 */
uint64_t hf_tenant_position(const hf_tenant *tenant);

/* What a tenant can have only so many of. */
typedef enum {
    HF_QUOTA_QUEUES,
    HF_QUOTA_TOPICS,
    HF_QUOTA_SUBSCRIPTIONS, /* Durable ones. */
    HF_QUOTA_CONNECTIONS,
    HF_QUOTA_TEMPORARIES, /* For each connection. */
    HF_QUOTA_COUNT
} hf_quota;

enum { HF_DEFAULT_QUOTA = 100000, HF_DEFAULT_TEMPORARIES = 1000 };

typedef struct {
    size_t used, max;
} hf_usage;

/* Temporary destinations count only against their own quota, and its `used` is 0. */
hf_usage hf_tenant_usage(const hf_tenant *tenant, hf_quota quota);

/* On its disk; a nominal TiB in a database, which does not tell. Only when it is serving. */
uint64_t hf_tenant_free_bytes(const hf_tenant *tenant);

/* Destinations are borrowed, and valid until control returns to the loop. A missing one fails with
 * hf_kind_missing. */
hf_queue *hf_tenant_find(hf_tenant *tenant, hf_kind kind, hf_bytes name, hf_err *err);
/* The first of that kind whose name sorts after `after`, or NULL. "" starts from the first. */
hf_queue *hf_tenant_next(hf_tenant *tenant, hf_kind kind, const char *after);
