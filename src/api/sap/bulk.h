/* bulk.h: deleting messages, and the reply to a change. Move and retry are in entities.h. */
#pragma once

#include "api/sap/request.h"
#include "core/queue.h"

/* {"operation": ..., "processedCount": ...} */
void hf_sap_reply_processed(hf_call *call, const char *operation, uint64_t count);

/* Deletes the message with *id or, if id is NULL, all; leased ones too. Replies as SAP does for
 * that kind of destination. */
bool hf_sap_purge(hf_sap_request *request, hf_kind kind, hf_bytes name, const uint64_t *id,
                  hf_err *err);
