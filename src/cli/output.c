#include "cli/output.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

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

bool hf_sync_output(hf_err *err)
{
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) != 0 ||
        (S_ISREG(status.st_mode) && fsync(STDOUT_FILENO) != 0))
        return fail_to_write(err);
    return true;
}

char *hf_printable(hf_bytes text)
{
    GString *printable = g_string_sized_new(text.size);
    for (size_t i = 0; i < text.size; i++) {
        if (g_ascii_iscntrl(text.data[i]))
            g_string_append_printf(printable, "\\x%02x", (unsigned)text.data[i]);
        else
            g_string_append_c(printable, text.data[i]);
    }
    return g_string_free(printable, false);
}
