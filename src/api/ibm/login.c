/* login.c: logging in for a cookie, asking who it stands for, and logging out. */
#include "api/ibm/dialect.h"

#include "api/handler.h"

enum { LOGIN_LIFETIME_MS = 120 * 60 * 1000 };

typedef struct {
    hf_access_op op;
    hf_call *call;
} login;

/* With no token, it tells the client to drop the cookie. */
static void reply_with_cookie(hf_call *call, const char *token)
{
    g_autofree char *cookie =
        g_strconcat(HF_IBM_COOKIE "=", token ? token : "; Max-Age=0", "; Path=/; HttpOnly",
                    hf_call_is_secure(call) ? "; Secure" : "", "; SameSite=Strict", NULL);
    hf_reply_header(call, "Set-Cookie", hf_text(cookie));
    hf_ibm_reply(call, 204, NULL, (hf_bytes){0});
}

static void on_checked(hf_access_op *op, hf_user *user, const hf_err *failure)
{
    hf_call *call = HF_OWNER(op, login, op)->call;
    if (failure) {
        if (failure->code == HF_E_THROTTLED)
            hf_reply_number(call, "Retry-After", op->retry_after_s);
        hf_ibm_refuse(call, failure);
        return;
    }
    g_autofree char *token = hf_access_issue_token(hf_call_access(call), user, LOGIN_LIFETIME_MS);
    reply_with_cookie(call, token);
}

static void end_login(void *state, hf_reply_fate fate G_GNUC_UNUSED)
{
    login *attempt = state;
    hf_access_cancel(&attempt->op);
    g_free(attempt);
}

bool hf_ibm_log_in(hf_call *call, hf_err *err)
{
    g_autoptr(json_object) fields = hf_ibm_json_body(call, err);
    hf_bytes name = {0}, password = {0};
    if (!fields || !hf_json_get_string(fields, "username", &name, err) ||
        !hf_json_get_string(fields, "password", &password, err))
        return false;
    if (!name.data || !password.data)
        return hf_fail(err, HF_E_INVALID, "a login needs a username and a password");

    static const hf_call_hooks hooks = {.ended = end_login};
    login *attempt = g_new(login, 1);
    *attempt = (login){.op.done = on_checked, .call = call};
    hf_call_attach(call, &hooks, attempt);
    hf_access_login(hf_call_access(call), name, password, hf_call_peer(call), &attempt->op);
    return true;
}

bool hf_ibm_describe_user(hf_call *call, hf_err *err G_GNUC_UNUSED)
{
    const hf_user *user = hf_call_user(call);
    json_object *roles = json_object_new_array();
    if (hf_user_has_role(user, HF_ROLE_ADMIN))
        json_object_array_add(roles, json_object_new_string("MQWebAdmin"));
    if (hf_user_has_role(user, HF_IBM_MESSAGING_ROLES))
        json_object_array_add(roles, json_object_new_string("MQWebUser"));
    json_object *description = json_object_new_object();
    hf_json_add(description, "name", json_object_new_string(hf_user_name(user)));
    hf_json_add(description, "role", roles);
    hf_ibm_reply_item(call, 200, "user", description);
    return true;
}

bool hf_ibm_log_out(hf_call *call, hf_err *err)
{
    hf_bytes token = hf_call_token(call);
    if (!token.data)
        return hf_fail(err, HF_E_NO_CREDENTIALS,
                       "a logout needs the cookie " HF_IBM_COOKIE ", and no password");
    if (!hf_access_revoke_token(hf_call_access(call), token, err))
        return false;
    reply_with_cookie(call, NULL);
    return true;
}
