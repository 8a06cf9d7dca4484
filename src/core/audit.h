/* audit.h: who did what. The core writes an entry in the same batch as each change that it makes
 * for an actor. The log is the destination HF_AUDIT_LOG, of kind HF_LOG: browse it like any other.
 * An entry's properties are user, via, peer, action, destination, count and detail. */
#pragma once

#include "core/actor.h"
#include "core/tenant.h"

#define HF_AUDIT_LOG "audit"

typedef struct {
    const char *action;   /* Such as "purge" or "put-user". */
    hf_bytes destination; /* Or the name of whatever else it was done to. */
    uint64_t count;
    hf_bytes detail; /* UTF-8, for people; a long one is cut. Never a secret or a body. */
} hf_event;
