/* archive.h: a store's entry as SAP hands it out, a zip of `body` and `headers.prop`. */
#pragma once

#include "api/sap/request.h"

/* The `then` of a look-up. */
bool hf_sap_send_archive(hf_sap_request *request, uint64_t id, hf_err *err);
