/* csrf.h: SAP's handshake. A caller with a password, which a browser might attach by itself, has to
 * fetch a token and send it back with every write. A token is the same for as long as its user's
 * name is. */
#pragma once

#include "http/call.h"

#define HF_SAP_CSRF_HEADER "X-CSRF-Token"

bool hf_sap_wants_csrf_token(const hf_call *call);
/* Adds one to the reply, if a known user wants it. */
void hf_sap_offer_csrf_token(hf_call *call);

bool hf_sap_lacks_csrf_token(const hf_call *call);
/* Fails with HF_E_FORBIDDEN if it does. */
bool hf_sap_check_csrf_token(const hf_call *call, hf_err *err);
