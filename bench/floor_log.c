#include "floor_log.h"

#include <fcntl.h>
#include <unistd.h>

enum { FILE_BYTES = 128 << 20, PAGE_BYTES = 4096 };

static int file;
static off_t offset;

void log_prepare(const char *path)
{
    static const char page[PAGE_BYTES]; /* Small writes keep cached pages small. */
    file = open(path, O_RDWR | O_CREAT, 0600);
    require(file >= 0, path);
    for (off_t at = 0; at < FILE_BYTES; at += PAGE_BYTES)
        require(pwrite(file, page, PAGE_BYTES, at) == PAGE_BYTES, path);
    require(fsync(file) == 0, path);
}

void log_append(const char *bytes, size_t size)
{
    if (offset + (off_t)size > FILE_BYTES)
        offset = 0;
    require(pwrite(file, bytes, size, offset) == (ssize_t)size, "write");
    require(fdatasync(file) == 0, "sync");
    offset += (off_t)size;
}
