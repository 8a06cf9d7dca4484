#include "push/request.h"

#include "base/text.h"

enum { USUAL_HEADER_BYTES = 500 };

void hf_add_header(GString *headers, hf_bytes name, hf_bytes value)
{
    hf_append(headers, name);
    /* This is how libcurl is told to send an empty value. */
    hf_append(headers, value.size > 0 ? HF_LITERAL(": ") : HF_LITERAL(";"));
    for (size_t i = 0; i < value.size; i++) {
        if (g_ascii_iscntrl(value.data[i]))
            g_string_append_printf(headers, "%%%02X", (unsigned)value.data[i]);
        else
            g_string_append_c(headers, value.data[i]);
    }
    g_string_append_c(headers, '\0');
}

static hf_bytes take_line(hf_bytes *lines)
{
    hf_bytes line = {lines->data, strlen(lines->data) + 1};
    *lines = hf_after(*lines, line.size);
    return line;
}

static hf_bytes name_of(hf_bytes line)
{
    return (hf_bytes){line.data, strcspn(line.data, ":;")};
}

static bool has_namesake(hf_bytes lines, hf_bytes line)
{
    while (lines.size > 0)
        if (hf_equal_ignoring_case(name_of(take_line(&lines)), name_of(line)))
            return true;
    return false;
}

GString *hf_join_headers(hf_bytes first, hf_bytes second)
{
    GString *headers = g_string_sized_new(USUAL_HEADER_BYTES);
    hf_append(headers, first);
    while (second.size > 0) {
        hf_bytes line = take_line(&second);
        if (!has_namesake(first, line))
            hf_append(headers, line);
    }
    return headers;
}
