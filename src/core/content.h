/* content.h: the part of a message that stays on disk. Its blob's head, the envelope, holds the
 * headers and properties. */
#pragma once

#include "core/index.h"

/* Checks the limits and encodings of message.h, and gives an upper bound of the blob's size. */
bool hf_content_check(const hf_message *message, size_t *blob_bytes, hf_err *err);
hf_blob hf_content_write(hf_tenant *tenant, const hf_message *message);

typedef enum { HF_INTACT, HF_BODY_DAMAGED, HF_ENVELOPE_DAMAGED, HF_NOT_YET } hf_content_state;

/* Describes entry, with the hf_detail bits asked for; valid until the tenant next reads or changes.
 * HF_NOT_YET means that a thread is fetching it: try again when the journal says so. With either
 * kind of damage, *cause says what is wrong. Charges *budget for the work. */
hf_content_state hf_content_load(hf_tenant *tenant, const hf_entry *entry, unsigned details,
                                 hf_queued *queued, int64_t *budget, hf_err *cause);
