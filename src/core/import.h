/* import.h: bringing many messages into a queue or a store, in parts. Each part is stored all or
 * none, can be tried first, and is stored once however often it is given. The rules in tenant.h
 * apply. */
#pragma once

#include "core/send.h"

#define HF_IMPORT_MEMORY_MS (30 * HF_DAY_MS)

typedef struct {
    hf_destination to; /* A store is made if it is missing. */
    hf_outgoing *messages;
    const hf_bytes *entry_keys; /* For a store: a new key for each. */
    size_t count;
    hf_bytes key; /* Optional. Names the part, for HF_IMPORT_MEMORY_MS. */
    bool dry_run;
    /* What the parts before it would add, which a dry run has not stored. */
    size_t assumed_count;
    uint64_t assumed_bytes;

    /* Set by hf_import. */
    size_t stored;        /* Or would be. The others are duplicates. */
    uint64_t least_bytes; /* What those take at least, against maxBytes. */
    size_t faulty;        /* After a failure: the index of the message at fault, or count. */
} hf_import_part;

bool hf_import(hf_tenant *tenant, hf_import_part *part, hf_err *err);
