/* difference.h: what a declaration changes, as /apply reports it. */
#pragma once

#include "core/policy.h"
#include "core/topic.h"
#include "push/definition.h"

/* Starts zeroed. */
typedef struct {
    bool is_new;   /* Set it first: what is new has no `from`. */
    GString *list; /* The changes as JSON, without the brackets; NULL if there is none. */
} hf_difference;

void hf_difference_clear(hf_difference *difference);

void hf_difference_of_policies(hf_difference *difference, const hf_policy *before,
                               const hf_policy *after);
void hf_difference_of_subscriptions(hf_difference *difference, const hf_subscription_conf *before,
                                    const hf_subscription_conf *after);
/* before is NULL for a new one. A changed secret is listed, masked. */
void hf_difference_of_listeners(hf_difference *difference, const hf_listener_definition *before,
                                const hf_listener_definition *after);

/* Writes the members `action` and `changes`. */
void hf_difference_write(const hf_difference *difference, GString *out);
