#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

static hf_log_level least_level = HF_LOG_INFO;

void hf_log_set_level(hf_log_level level)
{
    least_level = level;
}

void hf_log(hf_log_level level, const char *format, ...)
{
    static const char *const level_names[] = {"info", "warning", "error"};
    if (level < least_level)
        return;

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%FT%T");
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s.%03dZ %s: ", time, g_date_time_get_microsecond(now) / 1000,
                    level_names[level]);
    for (const char *c = text; *c; c++) {
        if (g_ascii_iscntrl(*c))
            g_string_append_printf(line, "\\x%02x", (unsigned)*c);
        else
            g_string_append_c(line, *c);
    }
    g_string_append_c(line, '\n');
    (void)fputs(line->str, stderr);
}
