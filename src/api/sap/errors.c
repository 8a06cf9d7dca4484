#include "api/sap/errors.h"

#include "api/sap/csrf.h"
#include "api/sap/options.h"
#include "api/sap/writer.h"
#include "base/json_writer.h"
#include "base/text.h"

typedef struct {
    int status;
    const char *code;
} refusal;

static const refusal rejections[] = {
    [HF_SAP_INVALID_INPUT] = {400, "INVALID_INPUT"},
    [HF_SAP_QUEUE_IN_USE] = {400, "QUEUE_IN_USE"},
    [HF_SAP_QUEUE_NOT_DELETABLE] = {400, "QUEUE_NOT_DELETABLE"},
    [HF_SAP_QUEUE_NOT_EMPTY] = {409, "QUEUE_NOT_EMPTY"},
    [HF_SAP_WRONG_METHOD] = {405, "BAD_REQUEST"},
    [HF_SAP_NOT_IMPLEMENTED] = {501, "NOT_IMPLEMENTED"},
};

/* SAP leaves the codes of 401, 403 and 429 to its platform. */
static const refusal by_status[] = {
    {401, "UNAUTHORIZED"},      {403, "FORBIDDEN"},      {404, "NOT_FOUND"},
    {429, "TOO_MANY_REQUESTS"}, {500, "INTERNAL_ERROR"}, {503, "SERVICE_UNAVAILABLE"},
};

static refusal refusal_for(hf_code code)
{
    if (code == HF_E_BAD_SELECTOR)
        return (refusal){400, "INVALID_FILTER"};
    if (code == HF_E_SEND_DISABLED || code == HF_E_DELIVER_DISABLED)
        return rejections[HF_SAP_INVALID_INPUT];
    if (code == HF_E_OUTCOME_UNKNOWN)
        return (refusal){503, "OUTCOME_UNKNOWN"};
    int status = code == HF_E_DISK_FULL ? 503 : hf_code_status(code);
    for (size_t i = 0; i < G_N_ELEMENTS(by_status); i++)
        if (by_status[i].status == status)
            return by_status[i];
    return (refusal){status, "BAD_REQUEST"};
}

static void reply(hf_call *call, refusal how, const char *message)
{
    g_autoptr(GString) out = g_string_new(NULL);
    bool xml = hf_sap_wanted_format(call) == HF_SAP_XML;
    if (xml) {
        g_string_printf(out,
                        HF_SAP_XML_DECLARATION "<error xmlns=\"" HF_SAP_METADATA_NAMESPACE
                                               "\"><code>%s</code><message xml:lang=\"en\">",
                        how.code);
        hf_append_xml(out, hf_text(message));
        g_string_append(out, "</message></error>");
    } else {
        HF_SAP_PUT(out, "{\"error\":{\"code\":\"", how.code,
                   "\",\"message\":{\"lang\":\"en\",\"value\":");
        hf_json_append_string(out, hf_text(message));
        g_string_append(out, "}}}");
    }
    hf_reply(call, how.status, xml ? HF_SAP_XML_TYPE : HF_SAP_JSON_TYPE, hf_bytes_of(out));
}

void hf_sap_add_headers(hf_call *call)
{
    g_autofree char *id = g_uuid_string_random();
    hf_reply_header(call, "DataServiceVersion", HF_LITERAL("2.0"));
    hf_reply_header(call, "sap-correlation-id", hf_text(id));
}

void hf_sap_refuse(hf_call *call, const hf_err *failure)
{
    hf_sap_add_headers(call);
    if (failure->code == HF_E_FORBIDDEN && hf_sap_lacks_csrf_token(call))
        hf_reply_header(call, HF_SAP_CSRF_HEADER, HF_LITERAL("Required"));
    else
        hf_sap_offer_csrf_token(call);
    reply(call, refusal_for(failure->code), failure->message);
}

bool hf_sap_reject(hf_call *call, hf_sap_rejection rejection, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *message = g_utf8_make_valid(text, -1);
    reply(call, rejections[rejection], message);
    return true;
}
