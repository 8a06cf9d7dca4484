#include "base/json_writer.h"

#include "base/json_special.h"

static void append_unit(GString *out, gunichar unit)
{
    char escape[6] = {'\\', 'u'};
    hf_put_hex(escape + 2, (hf_bytes){(const char[]){(char)(unit >> 8), (char)unit}, 2});
    hf_append(out, (hf_bytes){escape, sizeof escape});
}

static void append_escape(GString *out, char c)
{
    static const char letters[] = {
        ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\'};
    uint8_t code = (uint8_t)c;
    if (letters[code]) {
        g_string_append_c(out, '\\');
        g_string_append_c(out, letters[code]);
    } else {
        append_unit(out, code);
    }
}

void hf_json_append_escaped(GString *out, hf_bytes text)
{
    while (text.size > 0) {
        size_t plain = (size_t)(hf_json_find_special(text.data, text.data + text.size) - text.data);
        hf_append(out, (hf_bytes){text.data, plain});
        if (plain < text.size)
            append_escape(out, text.data[plain++]);
        text = hf_after(text, plain);
    }
}

void hf_json_append_string(GString *out, hf_bytes text)
{
    g_string_append_c(out, '"');
    hf_json_append_escaped(out, text);
    g_string_append_c(out, '"');
}

void hf_json_append_ascii(GString *out, const char *json)
{
    for (const char *at = json; *at; at = g_utf8_next_char(at)) {
        if (g_ascii_isprint(*at)) {
            g_string_append_c(out, *at);
            continue;
        }
        gunichar c = g_utf8_get_char(at);
        if (c > G_MAXUINT16)
            append_unit(out, 0xd7c0 + (c >> 10));
        append_unit(out, c > G_MAXUINT16 ? 0xdc00 + (c & 0x3ff) : c);
    }
}

static void begin_value(GString *out, const char *name)
{
    int last = out->len > 0 ? out->str[out->len - 1] : '[';
    if (last != '{' && last != '[' && last != ':')
        g_string_append_c(out, ',');
    if (name) {
        g_string_append_c(out, '"');
        hf_append(out, hf_text(name));
        g_string_append_c(out, '"');
        g_string_append_c(out, ':');
    }
}

void hf_write_open(GString *out, const char *name, char bracket)
{
    begin_value(out, name);
    g_string_append_c(out, bracket);
}

void hf_write_close(GString *out, char bracket)
{
    g_string_append_c(out, bracket);
}

void hf_write_name(GString *out, hf_bytes name)
{
    hf_write_string(out, NULL, name);
    g_string_append_c(out, ':');
}

void hf_write_raw(GString *out, const char *name, hf_bytes json)
{
    begin_value(out, name);
    hf_append(out, json);
}

void hf_write_string(GString *out, const char *name, hf_bytes text)
{
    begin_value(out, name);
    hf_json_append_string(out, text);
}

void hf_append_base64(GString *out, hf_bytes bytes)
{
    size_t start = out->len;
    char *text = g_string_set_size(out, start + (bytes.size / 3 + 2) * 4)->str + start;
    int state = 0;
    int saved = 0;
    size_t size =
        g_base64_encode_step((const guchar *)bytes.data, bytes.size, false, text, &state, &saved);
    g_string_truncate(out,
                      start + size + g_base64_encode_close(false, text + size, &state, &saved));
}

void hf_write_base64(GString *out, const char *name, hf_bytes bytes)
{
    hf_write_open(out, name, '"');
    hf_append_base64(out, bytes);
    hf_write_close(out, '"');
}

void hf_write_bool(GString *out, const char *name, bool value)
{
    hf_write_raw(out, name, value ? HF_LITERAL("true") : HF_LITERAL("false"));
}

void hf_write_null(GString *out, const char *name)
{
    hf_write_raw(out, name, HF_LITERAL("null"));
}

static void append_digits(GString *out, uint64_t value)
{
    char digits[HF_MAX_DIGITS];
    g_string_append_len(out, digits, hf_put_digits(digits, value) - digits);
}

void hf_write_integer(GString *out, const char *name, int64_t value)
{
    begin_value(out, name);
    if (value < 0)
        g_string_append_c(out, '-');
    append_digits(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void hf_write_real(GString *out, const char *name, double value, bool single)
{
    char text[HF_NUMBER_TEXT_SIZE];
    hf_write_raw(out, name, hf_text(hf_format_json_real(value, single, text)));
}

void hf_write_id(GString *out, const char *name, uint64_t id)
{
    hf_write_open(out, name, '"');
    append_digits(out, id);
    hf_write_close(out, '"');
}

void hf_write_optional_string(GString *out, const char *name, hf_bytes text)
{
    if (text.size > 0)
        hf_write_string(out, name, text);
}

void hf_write_optional_integer(GString *out, const char *name, int64_t value)
{
    if (value != 0)
        hf_write_integer(out, name, value);
}

void hf_write_optional_id(GString *out, const char *name, uint64_t id)
{
    if (id != 0)
        hf_write_id(out, name, id);
}
