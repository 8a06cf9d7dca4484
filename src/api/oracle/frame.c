/* frame.c: what happens around every handler. */
#include "api/handler.h"
#include "api/oracle/context.h"
#include "api/oracle/handlers.h"

#include <sodium.h>

typedef enum { AS_IT_IS = -1, DISABLED, ENABLED } token_status;

/* What entering a context has changed. */
typedef struct {
    bool opened, protected;
} entry;

void hf_oracle_add_reply_headers(hf_call *call, const hf_oracle_context *context)
{
    hf_reply_header(call, "X-OC-MESSAGING-SERVER-VERSION", HF_LITERAL(HF_VERSION));
    if (context)
        hf_reply_header(call, "X-OC-MESSAGING-CONTEXT-ID", hf_oracle_context_id(context));
}

static void announce(hf_call *call, const hf_oracle_context *context)
{
    g_autofree char *cookie = g_strconcat("JSESSIONID=", context->cookie, "; Path=/; HttpOnly",
                                          hf_call_is_secure(call) ? "; Secure" : "", NULL);
    hf_reply_header(call, "Set-Cookie", hf_text(cookie));
    hf_reply_header(call, "X-OC-NEW-MESSAGING-CONTEXT", HF_LITERAL("true"));
}

static bool check_token(hf_oracle_request *request, const hf_oracle_context *context)
{
    hf_bytes given = request->given[HF_OP_TOKEN];
    return !context->token[0] ||
           (given.size == HF_ORACLE_SECRET_LENGTH &&
            crypto_verify_32((const uint8_t *)given.data, (const uint8_t *)context->token) == 0) ||
           hf_oracle_fail(request, HF_OC_BAD_ANTI_CSRF, "Missing or incorrect X-OC-ID-TOKEN.");
}

static bool find_context(hf_oracle_request *request)
{
    hf_oracle_context *context = hf_oracle_callers_context(request->call);
    const hf_tenant *tenant = hf_call_tenant(request->call);
    if (!context && hf_oracle_cookie_is_from_elsewhere(request->call))
        return hf_oracle_fail(request, HF_OC_INSTANCE_CHANGED,
                              "the cookie JSESSIONID is for another instance; keep one for each");
    if (!context || context->tenant == tenant) {
        request->context = context;
        return true;
    }
    /* A tenant of the same name is the successor of one that was deleted. */
    return g_str_equal(hf_tenant_name(context->tenant), hf_tenant_name(tenant)) ||
           hf_oracle_fail(request, HF_OC_INSTANCE_CHANGED,
                          "the cookie JSESSIONID is for the instance '%s'; keep one for each",
                          hf_tenant_name(context->tenant));
}

static bool enter_context(hf_oracle_request *request, entry *changes)
{
    static const char *const statuses[] = {[DISABLED] = "disabled", [ENABLED] = "enabled", NULL};
    int status = AS_IT_IS;
    if (!find_context(request) ||
        !hf_oracle_get_choice(request, HF_OP_TOKEN_STATUS, statuses, &status))
        return false;
    if (!request->context) {
        request->context = hf_oracle_context_open(request->call);
        changes->opened = true;
        announce(request->call, request->context);
    } else if (status == DISABLED || check_token(request, request->context)) {
        hf_oracle_context_touch(request->context);
    } else {
        return false;
    }

    hf_oracle_context *context = request->context;
    if (status == DISABLED) {
        context->token[0] = '\0';
    } else if (!context->token[0] && (status == ENABLED || changes->opened)) {
        hf_oracle_context_protect(context);
        changes->protected = true;
        hf_reply_header(request->call, "X-OC-ID-TOKEN", hf_text(context->token));
    }
    return true;
}

bool hf_oracle_serve(hf_call *call, hf_err *err)
{
    const hf_oracle_operation *operation = hf_call_route(call)->data;
    hf_oracle_request request = {.call = call};
    entry changes = {0};
    hf_oracle_collect_parameters(&request);
    bool entered = enter_context(&request, &changes);
    hf_oracle_add_reply_headers(call, request.context);
    if (entered && hf_oracle_negotiate(&request, operation->answer) && operation->handler(&request))
        return true;
    if (request.err.code != HF_E_AGAIN) {
        hf_oracle_reply_error(&request);
        return true;
    }
    /* The call starts over, and the client will never see the headers given so far. */
    if (changes.opened)
        hf_oracle_context_close(request.context, HF_DISMISSED);
    else if (changes.protected)
        request.context->token[0] = '\0';
    *err = request.err;
    return false;
}

bool hf_oracle_reply_empty(hf_oracle_request *request, int status)
{
    hf_reply(request->call, status, NULL, (hf_bytes){0});
    return true;
}

static bool reply_mii(hf_oracle_request *request, int64_t mii_s)
{
    hf_reply_number(request->call, "X-OC-MII", mii_s);
    hf_reply_number(request->call, "X-OC-MAX-MII", HF_ORACLE_MAX_MII_S);
    return hf_oracle_reply_empty(request, 200);
}

bool hf_oracle_get_mii(hf_oracle_request *request)
{
    return reply_mii(request, request->context->mii_s);
}

bool hf_oracle_set_mii(hf_oracle_request *request)
{
    int64_t mii_s = 0;
    if (!hf_oracle_require(request, HF_OP_MII) ||
        !hf_oracle_get_integer(request, HF_OP_MII, 0, INT64_MAX, &mii_s))
        return false;
    mii_s = MIN(mii_s, HF_ORACLE_MAX_MII_S);
    if (mii_s == 0)
        hf_oracle_context_close(request->context, HF_CLOSED);
    else
        hf_oracle_context_set_mii(request->context, mii_s);
    return reply_mii(request, mii_s);
}
