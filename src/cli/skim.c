#include "cli/skim.h"

#include "base/text.h"

/* From a string's opening quote to just past its closing one. */
static size_t skip_string(hf_bytes text, size_t start)
{
    for (size_t at = start + 1;;) {
        const char *quote = memchr(text.data + at, '"', text.size - at);
        if (!quote)
            return text.size;
        at = (size_t)(quote - text.data) + 1;
        bool is_escaped = false;
        for (const char *before = quote - 1; *before == '\\'; before--)
            is_escaped = !is_escaped;
        if (!is_escaped)
            return at;
    }
}

/* *rest starts with the bracket, the comma or the colon that comes before the element. */
bool hf_skim_next(hf_bytes *rest, hf_bytes *element)
{
    if (rest->size == 0 || rest->data[0] == ']' || rest->data[0] == '}')
        return false;
    size_t at = 1;
    for (size_t depth = 0; at < rest->size;) {
        char c = rest->data[at];
        bool closes = c == ']' || c == '}';
        if (depth == 0 && (closes || c == ',' || c == ':'))
            break;
        depth += c == '[' || c == '{';
        depth -= closes;
        at = c == '"' ? skip_string(*rest, at) : at + 1;
    }
    *element = hf_trim((hf_bytes){rest->data + 1, at - 1});
    *rest = hf_after(*rest, at);
    return element->size > 0;
}

hf_bytes hf_skim_member(hf_bytes object, const char *name)
{
    for (hf_bytes key, value; hf_skim_next(&object, &key) && hf_skim_next(&object, &value);)
        if (hf_bytes_equal(hf_skim_unquote(key), hf_text(name)))
            return value;
    return (hf_bytes){0};
}

hf_bytes hf_skim_unquote(hf_bytes value)
{
    return value.size >= 2 && value.data[0] == '"' ? (hf_bytes){value.data + 1, value.size - 2}
                                                   : (hf_bytes){0};
}
