/* actor.h: on whose behalf a call is made. The audit log names them, and an operation that spreads
 * over several destinations keeps to those they reach. NULL stands for the broker itself. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "core/patterns.h"

typedef struct hf_actor hf_actor;
struct hf_actor {
    const char *user;
    const char *via;  /* The interface. */
    const char *peer; /* The address. */
    bool (*reaches)(const hf_actor *actor, hf_bytes destination);
    bool sees_no_bodies; /* Nor, then, the part of an error that may repeat one. */
};

static inline bool hf_actor_reaches(const hf_actor *actor, hf_bytes destination)
{
    return !actor || !actor->reaches || actor->reaches(actor, destination);
}

static inline bool hf_actor_check_reach(const hf_actor *actor, hf_bytes destination, hf_err *err)
{
    return hf_actor_reaches(actor, destination) ||
           hf_fail(err, HF_E_FORBIDDEN, "'%.*s' is not among the destinations of user '%s'%s",
                   HF_SHOW(destination), actor->user,
                   hf_has_wildcard(destination)
                       ? ", which must cover all that it matches; 'a/#' matches 'a' too"
                       : "");
}
