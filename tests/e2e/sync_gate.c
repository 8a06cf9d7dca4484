/* sync_gate.c: a preloaded library that lets a test play the disk. In the directory $SYNC_GATE, a
 * file "hold" makes each sync wait, and a file "fail" makes it fail. A sync that waits says so with
 * a file "waiting", and takes a file "pass" as leave to go on. A file "hold-writer" holds only the
 * default tenant's writer thread, and so never the event loop. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_default_writer(int file)
{
    char thread[16] = "";
    char link[32];
    char path[PATH_MAX] = "";
    prctl(PR_GET_NAME, thread);
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return strcmp(thread, "hf-commit") == 0 && readlink(link, path, sizeof path - 1) > 0 &&
           strstr(path, "/tenants/default.");
}

static bool is_held(int gate, int file)
{
    return faccessat(gate, "hold", F_OK, 0) == 0 ||
           (faccessat(gate, "hold-writer", F_OK, 0) == 0 && is_default_writer(file));
}

int fdatasync(int file) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    const char *path = getenv("SYNC_GATE");
    int gate = path ? open(path, O_DIRECTORY) : -1;
    if (gate < 0)
        abort();
    while (is_held(gate, file) && unlinkat(gate, "pass", 0) != 0) {
        close(openat(gate, "waiting", O_CREAT, 0600));
        usleep(2000);
    }
    int fails = faccessat(gate, "fail", F_OK, 0) == 0;
    close(gate);
    errno = EIO;
    return fails ? -1 : (int)syscall(SYS_fdatasync, file);
}
