/* failure.h: what a queue's policy does with a message that was not processed.
 * Each function writes records, so reserve hf_failure_bytes first. */
#pragma once

#include "core/index.h"
#include "core/lease.h"

size_t hf_failure_bytes(const hf_tenant *tenant, const hf_entry *entry, size_t error_bytes);

/* A dead letter, an entry of a store and a message of a temporary queue are where they will stay:
 * no limit applies to them. */
bool hf_can_dead_letter(const hf_tenant *tenant, const hf_entry *entry);

/* Its consumer reported a failure: it is retried after a delay, or dead-lettered. */
void hf_fail_attempt(hf_tenant *tenant, const hf_entry *entry, const hf_verdict *verdict);
/* Its delivery ended with no verdict. It comes back at once as a suspect, to be delivered alone;
 * only a suspect's crashes count, so it cannot take its neighbours to the dead-letter queue. */
void hf_fail_silently(hf_tenant *tenant, const hf_entry *entry, hf_bytes how, bool uncharged);
/* It cannot be read back. Only for one that can be dead-lettered. */
void hf_fail_damaged(hf_tenant *tenant, const hf_entry *entry, const hf_err *cause);
