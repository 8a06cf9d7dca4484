#include "api/sap/csrf.h"

#include "base/text.h"

#include <sodium.h>

/* The caller frees it. */
static char *token_of(const hf_call *call)
{
    return hf_access_csrf_token(hf_call_access(call), hf_call_user(call));
}

bool hf_sap_wants_csrf_token(const hf_call *call)
{
    return hf_call_method(call) == HF_GET &&
           hf_equal_ignoring_case(hf_call_header(call, HF_SAP_CSRF_HEADER), HF_LITERAL("Fetch"));
}

bool hf_sap_lacks_csrf_token(const hf_call *call)
{
    if (!hf_call_user(call) || hf_call_method(call) == HF_GET || hf_call_token(call).data)
        return false;
    g_autofree char *token = token_of(call);
    hf_bytes given = hf_call_header(call, HF_SAP_CSRF_HEADER);
    return given.size != strlen(token) || sodium_memcmp(given.data, token, given.size) != 0;
}

void hf_sap_offer_csrf_token(hf_call *call)
{
    if (hf_call_user(call) && hf_sap_wants_csrf_token(call)) {
        g_autofree char *token = token_of(call);
        hf_reply_header(call, HF_SAP_CSRF_HEADER, hf_text(token));
    }
}

bool hf_sap_check_csrf_token(const hf_call *call, hf_err *err)
{
    return !hf_sap_lacks_csrf_token(call) ||
           hf_fail(err, HF_E_FORBIDDEN,
                   "a write needs a bearer token, or else the " HF_SAP_CSRF_HEADER
                   " that a GET with '" HF_SAP_CSRF_HEADER ": Fetch' returns");
}
