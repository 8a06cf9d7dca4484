/* rules.h: a listener's `onFailure`: what to try next when a push has failed. No I/O.
 * The rules are a tree, and each try goes one level down, so a message's tries are bounded. */
#pragma once

#include "push/result.h"
#include "push/target.h"

enum { HF_MAX_RULES = 64, HF_MAX_RULE_DEPTH = 12, HF_MAX_RULE_STATUS = 999 };

#define HF_MAX_RULE_WAIT_MS HF_DAY_MS

/* The first of a list. Immutable. */
typedef struct hf_rule hf_rule;
struct hf_rule {
    hf_push_cause cause; /* HF_CAUSE_NONE for any. */
    int lowest_status, highest_status;
    bool tries_again; /* Otherwise it leaves the message to its queue's policy. */
    int64_t wait_ms;
    const hf_push_target *target; /* NULL for the one that has just failed. */
    hf_rule *nested;              /* For when this try fails too. */
    hf_rule *next;
};

/* Sets the cause and the statuses of rule from a condition, such as "any" or "500-599". */
bool hf_rule_parse_condition(hf_bytes text, hf_rule *rule);
/* The caller frees it. */
char *hf_rule_condition(const hf_rule *rule);

/* Reads the member "onFailure" of fields, if there is one, and adds its targets to targets. The
 * caller frees *rules, even after a failure. */
bool hf_rules_read(json_object *fields, GPtrArray *targets, hf_rule **rules, hf_err *err);
/* All of these accept NULL, which is no rules. */
void hf_rules_free(hf_rule *rules);
/* Adds "onFailure" to object, without secrets. */
void hf_rules_show(const hf_rule *rules, json_object *object);
/* The first rule that matches result, if that one tries again; else NULL. */
const hf_rule *hf_rules_choose(const hf_rule *rules, const hf_push_result *result);
