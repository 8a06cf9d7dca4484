/* store.h: the Data Store. A store is a destination of kind HF_STORE whose messages, its entries,
 * each have a key of their own. It is browsed, received from (which deletes on completion), settled
 * and replayed like a queue. The rules in tenant.h apply.
 *
 * A store named NAME@FLOW is private to that flow, and has nothing to do with the global NAME. */
#pragma once

#include "core/actor.h"
#include "core/send.h"

typedef struct {
    hf_bytes key; /* 1 to HF_MAX_HEADER_BYTES of UTF-8. */
    bool overwrite;
    hf_outgoing outgoing; /* Its ttl_ms replaces the store's expireAfterMs. */
    bool replaced;        /* Set by hf_store_write. */
} hf_store_writing;

/* Makes the store if it is missing. An existing key fails with HF_E_CONFLICT unless overwrite is
 * set. Overwriting starts the entry's times anew, and is audited; over a parked message it keeps
 * the origin, key and attempts, so that a replay still works. */
bool hf_store_write(hf_tenant *tenant, hf_bytes store_name, hf_store_writing *writing,
                    const hf_actor *actor, hf_err *err);

/* Its two halves, for writing several at once. The first adds to *bytes what must be reserved, and
 * takes a stand-in for a store that is not made yet. The second audits nothing. */
bool hf_store_check_writing(const hf_queue *store, hf_store_writing *writing, size_t *bytes,
                            hf_err *err);
void hf_store_write_checked(hf_queue *store, hf_store_writing *writing);

/* The id of the entry with that key, for a filter. Fails with HF_E_NO_MESSAGE. */
bool hf_store_find(const hf_queue *store, hf_bytes key, uint64_t *id, hf_err *err);
