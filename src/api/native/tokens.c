/* tokens.c: bearer tokens. */
#include "api/native/handlers.h"

#include "api/handler.h"
#include "api/native/request.h"
#include "api/native/writer.h"

enum { DEFAULT_TOKEN_TTL_MS = 3600 * 1000, MAX_TOKEN_TTL_MS = 24 * 3600 * 1000 };

bool hf_native_create_token(hf_call *call, hf_err *err)
{
    /* Otherwise a stolen token could be renewed for ever. */
    if (hf_call_token(call).data)
        return hf_fail(err, HF_E_FORBIDDEN, "a token cannot get another; give the password");
    g_autoptr(json_object) request = hf_native_read_body(call, HF_NAMES("ttlMs"), err);
    int64_t ttl_ms = DEFAULT_TOKEN_TTL_MS;
    if (!request || !hf_json_get_integer(request, "ttlMs", 1, MAX_TOKEN_TTL_MS, &ttl_ms, err))
        return false;

    int64_t now_ms = hf_call_now_ms(call);
    g_autofree char *token =
        hf_access_issue_token(hf_call_access(call), hf_call_user(call), ttl_ms);
    g_autoptr(GString) out = g_string_new("{");
    hf_write_string(out, "token", hf_text(token));
    hf_write_integer(out, "expiresAt", now_ms + ttl_ms);
    hf_write_reply(call, 201, out);
    return true;
}

bool hf_native_revoke_token(hf_call *call, hf_err *err)
{
    hf_bytes token = hf_call_token(call);
    if (!token.data)
        return hf_fail(err, HF_E_INVALID,
                       "there is no token to revoke; send it as 'Authorization: Bearer'");
    if (!hf_access_revoke_token(hf_call_access(call), token, err))
        return false;
    hf_reply(call, 204, NULL, (hf_bytes){0});
    return true;
}
