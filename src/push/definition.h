/* definition.h: a listener's fields, checked. No I/O. */
#pragma once

#include "push/format.h"
#include "push/rules.h"

/* Immutable. */
typedef struct {
    char *name;
    json_object *fields; /* As they were given, secrets included. */
    char *keeper;        /* The user who last put or changed it; NULL if that is not known. */
    hf_push_source source;
    const char *selector; /* Or NULL. */
    const hf_push_target *target;
    hf_rule *on_failure;
    GPtrArray *targets; /* That one, and those of the rules. */
    bool has_url;       /* Among them. */
    const hf_push_format *format;
    bool exclusive; /* It counts as a connection, which owns its subscription's client id. */
    bool enabled;
    int64_t every_ms; /* 0 without a schedule. */
    int64_t max_concurrency;
    double rate; /* 0 for no limit. */
} hf_listener_definition;

/* The fields of base, which may be NULL, with those of changes in their place; null removes one.
 * Copies name and changes. Fails if base's secrets would go to another origin. formats are the
 * dialects', and end with NULL. */
hf_listener_definition *
hf_listener_definition_new(hf_bytes name, const hf_listener_definition *base, json_object *changes,
                           const hf_push_format *const *formats, hf_err *err);
/* To and from its form in the journal. The caller owns each result. */
json_object *hf_listener_definition_save(const hf_listener_definition *definition);
hf_listener_definition *hf_listener_definition_load(hf_bytes name, json_object *saved,
                                                    const hf_push_format *const *formats,
                                                    hf_err *err);
/* Accepts NULL. */
void hf_listener_definition_free(hf_listener_definition *definition);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_listener_definition, hf_listener_definition_free)

/* Its name and its fields, with their defaults and without their secrets. The caller owns the
 * result. */
json_object *hf_listener_definition_show(const hf_listener_definition *definition);
/* Where it takes from and pushes to, for people. The caller frees it. */
char *hf_listener_definition_summary(const hf_listener_definition *definition);

/* Fails unless actor reaches every destination that it may touch. */
bool hf_listener_definition_check_reach(const hf_listener_definition *definition, hf_tenant *tenant,
                                        const hf_actor *actor, hf_err *err);
