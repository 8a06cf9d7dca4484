/* admission.h: whether a known caller may make a call, judged from its head alone. */
#pragma once

#include "http/exchange.h"

/* Checks the route, the dialect's own terms, the role, the tenant, the user's reach and the body's
 * form, in that order. Gives the call its tenant, or else notes that the tenant is absent, and
 * leaves most of this to its owner. */
bool hf_admit(hf_call *call, hf_err *err);

/* Fails unless the route takes a body of size bytes and the memory budget has room for it. */
bool hf_admit_body(hf_call *call, uint64_t size, hf_err *err);
