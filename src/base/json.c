#include "base/json.h"

#include "base/text.h"

#include <inttypes.h>

hf_bytes hf_json_text(json_object *value)
{
    hf_bytes text = {0};
    text.data = json_object_to_json_string_length(
        value, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, &text.size);
    return text;
}

bool hf_json_allow_only(json_object *object, const char *const *names, hf_err *err)
{
    json_object_iter member;
    json_object_object_foreachC (object, member) {
        if (g_strv_contains(names, member.key))
            continue;
        g_autofree char *known = g_strjoinv(", ", (char **)names);
        return hf_fail(err, HF_E_INVALID, "unknown field '%.100s'; the fields are: %s", member.key,
                       known);
    }
    return true;
}

static bool get_typed(json_object *object, const char *name, json_type type, const char *expected,
                      json_object **value, hf_err *err)
{
    json_object *member = json_object_object_get(object, name);
    if (member && !json_object_is_type(member, type))
        return hf_fail(err, HF_E_INVALID, "'%s' must be %s", name, expected);
    if (member)
        *value = member;
    return true;
}

bool hf_json_get_bool(json_object *object, const char *name, bool *value, hf_err *err)
{
    json_object *member = NULL;
    if (!get_typed(object, name, json_type_boolean, "true or false", &member, err))
        return false;
    if (member)
        *value = json_object_get_boolean(member);
    return true;
}

static bool is_number(json_object *value)
{
    return json_object_is_type(value, json_type_int) ||
           json_object_is_type(value, json_type_double);
}

bool hf_json_get_integer(json_object *object, const char *name, int64_t min, int64_t max,
                         int64_t *value, hf_err *err)
{
    json_object *member = json_object_object_get(object, name);
    if (!member)
        return true;
    /* Some languages write every number with a fraction: 1000.0 is whole. */
    int64_t number = is_number(member) ? json_object_get_int64(member) : 0;
    if (!is_number(member) || (double)number != json_object_get_double(member) || number < min ||
        number > max)
        return hf_fail(err, HF_E_INVALID,
                       "'%s' must be a whole number from %" PRId64 " to %" PRId64, name, min, max);
    *value = number;
    return true;
}

bool hf_json_get_real(json_object *object, const char *name, double min, double max, double *value,
                      hf_err *err)
{
    json_object *member = json_object_object_get(object, name);
    if (!member)
        return true;
    double number = json_object_get_double(member);
    if (!is_number(member) || number < min || number > max)
        return hf_fail(err, HF_E_INVALID, "'%s' must be a number from %g to %g", name, min, max);
    *value = number;
    return true;
}

bool hf_json_get_string(json_object *object, const char *name, hf_bytes *value, hf_err *err)
{
    json_object *member = NULL;
    if (!get_typed(object, name, json_type_string, "a string", &member, err))
        return false;
    if (member)
        *value = hf_json_bytes(member);
    return true;
}

bool hf_json_get_array(json_object *object, const char *name, json_object **value, hf_err *err)
{
    return get_typed(object, name, json_type_array, "an array", value, err);
}

bool hf_json_get_object(json_object *object, const char *name, json_object **value, hf_err *err)
{
    return get_typed(object, name, json_type_object, "an object", value, err);
}

hf_bytes hf_json_bytes(json_object *string)
{
    return (hf_bytes){json_object_get_string(string), (size_t)json_object_get_string_len(string)};
}

json_object *hf_json_string(hf_bytes text)
{
    return text.data ? json_object_new_string_len(text.data, (int)text.size) : NULL;
}

json_object *hf_json_real(double value, bool single)
{
    char text[HF_NUMBER_TEXT_SIZE];
    return json_object_new_double_s(value, hf_format_json_real(value, single, text));
}

void hf_json_add(json_object *object, const char *name, json_object *value)
{
    json_object_object_add_ex(object, name, value,
                              JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT);
}
