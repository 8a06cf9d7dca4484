/* broker.h: everything in one storage: the registry and the tenants.
 * Loop thread only. */
#pragma once

#include "core/alerts.h"
#include "core/audit.h"
#include "core/registry.h"
#include "core/tenant.h"
#include "journal/storage.h"

enum { HF_MAX_TENANTS = 1000, HF_MAX_TENANT_NAME_LENGTH = 48, HF_MAX_USERS = 10000 };

typedef struct hf_broker hf_broker;

typedef struct {
    hf_runtime *runtime; /* Borrowed, as is storage; both outlive the broker. */
    hf_storage *storage;
    size_t memory_budget; /* For the indexes of all tenants. Past it, sends are refused. */
    size_t segment_bytes; /* The least size of a segment; 0 for the default. */
    int64_t keep_audit_ms, keep_history_ms;
    size_t log_entries;            /* The most in each log of each tenant. */
    size_t quotas[HF_QUOTA_COUNT]; /* For each tenant; 0 for the default. */
} hf_broker_conf;

/* Hears of what happens inside the core, from within its calls: it only takes note, and acts in a
 * task of its own. Embed it. */
typedef struct hf_observer hf_observer;
struct hf_observer {
    /* It has begun or ceased to serve. */
    void (*tenant_changed)(hf_observer *observer, hf_tenant *tenant);
    void (*alert_changed)(hf_observer *observer, hf_tenant *tenant, const hf_alert *alert,
                          hf_alert_change change);
};

/* Blocks while it recovers. A damaged registry fails the call; a damaged tenant is logged and
 * stays stopped while the others serve. On shared storage nothing serves until its journal is given
 * a duty. */
hf_broker *hf_broker_open(const hf_broker_conf *conf, hf_err *err);
/* Syncs what is pending and closes each journal. Keep the runtime turning until
 * hf_broker_is_closed. */
void hf_broker_close(hf_broker *broker);
bool hf_broker_is_closed(const hf_broker *broker);
/* Only once it is closed. */
void hf_broker_free(hf_broker *broker);

/* Borrows observer, which may be NULL. Set it before the first turn to hear of every alert. */
void hf_broker_observe(hf_broker *broker, hf_observer *observer);

hf_runtime *hf_broker_runtime(const hf_broker *broker);
hf_registry *hf_broker_registry(const hf_broker *broker);

/* Borrowed; hf_tenant_ref keeps it longer. It may not be serving: see hf_tenant_check. */
hf_tenant *hf_broker_tenant(const hf_broker *broker, hf_bytes name, hf_err *err);
/* The first tenant whose name sorts after `after`, or NULL. "" starts from the first. */
hf_tenant *hf_broker_next_tenant(const hf_broker *broker, const char *after);

/* Audits, in the log of that tenant, the change that hf_registry_put has just made. It is durable
 * with that change. */
void hf_broker_audit(hf_broker *broker, const char *tenant, const hf_actor *actor,
                     const hf_event *event);

/* These two change the registry: await it, and on HF_E_AGAIN retry when it says so. */

/* Succeeds, with *created false, if the tenant exists. */
bool hf_broker_add_tenant(hf_broker *broker, hf_bytes name, bool *created, hf_err *err);
/* Fails with HF_E_CONFLICT while the tenant has queues, topics or stores. */
bool hf_broker_remove_tenant(hf_broker *broker, hf_bytes name, hf_err *err);
