#include "cli/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define CLEAR_LINE "\r\x1b[K"

enum { REDRAW_US = 100 * 1000, STEADY_AFTER_US = 1000 * 1000 };

hf_progress hf_progress_begin(const char *activity, int64_t total)
{
    return (hf_progress){.activity = activity,
                         .total = total,
                         .is_wanted = isatty(STDERR_FILENO),
                         .began_us = g_get_monotonic_time()};
}

void hf_progress_update(hf_progress *progress, int64_t done)
{
    int64_t now_us = g_get_monotonic_time();
    if (!progress->is_wanted || (progress->drawn_us && now_us - progress->drawn_us < REDRAW_US))
        return;
    progress->drawn_us = now_us;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, CLEAR_LINE "%s: %" PRId64, progress->activity, done);
    bool has_total = progress->total > 0 && done <= progress->total;
    if (has_total)
        g_string_append_printf(line, " of %" PRId64 " (%" PRId64 "%%)", progress->total,
                               done * 100 / progress->total);
    int64_t elapsed_us = now_us - progress->began_us;
    if (elapsed_us >= STEADY_AFTER_US && done > 0) {
        double rate = (double)done * G_USEC_PER_SEC / (double)elapsed_us;
        g_string_append_printf(line, ", %.0f a second", rate);
        if (has_total)
            g_string_append_printf(line, ", %.0f s left", (double)(progress->total - done) / rate);
    }
    (void)fputs(line->str, stderr);
}

void hf_progress_end(hf_progress *progress)
{
    if (progress->drawn_us)
        (void)fputs(CLEAR_LINE, stderr);
    progress->drawn_us = 0;
}
