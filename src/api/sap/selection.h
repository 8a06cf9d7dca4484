/* selection.h: SAP's message ids and filters, as terms of the core's selector. */
#pragma once

#include "core/ids.h"
#include "http/call.h"

#define HF_SAP_ID_PREFIX "x-hex-"

enum { HF_SAP_ID_SIZE = sizeof HF_SAP_ID_PREFIX + 2 * HF_BINARY_ID_LENGTH };

/* The id that Holdfast made for it, since a key must be unique and a sender's id need not be. */
hf_bytes hf_sap_format_id(const hf_queued *queued, char out[HF_SAP_ID_SIZE]);

/* Adds the term for a jmsMessageId, raw or in hex, to terms. Sets *id if it is one that Holdfast
 * made, and else to 0. */
bool hf_sap_require_id(GString *terms, const hf_call *call, hf_bytes text, uint64_t *id,
                       hf_err *err);

enum { HF_SAP_FILTER_COUNT = 8 };

/* What a query string and a body both call them. */
extern const char *const hf_sap_filter_names[HF_SAP_FILTER_COUNT];

/* Adds a term for each value that is present. Fails with HF_E_BAD_SELECTOR. */
bool hf_sap_require_filters(GString *terms, const hf_bytes values[HF_SAP_FILTER_COUNT],
                            hf_err *err);
