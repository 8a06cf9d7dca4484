/* reply.c: the framing that all answers share. */
#include "api/ibm/dialect.h"

static void name_language(hf_call *call)
{
    hf_reply_header(call, "Content-Language", HF_LITERAL("en-GB"));
}

void hf_ibm_reply(hf_call *call, int status, const char *content_type, hf_bytes body)
{
    name_language(call);
    hf_reply(call, status, content_type, body);
}

void hf_ibm_reply_spooled(hf_spool *spool)
{
    name_language(spool->call);
    hf_spool_reply(spool, 200, HF_IBM_JSON);
}

void hf_ibm_reply_resolved(hf_call *call, int status, const char *content_type, hf_bytes body)
{
    hf_reply_header(call, "ibm-mq-resolved-qmgr", hf_text(hf_tenant_name(hf_call_tenant(call))));
    hf_ibm_reply(call, status, content_type, body);
}

void hf_ibm_reply_item(hf_call *call, int status, const char *name, json_object *item)
{
    json_object *items = json_object_new_array();
    json_object_array_add(items, item);
    g_autoptr(json_object) answer = json_object_new_object();
    hf_json_add(answer, name, items);
    hf_ibm_reply(call, status, HF_IBM_JSON, hf_json_text(answer));
}
