/* match.h: testing messages against a selector, with as little reading as the index allows. */
#pragma once

#include "core/index.h"
#include "core/selector.h"

/* What every match has in its entry. Zeroed, it admits all. */
typedef struct {
    bool has_id;
    uint64_t id;
    uint32_t fingerprint, fingerprint_mask;
    hf_bytes key, entry_key; /* Borrowed from the selector. */
    unsigned details;        /* The hf_detail bits that a test needs. */
} hf_prefilter;

/* Accepts NULL. */
hf_prefilter hf_prefilter_of(const hf_selector *selector);

bool hf_prefilter_admits_keys(const hf_prefilter *prefilter, const hf_tenant *tenant,
                              const hf_entry *entry);

static inline bool hf_prefilter_admits(const hf_prefilter *prefilter, const hf_tenant *tenant,
                                       const hf_entry *entry)
{
    return (entry->fingerprint & prefilter->fingerprint_mask) == prefilter->fingerprint &&
           (!prefilter->has_id || entry->id == prefilter->id) &&
           ((!prefilter->key.data && !prefilter->entry_key.data) ||
            hf_prefilter_admits_keys(prefilter, tenant, entry));
}

/* Stored with each message. */
uint32_t hf_fingerprint(hf_bytes correlation_id);

/* A NULL selector matches all. Charges *budget for the most that the test can cost. */
bool hf_matches(const hf_selector *selector, const hf_queued *queued, int64_t *budget);

/* Two hashes over the names that selector requires: of the values that it requires, and of those
 * that queued has. They are equal if queued matches. */
guint hf_required_hash(const hf_selector *selector);
guint hf_offered_hash(const hf_selector *selector, const hf_queued *queued);
