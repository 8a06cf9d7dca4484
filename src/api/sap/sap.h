/* sap.h: SAP Cloud Integration's OData API for JMS queues, data stores and processing logs. */
#pragma once

#include "http/call.h"

/* What the calls of a server share. */
typedef struct {
    guchar csrf_key[32]; /* Random. */
    size_t downloads, max_downloads;
} hf_sap_state;

/* The API at each of its roots, and then GET /, where some clients fetch a CSRF token. */
enum { HF_SAP_API_COUNT = 4 };
extern const hf_api hf_sap_apis[HF_SAP_API_COUNT];
