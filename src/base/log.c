#include "base/log.h"

#include "base/json_writer.h"
#include "base/printable.h"

#include <stdarg.h>
#include <stdio.h>

const char *const hf_log_level_names[] = {"info", "warning", "error", NULL};

static hf_log_level least_level = HF_LOG_INFO;
static bool as_json;

void hf_log_set_level(hf_log_level level)
{
    least_level = level;
}

void hf_log_set_json(bool json)
{
    as_json = json;
}

bool hf_log_is_json(void)
{
    return as_json;
}

static char *plain_line(const char *time, const char *level, const char *text)
{
    g_autofree char *line = g_strdup_printf("%s %s: %s", time, level, text);
    return hf_printable(hf_text(line));
}

static char *json_line(const char *time, const char *level, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) line = g_string_new("{");
    hf_write_string(line, "time", hf_text(time));
    hf_write_string(line, "level", hf_text(level));
    hf_write_string(line, "message", hf_text(valid));
    hf_write_close(line, '}');
    return hf_printable_as(hf_bytes_of(line), HF_JSON_TEXT);
}

void hf_log(hf_log_level level, const char *format, ...)
{
    if (level < least_level)
        return;

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *second = g_date_time_format(now, "%FT%T");
    g_autofree char *time =
        g_strdup_printf("%s.%03dZ", second, g_date_time_get_microsecond(now) / 1000);
    g_autofree char *line =
        (as_json ? json_line : plain_line)(time, hf_log_level_names[level], text);
    g_autofree char *whole = g_strconcat(line, "\n", NULL); /* One write, so none is torn. */
    (void)fputs(whole, stderr);
}
