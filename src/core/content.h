/* content.h: the part of a message that stays on disk. Its blob's head, the envelope, holds the
 * headers and properties. */
#pragma once

#include "core/state.h"

void hf_workspace_init(hf_workspace *workspace);
void hf_workspace_clear(hf_workspace *workspace);

/* The rule for a text header. The error calls it what. */
bool hf_check_header(hf_bytes text, const char *what, hf_err *err);
/* Checks the limits and encodings of message.h and the queue's limit on a body, and gives an upper
 * bound of what the content adds to the journal. */
bool hf_content_check(const hf_queue *queue, const hf_message *message, size_t *bytes, hf_err *err);
bool hf_content_check_size(const hf_queue *queue, const hf_message *message, hf_err *err);
/* Adds the blob, and sets what record says about it. record then borrows the message's key. */
void hf_content_write(hf_queue *queue, const hf_message *message, hf_message_record *record);

typedef enum { HF_INTACT, HF_BODY_DAMAGED, HF_ENVELOPE_DAMAGED, HF_NOT_YET } hf_content_state;

/* Describes entry, with the hf_detail bits asked for; valid until the tenant next reads or changes.
 * HF_NOT_YET means that a thread is fetching it: try again when the journal says so. With either
 * kind of damage, *cause says what is wrong. Charges *budget for the work. */
hf_content_state hf_content_load(hf_tenant *tenant, const hf_entry *entry, unsigned details,
                                 hf_queued *queued, int64_t *budget, hf_err *cause);
