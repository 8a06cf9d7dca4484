#include "api/native/request.h"

#include "base/text.h"

enum { DEFAULT_PAGE_LIMIT = 100, MAX_PAGE_LIMIT = 1000 };

bool hf_native_needs(const hf_call *call, hf_roles any_of, const char *what, hf_err *err)
{
    return hf_user_may(hf_call_user(call), any_of, (hf_bytes){0}, err) || hf_wrap(err, "%s", what);
}

bool hf_native_has_body(const hf_call *call)
{
    return hf_trim(hf_call_body(call)).size > 0;
}

json_object *hf_native_read_body(const hf_call *call, const char *const *fields, hf_err *err)
{
    if (!hf_native_has_body(call))
        return json_object_new_object();
    g_autoptr(json_object) body = hf_json_parse_object(hf_call_body(call), err);
    if (!body || (fields && !hf_json_allow_only(body, fields, err)))
        return NULL;
    return g_steal_pointer(&body);
}

hf_bytes hf_native_query(const hf_call *call, const char *name)
{
    hf_bytes value = hf_call_query(call, name);
    return value.size > 0 ? value : (hf_bytes){0};
}

char *hf_native_query_text(const hf_call *call, const char *name, hf_err *err)
{
    hf_bytes value = hf_native_query(call, name);
    if (!value.data)
        return g_strdup("");
    if (g_utf8_validate_len(value.data, value.size, NULL))
        return g_strndup(value.data, value.size);
    hf_err_set(err, HF_E_INVALID, "'%s' must be UTF-8 with no NUL", name);
    return NULL;
}

bool hf_native_query_flag(const hf_call *call, const char *name, bool *value, hf_err *err)
{
    hf_bytes text = hf_call_query(call, name);
    if (!text.data)
        return true;
    return hf_parse_flag(text, value) ||
           hf_fail(err, HF_E_INVALID, "'%s' must be true or false, not '%.*s'", name,
                   HF_SHOW(text));
}

bool hf_native_read_limit(const hf_call *call, size_t *limit, hf_err *err)
{
    hf_bytes text = hf_native_query(call, "limit");
    int64_t value = DEFAULT_PAGE_LIMIT;
    if (text.data && !hf_parse_integer(text, "'limit'", 1, MAX_PAGE_LIMIT, &value, err))
        return false;
    *limit = (size_t)value;
    return true;
}

bool hf_native_read_selector(hf_bytes text, hf_selector **selector, hf_err *err)
{
    if (hf_trim(text).size == 0)
        return true;
    *selector = hf_selector_parse(text, err);
    return *selector != NULL;
}
