#include "api/oracle/charset.h"

#include "base/text.h"

GString *hf_convert_to_utf8(hf_bytes text, hf_bytes charset, hf_err *err)
{
    char name[64];
    gsize read = 0;
    gsize size = 0;
    g_autoptr(GError) error = NULL;
    g_autofree char *converted = NULL;
    /* After a slash iconv takes options, one of which drops what it cannot convert. */
    if (hf_copy_text(name, sizeof name, charset) && !strchr(name, '/'))
        converted = g_convert(text.data, (gssize)text.size, "UTF-8", name, &read, &size, &error);
    if (converted && read == text.size)
        return g_string_new_len(converted, (gssize)size);
    if (converted || g_error_matches(error, G_CONVERT_ERROR, G_CONVERT_ERROR_ILLEGAL_SEQUENCE))
        hf_err_set(err, HF_E_CHARSET, "the body is not %s at byte %zu", name, read + 1);
    else
        hf_err_set(err, HF_E_CHARSET, "the charset '%.*s' is unknown", HF_SHOW(charset));
    return NULL;
}
