#include "cli/output.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SHORTEST_PAUSE_NS = 20 * 1000, LONGEST_PAUSE_NS = 20 * 1000 * 1000 };

static bool fail_to_write(hf_err *err)
{
    return hf_fail(err, HF_E_IO, "cannot write to standard output: %s", g_strerror(errno));
}

bool hf_write(hf_bytes bytes, hf_err *err)
{
    while (bytes.size > 0) {
        ssize_t count = write(STDOUT_FILENO, bytes.data, bytes.size);
        if (count >= 0)
            bytes = hf_after(bytes, (size_t)count);
        else if (errno == EAGAIN) /* Whoever shares the pipe has made it non-blocking. */
            (void)poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return fail_to_write(err);
    }
    return true;
}

bool hf_print(hf_bytes line, hf_err *err)
{
    /* One write, so that the short lines of processes that share the output do not mix. */
    g_autoptr(GString) text = g_string_sized_new(line.size + 1);
    hf_append(text, line);
    g_string_append_c(text, '\n');
    return hf_write(hf_bytes_of(text), err);
}

bool hf_output_is_file(void)
{
    struct stat status;
    return fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode);
}

static bool pipe_has_unread_bytes(void)
{
    struct stat status;
    int unread = 0;
    return fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode) &&
           ioctl(STDOUT_FILENO, FIONREAD, &unread) == 0 && unread > 0;
}

/* No event tells that a pipe has become empty, so this looks ever less often. */
static bool await_reader(hf_err *err)
{
    for (long pause_ns = SHORTEST_PAUSE_NS; pipe_has_unread_bytes();
         pause_ns = MIN(2 * pause_ns, LONGEST_PAUSE_NS)) {
        struct pollfd output = {.fd = STDOUT_FILENO};
        bool has_left = ppoll(&output, 1, &(struct timespec){.tv_nsec = pause_ns}, NULL) > 0;
        if (has_left && pipe_has_unread_bytes())
            return hf_fail(err, HF_E_IO, "the reader of standard output left without reading it");
    }
    return true;
}

bool hf_sync_output(hf_err *err)
{
    if (hf_output_is_file())
        return fsync(STDOUT_FILENO) == 0 || fail_to_write(err);
    return await_reader(err);
}

bool hf_write_body(hf_bytes body, hf_err *err)
{
    g_autofree char *escaped = isatty(STDOUT_FILENO) ? hf_printable_as(body, HF_MANY_LINES) : NULL;
    return hf_write(escaped ? hf_text(escaped) : body, err);
}

bool hf_print_json(json_object *value, hf_err *err)
{
    g_autofree char *line = hf_printable_as(hf_json_text(value), HF_JSON_TEXT);
    return hf_print(hf_text(line), err);
}

G_GNUC_PRINTF(1, 0) static char *format_line(const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    return hf_printable(hf_text(text));
}

bool hf_say(hf_err *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = format_line(format, arguments);
    va_end(arguments);
    return hf_print(hf_text(line), err);
}

void hf_remark(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = format_line(format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "holdfast: %s\n", line);
}
