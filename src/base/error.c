#include "base/error.h"

#include <stdarg.h>
#include <string.h>

#define AS_ROW(code, status, name) [HF_E_##code] = {status, name},
static const struct {
    int status;
    const char *name;
} codes[] = {[HF_OK] = {200, "ok"}, HF_ERRORS(AS_ROW)};

/* Messages quote users' bytes and may be cut in the middle of a character. */
static void replace_invalid_utf8(char *text)
{
    const char *invalid = text;
    while (!g_utf8_validate(invalid, -1, &invalid))
        text[invalid - text] = '?';
}

void hf_err_set(hf_err *err, hf_code code, const char *format, ...)
{
    char message[sizeof err->message]; /* The arguments may point into err. */
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    replace_invalid_utf8(message);
    err->code = code;
    g_strlcpy(err->message, message, sizeof err->message);
}

void hf_err_prefix(hf_err *err, const char *format, ...)
{
    char context[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    hf_err_set(err, err->code, "%s: %s", context, err->message);
}

int hf_code_status(hf_code code)
{
    return codes[code].status;
}

const char *hf_code_name(hf_code code)
{
    return codes[code].name;
}
