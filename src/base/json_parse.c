#include "base/json.h"

#include "base/json_special.h"
#include "base/text.h"

/* A pass over text ahead of json-c, for what json-c lets through. Its strict mode is no help: it
 * misses most of this, and version 0.18 refuses every character beyond ASCII. */
typedef struct {
    const char *at, *end;
    size_t members, values;
    const char *fault;
    GString *respelled; /* If json-c would misread the text: what to give it, up to `copied`. */
    const char *copied;
} lint;

static bool reject(lint *pass, const char *fault)
{
    pass->fault = fault;
    return false;
}

/* The code unit of the \u escape at `at`, or -1. */
static int code_unit(const char *at, const char *end)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    int high = hf_hex_byte(at + 2);
    int low = hf_hex_byte(at + 4);
    return high < 0 || low < 0 ? -1 : high << 8 | low;
}

/* json-c takes an escaped character whose low 16 bits are those of a surrogate, such as U+2D800,
 * for a surrogate itself, and reads U+FFFD. It gets those as UTF-8. */
static void respell_pair(lint *pass, int high, int low)
{
    gunichar character = 0x10000 + (gunichar)((high & 0x3ff) << 10 | (low & 0x3ff));
    if ((character & 0xf800) != 0xd800)
        return;
    if (!pass->respelled)
        pass->respelled = g_string_new(NULL);
    g_string_append_len(pass->respelled, pass->copied, pass->at - pass->copied);
    g_string_append_unichar(pass->respelled, character);
    pass->copied = pass->at + 12;
}

static bool lint_escape(lint *pass, bool *has_nul)
{
    int unit = code_unit(pass->at, pass->end);
    *has_nul |= unit == 0;
    if (unit >= 0xd800 && unit <= 0xdfff) {
        int low = code_unit(pass->at + 6, pass->end);
        if (unit >= 0xdc00 || low < 0xdc00 || low > 0xdfff)
            return reject(pass, "half of a surrogate pair");
        respell_pair(pass, unit, low);
        pass->at += 6;
    }
    pass->at += MIN(pass->end - pass->at, 2);
    return true;
}

static bool lint_string(lint *pass, bool *has_nul)
{
    *has_nul = false;
    for (pass->at++; pass->at < pass->end;) {
        const char *at = pass->at = hf_json_find_special(pass->at, pass->end);
        if (at == pass->end)
            break;
        if (*at == '"') {
            pass->at++;
            break;
        }
        if (*at != '\\')
            return reject(pass, "an unescaped control character in a string");
        if (!lint_escape(pass, has_nul))
            return false;
    }
    return true;
}

static const char *skip_digits(const char *at, const char *end)
{
    const char *start = at;
    while (at < end && g_ascii_isdigit(*at))
        at++;
    return at > start ? at : NULL;
}

static bool is_json_number(hf_bytes word)
{
    const char *end = word.data + word.size;
    const char *digits = word.data + (word.data[0] == '-');
    const char *at = skip_digits(digits, end);
    if (at && *digits == '0' && at - digits > 1)
        return false;
    if (at && at < end && *at == '.')
        at = skip_digits(at + 1, end);
    if (at && end - at > 1 && g_ascii_tolower(*at) == 'e')
        at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'), end);
    return at == end;
}

static bool lint_word(lint *pass)
{
    hf_bytes word = {pass->at, 0};
    bool whole = true;
    for (const char *c = word.data; c < pass->end; c++, word.size++) {
        if (!g_ascii_isalnum(*c) && *c != '+' && *c != '-' && *c != '.')
            break;
        whole &= g_ascii_isdigit(*c) || *c == '-';
    }
    if (!is_json_number(word) && !hf_bytes_equal(word, HF_LITERAL("true")) &&
        !hf_bytes_equal(word, HF_LITERAL("false")) && !hf_bytes_equal(word, HF_LITERAL("null")))
        return reject(pass, "a word that is not a value; strings need double quotes");
    int64_t value = 0;
    hf_err err;
    if (whole && !hf_parse_integer(word, "", INT64_MIN, INT64_MAX, &value, &err))
        return reject(pass, "a number that is not a 64-bit integer");
    pass->at += word.size;
    return true;
}

static bool lint_all(lint *pass)
{
    bool string_has_nul = false;
    for (char previous = '\0'; pass->at < pass->end;) {
        char c = *pass->at;
        if (c == ' ' || c == '\t' || c == '\r' || c == '\n') {
            pass->at++;
            continue;
        }
        if (previous == ',' && (c == '}' || c == ']'))
            return reject(pass, "a comma with nothing after it");
        previous = c;
        if (c == '"') {
            if (!lint_string(pass, &string_has_nul))
                return false;
            continue;
        }
        if (g_ascii_isalnum(c) || c == '-') {
            if (!lint_word(pass))
                return false;
            continue;
        }
        if (c == '\'')
            return reject(pass, "a single quote; strings need double quotes");
        if (c == '\0' || !strchr("{}[]:,", c))
            return reject(pass,
                          c == '/' ? "a comment, which JSON does not have" : "a stray character");
        if (c == ':' && string_has_nul)
            return reject(pass, "a NUL in a name");
        pass->members += c == ':';
        pass->values += c == ',' || c == '[' || c == '{';
        if (pass->values > HF_JSON_MAX_VALUES)
            return reject(pass, "more than a million values");
        pass->at++;
    }
    return true;
}

static size_t count_members(json_object *value) /* NOLINT(misc-no-recursion): depth is limited. */
{
    size_t count = 0;
    if (json_object_is_type(value, json_type_array)) {
        for (size_t i = 0; i < json_object_array_length(value); i++)
            count += count_members(json_object_array_get_idx(value, i));
    } else if (json_object_is_type(value, json_type_object)) {
        json_object_iter member;
        json_object_object_foreachC (value, member)
            count += 1 + count_members(member.val);
    }
    return count;
}

static json_object *syntax_error(hf_bytes text, size_t offset, const char *fault, hf_err *err)
{
    size_t line = 1;
    size_t column = 1;
    for (size_t i = 0; i < MIN(offset, text.size); i++) {
        line += text.data[i] == '\n';
        column = text.data[i] == '\n' ? 1 : column + ((text.data[i] & 0xc0) != 0x80);
    }
    hf_err_set(err, HF_E_INVALID, "invalid JSON at line %zu, column %zu: %s", line, column, fault);
    return NULL;
}

static json_object *parse(hf_bytes text, hf_err *err)
{
    json_tokener *tokener = json_tokener_new_ex(HF_JSON_MAX_DEPTH);

    json_object *value = json_tokener_parse_ex(tokener, text.data, (int)text.size);
    enum json_tokener_error error = json_tokener_get_error(tokener);
    size_t end = json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);
    if (error == json_tokener_success && end == text.size)
        return value;
    json_object_put(value);
    if (error == json_tokener_continue)
        return syntax_error(text, end, "the text ends too early", err);
    if (error == json_tokener_success)
        return syntax_error(text, end, "more text follows the object", err);
    if (error == json_tokener_error_depth) {
        g_autofree char *fault =
            g_strdup_printf("values may nest at most %d deep", HF_JSON_MAX_DEPTH);
        return syntax_error(text, end, fault, err);
    }
    return syntax_error(text, end, json_tokener_error_desc(error), err);
}

static json_object *parse_container(hf_bytes text, bool is_array, size_t *values, hf_err *err)
{
    HF_ASSERT(text.size < INT_MAX);
    text = hf_without_byte_order_mark(text);
    if (!hf_is_utf8(text)) {
        hf_err_set(err, HF_E_INVALID, "invalid JSON: the text is not UTF-8");
        return NULL;
    }
    if (!hf_has_prefix(hf_trim(text), hf_text(is_array ? "[" : "{")))
        return syntax_error(text, 0,
                            is_array ? "expected an array, which starts with '['"
                                     : "expected an object, which starts with '{'",
                            err);

    lint pass = {
        .at = text.data, .end = text.data + text.size, .values = *values, .copied = text.data};
    bool clean = lint_all(&pass);
    g_autoptr(GString) respelled = pass.respelled;
    if (!clean)
        return syntax_error(text, (size_t)(pass.at - text.data), pass.fault, err);
    *values = pass.values;
    json_object *object = parse(text, err); /* So that a fault has its true column. */
    if (object && respelled) {
        json_object_put(object);
        g_string_append_len(respelled, pass.copied, pass.end - pass.copied);
        object = parse(hf_bytes_of(respelled), err);
    }
    if (object && count_members(object) != pass.members) {
        json_object_put(object);
        hf_err_set(err, HF_E_INVALID, "invalid JSON: an object has the same name twice");
        return NULL;
    }
    return object;
}

json_object *hf_json_parse_object(hf_bytes text, hf_err *err)
{
    return parse_container(text, false, &(size_t){0}, err);
}

json_object *hf_json_parse_array(hf_bytes text, hf_err *err)
{
    return parse_container(text, true, &(size_t){0}, err);
}

json_object *hf_json_parse_counted(hf_bytes text, size_t *values, hf_err *err)
{
    return parse_container(text, false, values, err);
}
