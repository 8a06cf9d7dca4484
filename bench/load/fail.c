#include "load.h"

#include <stdlib.h>

enum { MOST_SHOWN_BYTES = 400 };

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_printerr("load: %s\n", text);
    exit(EXIT_FAILURE);
}

void fail_refused(hf_bytes reply)
{
    char shown[MOST_SHOWN_BYTES + 1] = "";
    for (size_t i = 0; i < MIN(reply.size, (size_t)MOST_SHOWN_BYTES); i++)
        shown[i] = g_ascii_isprint(reply.data[i]) ? reply.data[i] : '.';
    fail("refused: %s", shown);
}
