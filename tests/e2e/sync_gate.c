/* sync_gate.c: a preloaded library that lets a test play the disk. In the directory $SYNC_GATE, a
 * file "hold" makes each sync wait, and a file "fail" makes it fail. A sync that waits says so with
 * a file "waiting". */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int fdatasync(int file) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    const char *path = getenv("SYNC_GATE");
    int gate = path ? open(path, O_DIRECTORY) : -1;
    if (gate < 0)
        abort();
    while (faccessat(gate, "hold", F_OK, 0) == 0) {
        close(openat(gate, "waiting", O_CREAT, 0600));
        usleep(2000);
    }
    int fails = faccessat(gate, "fail", F_OK, 0) == 0;
    close(gate);
    errno = EIO;
    return fails ? -1 : (int)syscall(SYS_fdatasync, file);
}
