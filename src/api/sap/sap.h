/* sap.h: SAP Cloud Integration's OData API for JMS queues, data stores and processing logs. */
#pragma once

#include "http/call.h"

/* What the calls of a server share. */
typedef struct hf_sap_state {
    size_t downloads, max_downloads;
} hf_sap_state;

/* The API at each of its roots. */
enum { HF_SAP_API_COUNT = 3 };
extern const hf_api hf_sap_apis[HF_SAP_API_COUNT];

/* GET /, where some clients fetch a CSRF token. The path is not SAP's, so it refuses as owner does.
 */
hf_api hf_sap_token_api(const hf_api *owner);
