/* slow_disk.c: a preloaded library that makes every sync take longer. The file $SLOW_DISK holds the
 * extra microseconds as a native 32-bit number, which may be changed while the server runs. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static const atomic_uint *delay_us;

__attribute__((constructor)) static void map_delay(void)
{
    const char *path = getenv("SLOW_DISK");
    int file = path ? open(path, O_RDONLY) : -1;
    if (file < 0)
        abort();
    delay_us = mmap(NULL, sizeof *delay_us, PROT_READ, MAP_SHARED, file, 0);
    if (delay_us == MAP_FAILED)
        abort();
    close(file);
}

static int sync_slowly(long call, int file)
{
    unsigned delay = *delay_us;
    if (delay > 0)
        usleep(delay);
    return (int)syscall(call, file);
}

int fsync(int file) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    return sync_slowly(SYS_fsync, file);
}

int fdatasync(int file) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    return sync_slowly(SYS_fdatasync, file);
}
