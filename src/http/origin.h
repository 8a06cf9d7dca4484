/* origin.h: which web pages may call the server. A browser attaches its user's credentials to
 * requests from any page, so those from other origins are refused unless they are allowed. */
#pragma once

#include "http/request.h"

/* Fails with HF_E_CROSS_ORIGIN. Sets *guest to the request's origin if that is among allowed, which
 * ends with NULL. */
bool hf_origin_check(const hf_request *request, bool secure, const char *const *allowed,
                     hf_bytes *guest, hf_err *err);

/* Whether request only asks if another request may be made. */
bool hf_origin_is_preflight(const hf_request *request);
void hf_origin_answer_preflight(hf_call *call);

/* Appends to a reply's header lines those that let guest read the reply, headers included. */
void hf_origin_share(hf_bytes guest, GString *headers);
