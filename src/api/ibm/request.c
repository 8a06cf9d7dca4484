/* request.c: the parts of a request that several calls read. */
#include "api/ibm/dialect.h"
#include "base/text.h"
#include "http/media.h"

#define CSRF_HEADER "ibm-mq-rest-csrf-token"

bool hf_ibm_check_csrf(hf_call *call, hf_err *err)
{
    const hf_route *route = hf_call_route(call);
    if (route->method == HF_GET || route->anonymous || hf_call_header(call, CSRF_HEADER).data)
        return true;
    return hf_fail(err, HF_E_INVALID, "a %s needs the header " CSRF_HEADER,
                   hf_method_name(route->method));
}

hf_queue *hf_ibm_queue(const hf_call *call, hf_err *err)
{
    hf_queue *queue = hf_call_queue(call, err);
    if (!queue && err->code == HF_E_NO_QUEUE)
        hf_check_name(hf_call_parameter(call, "queue"), "the queue's name", err);
    return queue;
}

bool hf_ibm_query(const hf_call *call, const char *name, hf_bytes *value, hf_err *err)
{
    size_t count = 0;
    const hf_field *queries = hf_call_queries(call, &count);
    *value = (hf_bytes){0};
    for (size_t i = 0; i < count; i++) {
        if (!hf_equal_ignoring_case(queries[i].name, hf_text(name)))
            continue;
        hf_bytes given = hf_trim(queries[i].value);
        if (value->data && !hf_bytes_equal(*value, given))
            return hf_fail(err, HF_E_INVALID, "%s is given twice, with different values", name);
        *value = given;
    }
    return true;
}

bool hf_ibm_query_integer(const hf_call *call, const char *name, int64_t min, int64_t *value,
                          hf_err *err)
{
    hf_bytes text;
    return hf_ibm_query(call, name, &text, err) &&
           (!text.data || hf_parse_integer(text, name, min, INT32_MAX, value, err));
}

json_object *hf_ibm_json_body(const hf_call *call, hf_err *err)
{
    hf_media_type media = hf_media_type_parse(hf_call_header(call, "Content-Type"));
    if (hf_equal_ignoring_case(media.type, HF_LITERAL("application/json")))
        return hf_json_parse_object(hf_call_body(call), err);
    hf_err_set(err, HF_E_MEDIA_TYPE, "this call needs the Content-Type application/json");
    return NULL;
}
