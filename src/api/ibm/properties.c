#include "api/ibm/properties.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    hf_bytes name;
    hf_value value;
} property;

static const struct {
    const char *name;
    int64_t min, max; /* Of an integer. */
} types[] = {
    [HF_BOOLEAN] = {.name = "boolean"},
    [HF_BYTE] = {.name = "byte", .min = INT8_MIN, .max = INT8_MAX},
    [HF_SHORT] = {.name = "short", .min = INT16_MIN, .max = INT16_MAX},
    [HF_INT] = {.name = "integer", .min = INT32_MIN, .max = INT32_MAX},
    [HF_LONG] = {.name = "long", .min = INT64_MIN, .max = INT64_MAX},
    [HF_FLOAT] = {.name = "float"},
    [HF_DOUBLE] = {.name = "double"},
    [HF_STRING] = {.name = "string"},
};

bool hf_ibm_is_header_text(hf_bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if (g_ascii_iscntrl(text.data[i]))
            return false;
    return hf_is_utf8(text);
}

static bool is_name(hf_bytes name)
{
    for (size_t i = 0; i < name.size; i++)
        if (!g_ascii_isalnum(name.data[i]) && name.data[i] != '_' && name.data[i] != '$')
            return false;
    return name.size > 0 && !g_ascii_isdigit(name.data[0]);
}

/* IBM refuses a semicolon even within quotes, so its clients split at every one. */
static bool is_string(hf_bytes text)
{
    return hf_ibm_is_header_text(text) && (text.size == 0 || !memchr(text.data, ';', text.size));
}

/* Reading. */

/* Takes what precedes the first separator outside quotes off *rest, and trims it. After the last
 * field, *rest is absent. */
static hf_bytes take_field(hf_bytes *rest, char separator)
{
    hf_bytes text = *rest;
    bool quoted = false;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"') {
            quoted = !quoted;
        } else if (quoted && text.data[i] == '\\') {
            i++;
        } else if (!quoted && text.data[i] == separator) {
            *rest = hf_after(text, i + 1);
            return hf_trim((hf_bytes){text.data, i});
        }
    }
    *rest = (hf_bytes){0};
    return hf_trim(text);
}

static bool parse_type(hf_bytes text, hf_type *type, hf_err *err)
{
    for (*type = HF_BOOLEAN; *type <= HF_STRING; (*type)++)
        if (hf_equal_ignoring_case(text, hf_text(types[*type].name)))
            return true;
    return hf_fail(err, HF_E_INVALID,
                   "the type must be boolean, byte, short, integer, long, float, double or string, "
                   "not '%.*s'",
                   HF_SHOW(text));
}

static bool parse_boolean(hf_bytes text, bool *value, hf_err *err)
{
    return hf_parse_flag(text, value) ||
           hf_fail(err, HF_E_INVALID, "the value must be true or false, not '%.*s'", HF_SHOW(text));
}

static bool parse_real(hf_bytes text, hf_value *value, GString *scratch, hf_err *err)
{
    hf_append(scratch, text);
    bool is_decimal = strspn(scratch->str, "+-.0123456789Ee") == text.size;
    if (is_decimal && hf_parse_real(text, value->type == HF_FLOAT, &value->real))
        return true;
    return hf_fail(err, HF_E_INVALID,
                   "the value must be a decimal number that fits a %s, not '%.*s'",
                   types[value->type].name, HF_SHOW(text));
}

/* A backslash before any other character stands for itself, as in "C:\temp". */
static bool parse_string(hf_bytes text, hf_bytes *value, GString *scratch, hf_err *err)
{
    size_t at = 1;
    for (; at < text.size && text.data[at] != '"'; at++) {
        hf_bytes rest = hf_after(text, at);
        if (hf_has_prefix(rest, HF_LITERAL("\\\"")) || hf_has_prefix(rest, HF_LITERAL("\\\\")))
            at++;
        g_string_append_c(scratch, text.data[at]);
    }
    if (at + 1 != text.size || text.data[0] != '"')
        return hf_fail(err, HF_E_INVALID,
                       "a string must be in double quotes, with \\\" for a quote within it");
    *value = hf_bytes_of(scratch);
    return is_string(*value) ||
           hf_fail(err, HF_E_INVALID,
                   "a string must be UTF-8, with no semicolon and no control characters");
}

/* value has its type already. A string is kept in scratch. */
static bool parse_value(hf_bytes text, hf_value *value, GString *scratch, hf_err *err)
{
    g_string_truncate(scratch, 0);
    if (hf_is_integer(*value))
        return hf_parse_integer(text, "the value", types[value->type].min, types[value->type].max,
                                &value->integer, err);
    if (hf_is_real(*value))
        return parse_real(text, value, scratch, err);
    if (value->type == HF_BOOLEAN)
        return parse_boolean(text, &value->boolean, err);
    return parse_string(text, &value->string, scratch, err);
}

static bool parse_property(hf_bytes entry, GString *properties, GString *scratch, hf_err *err)
{
    hf_bytes rest = entry;
    hf_bytes name = take_field(&rest, ';');
    hf_bytes text = take_field(&rest, ';');
    hf_bytes type = take_field(&rest, ';');
    if (!type.data || rest.data)
        return hf_fail(err, HF_E_INVALID, "'%.*s' is not name;value;type, or leaves a quote open",
                       HF_SHOW(entry));
    if (!is_name(name))
        return hf_fail(err, HF_E_INVALID,
                       "the name '%.*s' must be of A-Z a-z 0-9 _ $, and not begin with a digit",
                       HF_SHOW(name));
    hf_value value = {0};
    if (!parse_type(type, &value.type, err) || !parse_value(text, &value, scratch, err))
        return hf_wrap(err, "property '%.*s'", HF_SHOW(name));
    hf_properties_add(properties, name, value);
    return true;
}

bool hf_ibm_parse_properties(hf_bytes header, GString *properties, hf_err *err)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    while (header.size > 0) {
        hf_bytes entry = take_field(&header, ',');
        if (entry.size > 0 && !parse_property(entry, properties, scratch, err))
            return hf_wrap(err, HF_IBM_PROPERTIES);
    }
    return true;
}

/* Writing. */

static bool is_carried(property item)
{
    if (!is_name(item.name) || item.value.type == HF_NULL)
        return false;
    if (hf_is_real(item.value))
        return isfinite(item.value.real);
    return item.value.type != HF_STRING || is_string(item.value.string);
}

static void append_string(GString *header, hf_bytes text)
{
    g_string_append_c(header, '"');
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"' || text.data[i] == '\\')
            g_string_append_c(header, '\\');
        g_string_append_c(header, text.data[i]);
    }
    g_string_append_c(header, '"');
}

static void append_value(GString *header, hf_value value)
{
    char number[HF_NUMBER_TEXT_SIZE];
    if (hf_is_integer(value))
        g_string_append_printf(header, "%" PRId64, value.integer);
    else if (hf_is_real(value))
        g_string_append(header, hf_format_real(value.real, value.type == HF_FLOAT, number));
    else if (value.type == HF_BOOLEAN)
        g_string_append(header, value.boolean ? "true" : "false");
    else
        append_string(header, value.string);
}

/* Leaves header as it was if item does not fit. */
static bool append_property(GString *header, property item)
{
    size_t start = header->len;
    if (start > 0)
        g_string_append_c(header, ',');
    hf_append(header, item.name);
    g_string_append_c(header, ';');
    append_value(header, item.value);
    g_string_append_c(header, ';');
    g_string_append(header, types[item.value.type].name);
    if (header->len <= HF_IBM_MAX_PROPERTIES_BYTES)
        return true;
    g_string_truncate(header, start);
    return false;
}

static int compare_names(const void *first, const void *second)
{
    return hf_bytes_compare(((const property *)first)->name, ((const property *)second)->name);
}

size_t hf_ibm_format_properties(hf_bytes properties, GString *header)
{
    g_autoptr(GArray) items = g_array_new(false, false, sizeof(property));
    for (property item; hf_properties_next(&properties, &item.name, &item.value);)
        g_array_append_val(items, item);
    g_array_sort(items, compare_names);

    size_t left_out = 0;
    for (size_t i = 0; i < items->len; i++) {
        property item = g_array_index(items, property, i);
        if (!is_carried(item) || !append_property(header, item))
            left_out++;
    }
    return left_out;
}
