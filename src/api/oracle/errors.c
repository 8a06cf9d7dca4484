#include "api/oracle/context.h"
#include "api/oracle/document.h"
#include "api/reach.h"

#define AS_ROW(key, name, status, exception) [HF_OC_##key] = {name, status, exception},
static const struct {
    const char *name;
    int status;
    const char *exception;
} keys[HF_OC_KEY_COUNT] = {HF_ORACLE_KEYS(AS_ROW)};

static hf_oracle_key key_of_code(hf_code code)
{
    static const hf_oracle_key by_code[HF_CODE_COUNT] = {
        [HF_E_INVALID] = HF_OC_BAD_PARAMETER,
        [HF_E_BAD_SELECTOR] = HF_OC_BAD_SELECTOR,
        [HF_E_NO_CREDENTIALS] = HF_OC_UNAUTHORIZED,
        [HF_E_BAD_CREDENTIALS] = HF_OC_UNAUTHORIZED,
        [HF_E_BAD_TOKEN] = HF_OC_UNAUTHORIZED,
        [HF_E_MISSING_ROLE] = HF_OC_WORKER_REQUIRED,
        [HF_E_FORBIDDEN] = HF_OC_NO_ROLES,
        [HF_E_NO_ROUTE] = HF_OC_INVALID_PATH,
        [HF_E_NO_TENANT] = HF_OC_NO_NAMESPACE,
        [HF_E_NO_QUEUE] = HF_OC_NO_DESTINATION_PARAMETER,
        [HF_E_NO_TOPIC] = HF_OC_NO_DESTINATION_PARAMETER,
        [HF_E_NO_SUBSCRIPTION] = HF_OC_NO_SUBSCRIPTION_PARAMETER,
        [HF_E_NO_LISTENER] = HF_OC_NO_LISTENER,
        [HF_E_BAD_METHOD] = HF_OC_METHOD_NOT_ALLOWED,
        [HF_E_CONFLICT] = HF_OC_ILLEGAL_STATE,
        [HF_E_IN_USE] = HF_OC_ILLEGAL_STATE,
        [HF_E_QUOTA] = HF_OC_NO_RESOURCES,
        [HF_E_SEND_DISABLED] = HF_OC_OPERATION_FAILED,
        [HF_E_DELIVER_DISABLED] = HF_OC_OPERATION_FAILED,
        [HF_E_TOO_LARGE] = HF_OC_BODY_TOO_LARGE,
        [HF_E_MEDIA_TYPE] = HF_OC_BAD_CONTENT_TYPE,
        [HF_E_CHARSET] = HF_OC_BAD_CONTENT_TYPE,
        [HF_E_HEADERS_TOO_LARGE] = HF_OC_HEADERS_TOO_LARGE,
        [HF_E_QUEUE_FULL] = HF_OC_MAX_MESSAGES,
        [HF_E_OUTCOME_UNKNOWN] = HF_OC_OUTCOME_UNKNOWN,
    };
    return by_code[code] == HF_OC_BY_CODE ? HF_OC_OTHER : by_code[code];
}

void hf_oracle_reply_error(hf_oracle_request *request)
{
    hf_oracle_key key = request->key ? request->key : key_of_code(request->err.code);
    int status = keys[key].status ? keys[key].status : hf_code_status(request->err.code);
    const hf_user *user = hf_call_user(request->call);
    g_autofree char *text =
        user ? hf_shown_text(user, hf_text(request->err.message)) : g_strdup(request->err.message);
    g_autofree char *code =
        g_strconcat("urn:oracle:cloud:errorcode:messaging:", keys[key].name, NULL);

    hf_oracle_request error = {.call = request->call};
    hf_oracle_negotiate(&error, HF_PREFERS_JSON); /* JSON, if nothing is acceptable. */
    hf_oracle_document document;
    hf_document_begin(&document, &error, "error", HF_DOC_OBJECT);
    hf_document_number(&document, "httpStatusCode", status);
    hf_document_text(&document, "httpMessage", hf_text(hf_status_reason(status)));
    hf_document_text(&document, "errorCode", hf_text(code));
    hf_document_text(&document, "errorMessage", hf_text(text));
    if (keys[key].exception) {
        g_autofree char *class = g_strconcat("javax.jms.", keys[key].exception, "Exception", NULL);
        hf_document_text(&document, "exceptionClass", hf_text(class));
        hf_document_text(&document, "exceptionMessage", hf_text(text));
    }
    hf_document_reply(&document, status);
}

static hf_oracle_key key_of_missing_role(const hf_call *call)
{
    if (!hf_user_has_role(hf_call_user(call), HF_ORACLE_ANYONE))
        return HF_OC_NO_ROLES;
    return hf_call_route(call)->needs == HF_ROLE_ADMIN ? HF_OC_ADMIN_REQUIRED
                                                       : HF_OC_WORKER_REQUIRED;
}

void hf_oracle_refuse(hf_call *call, const hf_err *failure)
{
    hf_oracle_request request = {.call = call, .err = *failure};
    if (failure->code == HF_E_MISSING_ROLE)
        request.key = key_of_missing_role(call);
    hf_oracle_add_reply_headers(call, hf_call_user(call) ? hf_oracle_callers_context(call) : NULL);
    hf_oracle_reply_error(&request);
}
