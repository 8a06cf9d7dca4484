/* lines.h: order. In an ordered queue each key has a line, or the whole queue is one. Only the
 * first of a line can be ready, and only while none of it is leased and no dead letter holds it;
 * the rest are blocked. All of this follows from the messages' records, so it takes none of its
 * own. */
#pragma once

#include "core/index.h"

/* For the index. Joining may block the entry. Call hf_lines_advance when a change is complete. */
void hf_lines_join(hf_tenant *tenant, hf_handle handle);
void hf_lines_leave(hf_tenant *tenant, hf_handle handle);
void hf_lines_advance(hf_tenant *tenant);

void hf_lines_clear(hf_queue *queue);

/* The lines whose leased messages one session has all taken into its transactions. That session
 * alone may have the next, although it is blocked. Starts zeroed. */
typedef struct hf_claims {
    GQueue open; /* Those that have a next one. */
    GQueue shut;
} hf_claims;

/* The session has taken this leased entry. */
void hf_lines_claim(hf_tenant *tenant, const hf_entry *entry, hf_claims *claims);
void hf_claims_clear(hf_claims *claims);
/* For a link of the open ones; NULL if its line is another queue's. */
const hf_entry *hf_lines_next_claimed(const GList *link, const hf_queue *queue);

/* The id of what a blocked entry waits for. *held says whether that is a dead letter. */
uint64_t hf_lines_blocker(const hf_tenant *tenant, const hf_entry *entry, bool *held);

/* The queue's order has changed: it delivers nothing until its messages have been filed anew. */
void hf_lines_start_regrouping(hf_queue *queue);
void hf_lines_regroup(hf_task *task);
