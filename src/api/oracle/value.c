#include "api/oracle/value.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>

static const char *const type_names[] = {
    [HF_BOOLEAN] = "boolean", [HF_BYTE] = "byte",   [HF_SHORT] = "short",   [HF_INT] = "int",
    [HF_LONG] = "long",       [HF_FLOAT] = "float", [HF_DOUBLE] = "double", [HF_STRING] = "string",
    [HF_CHAR] = "char",       [HF_BINARY] = "bytes"};

const char *hf_oracle_type_name(hf_type type)
{
    return type_names[type];
}

hf_type hf_oracle_type_named(hf_bytes name)
{
    for (hf_type type = HF_BOOLEAN; type <= HF_BINARY; type++)
        if (hf_equal_ignoring_case(name, hf_text(type_names[type])))
            return type;
    return HF_NULL;
}

bool hf_oracle_parse_hex(hf_bytes digits, GString *out)
{
    for (; digits.size >= 2; digits = hf_after(digits, 2)) {
        int byte = hf_hex_byte(digits.data);
        if (byte < 0 || g_ascii_islower(digits.data[0]) || g_ascii_islower(digits.data[1]))
            return false;
        g_string_append_c(out, (char)byte);
    }
    return digits.size == 0;
}

/* Parsing. */

static bool parse_char(hf_bytes text, int64_t *code_point)
{
    if (text.size == 0 || g_utf8_next_char(text.data) != text.data + text.size)
        return false;
    *code_point = g_utf8_get_char(text.data);
    return *code_point <= 0xffff;
}

static bool expect(bool holds, hf_type type, const char *form, hf_bytes text, hf_err *err)
{
    return holds || hf_fail(err, HF_E_INVALID, "a value of type %s must be %s, not '%.*s'",
                            type_names[type], form, HF_SHOW(text));
}

bool hf_oracle_parse_value(hf_type type, hf_bytes text, GString *space, hf_value *value,
                           hf_err *err)
{
    hf_bytes word = hf_trim(text);
    *value = (hf_value){.type = type};
    g_string_truncate(space, 0);
    switch (type) {
    case HF_BOOLEAN:
        return expect(hf_parse_flag(word, &value->boolean), type, "true or false", text, err);
    case HF_BYTE:
        if (!expect(word.size == 2 && hf_oracle_parse_hex(word, space), type,
                    "two hex digits in upper case", text, err))
            return false;
        value->integer = ((uint8_t)space->str[0] ^ 0x80) - 0x80;
        return true;
    case HF_SHORT:
        return hf_parse_integer(word, "a short", INT16_MIN, INT16_MAX, &value->integer, err);
    case HF_INT:
        return hf_parse_integer(word, "an int", INT32_MIN, INT32_MAX, &value->integer, err);
    case HF_LONG:
        return hf_parse_integer(word, "a long", INT64_MIN, INT64_MAX, &value->integer, err);
    case HF_FLOAT:
    case HF_DOUBLE:
        return expect(hf_parse_real(word, type == HF_FLOAT, &value->real), type,
                      "a number within its range", text, err);
    case HF_CHAR:
        return expect(hf_is_utf8(text) && parse_char(text, &value->integer), type,
                      "one character up to U+FFFF", text, err);
    case HF_BINARY:
        if (!expect(hf_oracle_parse_hex(word, space), type, "pairs of hex digits in upper case",
                    text, err))
            return false;
        value->string = hf_bytes_of(space);
        return true;
    default:
        value->string = text;
        return hf_is_utf8(text) || hf_fail(err, HF_E_INVALID, "a string must be UTF-8");
    }
}

/* Formatting. */

/* As Double.toString does: 0.001 up to 9999999.0 in full, and others like 1.0E30. */
static void format_real(GString *out, double real, bool single)
{
    if (!isfinite(real)) {
        g_string_append(out, isnan(real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity");
        return;
    }
    char text[HF_NUMBER_TEXT_SIZE];
    hf_format_real(fabs(real), single, text);
    char *exponent_text = text + strcspn(text, "e");
    long exponent = *exponent_text ? strtol(exponent_text + 1, NULL, 10) : 0;
    *exponent_text = '\0';

    g_autoptr(GString) digits = g_string_new(text);
    size_t point = strcspn(text, ".");
    g_string_erase(digits, (gssize)point, text[point] == '.');
    size_t zeros = MIN(strspn(digits->str, "0"), digits->len - 1);
    g_string_erase(digits, 0, (gssize)zeros);
    exponent += (long)point - 1 - (long)zeros;
    while (digits->len > 1 && digits->str[digits->len - 1] == '0')
        g_string_truncate(digits, digits->len - 1);

    bool in_full = exponent >= -3 && exponent < 7;
    size_t whole = in_full && exponent > 0 ? (size_t)exponent + 1 : 1;
    if (in_full && exponent < 0)
        g_string_prepend_len(digits, "000", -exponent);
    while (digits->len <= whole)
        g_string_append_c(digits, '0');
    g_string_append_printf(out, "%s%.*s.%s", signbit(real) ? "-" : "", (int)whole, digits->str,
                           digits->str + whole);
    if (!in_full)
        g_string_append_printf(out, "E%ld", exponent);
}

void hf_oracle_format_value(GString *out, hf_value value)
{
    char digits[HF_NUMBER_TEXT_SIZE];
    if (value.type == HF_BOOLEAN)
        g_string_append(out, value.boolean ? "true" : "false");
    else if (value.type == HF_BYTE)
        hf_append_upper_hex(out, (hf_bytes){&(char){(char)value.integer}, 1});
    else if (hf_is_integer(value))
        hf_append(out, hf_decimal(value.integer, digits));
    else if (hf_is_real(value))
        format_real(out, value.real, value.type == HF_FLOAT);
    else if (value.type == HF_CHAR)
        g_string_append_unichar(out, hf_shown_char(value));
    else if (value.type == HF_BINARY)
        hf_append_upper_hex(out, value.string);
    else if (value.type == HF_STRING)
        hf_append(out, value.string);
}
