/* apis.h: every dialect that the HTTP port serves. */
#pragma once

#include "api/sap/sap.h"

/* It points into itself, so it must stay where it is. */
typedef struct {
    const hf_api *list[9 + HF_SAP_API_COUNT]; /* Ends with NULL. */
    hf_api console, sap_token;
} hf_apis;

void hf_apis_init(hf_apis *apis, bool with_ibm);
