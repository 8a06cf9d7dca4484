/* definition.h: a listener's fields, checked. No I/O. */
#pragma once

#include "core/actor.h"
#include "core/policy.h"
#include "push/endpoint.h"

typedef enum { HF_TO_URL, HF_TO_DESTINATION, HF_TO_ORIGIN } hf_push_target;

/* Immutable. */
typedef struct {
    json_object *fields; /* As they are stored, secrets included. */
    hf_address source;
    const char *selector; /* Or NULL. */
    hf_push_target target;
    hf_endpoint *endpoint; /* With HF_TO_URL. */
    hf_address to;         /* With HF_TO_DESTINATION. */
    bool enabled;
    int64_t every_ms; /* 0 without a schedule. */
    int64_t max_concurrency;
    double rate; /* 0 for no limit. */
} hf_listener_definition;

/* The fields of base, which may be NULL, with those of changes in their place; null removes one.
 * Copies changes. Fails if base's secrets would go to another origin. */
hf_listener_definition *hf_listener_definition_new(const hf_listener_definition *base,
                                                   json_object *changes, hf_err *err);
/* Accepts NULL. */
void hf_listener_definition_free(hf_listener_definition *definition);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_listener_definition, hf_listener_definition_free)

/* Adds its fields to object, with their defaults and without their secrets. */
void hf_listener_definition_show(const hf_listener_definition *definition, json_object *object);
/* Where it takes from and pushes to, for people. The caller frees it. */
char *hf_listener_definition_summary(const hf_listener_definition *definition);

/* Fails with HF_E_FORBIDDEN unless actor reaches every destination that it may touch. */
bool hf_listener_definition_check_reach(const hf_listener_definition *definition,
                                        const hf_actor *actor, hf_err *err);
