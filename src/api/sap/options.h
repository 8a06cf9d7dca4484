/* options.h: the query string, and which format a caller wants. */
#pragma once

#include "api/sap/request.h"

typedef enum { HF_SAP_ANY_FORMAT, HF_SAP_JSON, HF_SAP_XML } hf_sap_format;

/* By $format, and else by Accept. */
hf_sap_format hf_sap_wanted_format(const hf_call *call);

/* Refuses a repeated parameter that is not a list, and any option that the target does not take,
 * and reads the others into the request and its writer. Without a target only $format is taken. */
bool hf_sap_read_options(hf_sap_request *request, hf_err *err);
