/* rate.h: how many requests each client of SAP's API may make. A client that has been quiet may
 * spend a second's worth at once, and one that is refused has its turn again within a second. */
#pragma once

#include "http/call.h"

typedef struct hf_sap_rate hf_sap_rate;

hf_sap_rate *hf_sap_rate_new(hf_runtime *runtime, int64_t per_second);
void hf_sap_rate_free(hf_sap_rate *rate);

/* Counts call against its user, if it has one. Fails with HF_E_THROTTLED. */
bool hf_sap_rate_admit(hf_call *call, hf_err *err);
