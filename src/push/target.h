/* target.h: where a listener pushes to, at first or after a failure. No I/O. */
#pragma once

#include "push/endpoint.h"
#include "push/source.h"

#define HF_TARGET_FIELDS "url", "to", HF_ENDPOINT_FIELDS

typedef enum { HF_TO_URL, HF_TO_DESTINATION, HF_TO_ORIGIN } hf_target_kind;

/* Immutable. */
typedef struct {
    hf_target_kind kind;
    hf_endpoint *endpoint; /* With HF_TO_URL. */
    hf_address to;         /* With HF_TO_DESTINATION: a queue, a store or a topic. */
    size_t index;          /* Among its listener's. */
} hf_push_target;

/* An array that owns its hf_push_target values. */
GPtrArray *hf_targets_new(void);
/* Reads HF_TARGET_FIELDS and "replay", and adds the target that they give to targets. *target is
 * that one, or NULL if they give none. */
bool hf_target_read(json_object *fields, GPtrArray *targets, const hf_push_target **target,
                    hf_err *err);

/* Adds its fields to object, with their defaults and without their secrets. */
void hf_target_show(const hf_push_target *target, json_object *object);
/* For people. */
void hf_target_summarize(const hf_push_target *target, GString *out);

/* Fails with HF_E_FORBIDDEN unless actor reaches every destination that it may touch. */
bool hf_target_check_reach(const hf_push_target *target, const hf_actor *actor, hf_err *err);
/* Fails if it is a destination that is missing. What is published to a topic that is neither
 * declared nor subscribed to would be lost, so that is missing too. */
bool hf_target_check_exists(hf_tenant *tenant, const hf_push_target *target, hf_err *err);
