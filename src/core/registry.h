/* registry.h: the system journal, a small durable map from keys to JSON objects. It holds tenants,
 * users and the token key, all in memory. Loop thread only. The rules in tenant.h apply. */
#pragma once

#include "base/json.h"
#include "journal/waiter.h"

typedef struct hf_registry hf_registry;

#define HF_USER_PREFIX "user/"

/* Fails, with the reason, while the registry is recovering from a failed write. Until then it
 * reads as empty. */
bool hf_registry_check(const hf_registry *registry, hf_err *err);

/* Borrowed until the key changes, and not to be modified; NULL if there is none. */
json_object *hf_registry_get(const hf_registry *registry, const char *key);
/* The first key that begins with prefix and sorts after `after` (NULL to start), or NULL. */
const char *hf_registry_next(const hf_registry *registry, const char *prefix, const char *after);
/* Grows with every change and every recovery, so that a cache can tell when to look again. */
uint64_t hf_registry_version(const hf_registry *registry);

/* Hears whenever the version grows. It only takes note, and acts in a task of its own. Embed it. */
typedef struct hf_registry_watcher hf_registry_watcher;
struct hf_registry_watcher {
    void (*changed)(hf_registry_watcher *watcher);
};

/* Borrows watcher, which may be NULL. There is one at a time. */
void hf_registry_watch(hf_registry *registry, hf_registry_watcher *watcher);

/* Copies value; NULL removes the key. Changes made in one callback are durable together. In a
 * cluster, the first of them fails with HF_E_AGAIN until this node has the journal. */
bool hf_registry_put(hf_registry *registry, const char *key, json_object *value, hf_err *err);

void hf_registry_await(hf_registry *registry, hf_waiter *waiter);
void hf_registry_retry_later(hf_registry *registry, hf_task *task);
