/* subscriptions.h: a tenant's table of subscriptions. It is made from the definitions of the
 * durable ones when the tenant is read from disk; the others are in memory alone. */
#pragma once

#include "core/plan.h"
#include "core/selector.h"
#include "core/topic.h"

typedef struct hf_subscriptions hf_subscriptions;

typedef struct {
    hf_subscription shown; /* Owns its texts. */
    hf_selector *selector;
    uint64_t connection_id; /* Whose it is, if it has no name. */
    bool exclusive;         /* Its consumer does not share it. */
    GList filed, filling;   /* Under its pattern, and in its queue. */
} hf_subscriber;

hf_subscriptions *hf_subscriptions_new(void);
void hf_subscriptions_free(hf_subscriptions *table);

/* Checks all but conf's name, and parses its selector. The caller owns *selector. */
bool hf_subscription_check(const hf_subscription_conf *conf, hf_selector **selector, hf_err *err);
bool hf_subscription_check_name(hf_subscription_name called, hf_err *err);

/* Copies conf, and refers to selector. */
hf_subscriber *hf_subscriptions_add(hf_queue *queue, const hf_subscription_conf *conf,
                                    hf_selector *selector, bool durable);
void hf_subscriptions_remove(hf_subscriber *subscriber);
/* Removes one that is not durable, with its queue. */
void hf_subscriptions_discard(hf_subscriber *subscriber);

/* Durable subscriptions and the others are separate name spaces. NULL if there is none. */
hf_subscriber *hf_subscriptions_find(const hf_tenant *tenant, hf_subscription_name called,
                                     bool durable);
/* The hf_subscriber values of that very pattern. The caller owns the array. */
GPtrArray *hf_subscriptions_of(const hf_tenant *tenant, hf_bytes pattern);
/* Appends to queues that of each subscription that wants a published message. It takes what that
 * costs from budget, but never stops for it. */
void hf_subscriptions_route(hf_tenant *tenant, const hf_queued *published, hf_publisher publisher,
                            GPtrArray *queues, int64_t *budget);

size_t hf_subscriptions_durable_count(const hf_subscriptions *table);
size_t hf_subscriptions_own_queue_count(const hf_subscriptions *table);

/* subscribe.c */

bool hf_subscription_check_lasting(hf_bytes pattern, hf_err *err);
/* In all but the name. */
bool hf_subscription_conf_equal(const hf_subscription_conf *a, const hf_subscription_conf *b);
/* The names of queues that the definitions need and that are not there. The caller owns the array,
 * which borrows them. */
GPtrArray *hf_subscriptions_missing_queues(const hf_tenant *tenant);
/* Fails with HF_E_DAMAGED. */
bool hf_subscriptions_load(hf_tenant *tenant, hf_err *err);
/* Checks that a topic's durable subscriptions can be deleted, and gives the bytes to reserve. */
bool hf_subscriptions_check_deletion(const hf_queue *topic, bool forced, size_t *bytes,
                                     hf_err *err);
void hf_subscriptions_delete(const hf_queue *topic, const hf_actor *actor);
