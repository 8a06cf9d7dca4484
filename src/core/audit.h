/* audit.h: who did what. The core writes an entry in the same batch as each change that it makes
 * for an actor. The log is the destination HF_AUDIT_LOG, of kind HF_LOG: browse it like any other.
 * An entry's properties are user, via, peer, action, destination, count and detail. Its body is
 * empty, or says which messages a bulk operation dealt with. */
#pragma once

#include "core/actor.h"
#include "core/message.h"
#include "core/tenant.h"

#define HF_AUDIT_LOG "audit"

enum { HF_AUDITED_IDS = 500 };

/* The messages that an operation has dealt with: each one, or past HF_AUDITED_IDS only their range.
 * Zeroed, it is empty. */
typedef struct {
    uint64_t count, lowest, highest;
    uint64_t first[HF_AUDITED_IDS];
} hf_touched;

void hf_touched_add(hf_touched *touched, uint64_t id);
/* As an entry's body. */
void hf_touched_encode(const hf_touched *touched, GString *out);

/* Whether an entry, read with its body, names that message or has it in its range. */
bool hf_audit_concerns(const hf_queued *entry, uint64_t id);
/* No entry that concerns that message arrived before this. */
int64_t hf_audit_earliest_ms(uint64_t id);

typedef struct {
    const char *action;   /* Such as "purge" or "create-user". */
    hf_bytes destination; /* Or the name of whatever else it was done to. */
    uint64_t count;
    hf_bytes detail; /* UTF-8, for people; a long one is cut. Never a secret or a body. */
} hf_event;
