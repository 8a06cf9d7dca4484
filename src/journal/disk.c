#include "journal/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdalign.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

enum { FILL_WRITE_BYTES = 256 * 1024, DIRECT_ALIGNMENT = 4096 };

typedef struct {
    hf_disk disk;
    char *root;
    int root_fd; /* Holds the lock. */
} real_disk;

static real_disk *real(hf_disk *disk)
{
    return HF_OWNER(disk, real_disk, disk);
}

static bool failed(hf_err *err, const char *action, const char *object)
{
    int cause = errno;
    return hf_fail(err, cause == ENOSPC || cause == EDQUOT ? HF_E_DISK_FULL : HF_E_IO,
                   "cannot %s %s: %s", action, object, g_strerror(cause));
}

static bool make_directory(hf_disk *disk, const char *path, hf_err *err)
{
    return mkdirat(real(disk)->root_fd, path, 0700) == 0 || errno == EEXIST ||
           failed(err, "create", path);
}

static bool sync_directory(hf_disk *disk, const char *path, hf_err *err)
{
    int fd = openat(real(disk)->root_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return failed(err, "open", path);
    bool synced = fsync(fd) == 0 || failed(err, "sync", path);
    close(fd);
    return synced;
}

static bool list(hf_disk *disk, const char *path, GPtrArray *names, hf_err *err)
{
    g_autofree char *full_path = g_build_filename(real(disk)->root, path, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(GDir) directory = g_dir_open(full_path, 0, &error);
    if (!directory)
        return error->code == G_FILE_ERROR_NOENT || hf_fail(err, HF_E_IO, "%s", error->message);
    /* Only errno tells a failure from the end, and a file that is not listed counts as absent. */
    for (const char *name; errno = 0, (name = g_dir_read_name(directory));)
        g_ptr_array_add(names, g_strdup(name));
    return errno == 0 || failed(err, "list", path);
}

static bool rename_file(hf_disk *disk, const char *from, const char *to, hf_err *err)
{
    int root = real(disk)->root_fd;
    return renameat(root, from, root, to) == 0 || failed(err, "rename", from);
}

static bool remove_file(hf_disk *disk, const char *path, hf_err *err)
{
    int root = real(disk)->root_fd;
    return unlinkat(root, path, 0) == 0 ||
           (errno == EISDIR && unlinkat(root, path, AT_REMOVEDIR) == 0) ||
           failed(err, "remove", path);
}

static void measure(hf_disk *disk, uint64_t *free_bytes, uint64_t *total_bytes)
{
    struct statvfs status;
    if (fstatvfs(real(disk)->root_fd, &status) != 0)
        return;
    *free_bytes = status.f_bavail * status.f_frsize;
    *total_bytes = status.f_blocks * status.f_frsize;
}

static bool create(hf_disk *disk, const char *path, hf_file *file, hf_err *err)
{
    *file = openat(real(disk)->root_fd, path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return *file >= 0 || failed(err, "create", path);
}

static bool open_file(hf_disk *disk, const char *path, hf_file *file, uint64_t *size, hf_err *err)
{
    *file = openat(real(disk)->root_fd, path, O_RDWR | O_CLOEXEC);
    if (*file < 0)
        return failed(err, "open", path);
    struct stat status;
    if (fstat(*file, &status) != 0) {
        failed(err, "examine", path);
        close(*file);
        return false;
    }
    *size = (uint64_t)status.st_size;
    return true;
}

static void close_file(G_GNUC_UNUSED hf_disk *disk, hf_file file)
{
    close(file);
}

static bool write_all(G_GNUC_UNUSED hf_disk *disk, hf_file file, uint64_t offset, hf_bytes bytes,
                      hf_err *err)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pwrite(file, bytes.data + done, bytes.size - done, (off_t)(offset + done)));
        if (count < 0)
            return failed(err, "write to", "the file");
        done += (size_t)count;
    }
    return true;
}

/* Where the file system allows it. Returns the flags for use_cache. */
static int bypass_cache(hf_file file)
{
    int flags = fcntl(file, F_GETFL);
    fcntl(file, F_SETFL, flags | O_DIRECT);
    return flags;
}

static bool use_cache(hf_file file, int flags, hf_err *err)
{
    return fcntl(file, F_SETFL, flags) == 0 || failed(err, "configure", "the file");
}

/* Zeros that went through the page cache would reach the disk all at once, and hold up the commits
 * behind them. So they bypass it, in writes that are over quickly. */
static bool fill(hf_disk *disk, hf_file file, uint64_t size, hf_err *err)
{
    static alignas(DIRECT_ALIGNMENT) char zeros[FILL_WRITE_BYTES];
    /* This only serves to fail at once if the space is not there. Not every file system has it. */
    if (TEMP_FAILURE_RETRY(fallocate(file, 0, 0, (off_t)size)) != 0 && errno != EOPNOTSUPP &&
        errno != ENOSYS)
        return failed(err, "allocate", "the file");

    int flags = bypass_cache(file);
    bool written = true;
    for (uint64_t at = 0; written && at < size; at += sizeof zeros)
        written = write_all(disk, file, at, (hf_bytes){zeros, MIN(sizeof zeros, size - at)}, err);
    return use_cache(file, flags, err) && written;
}

static bool sync_file(G_GNUC_UNUSED hf_disk *disk, hf_file file, hf_err *err)
{
    return fdatasync(file) == 0 || failed(err, "sync", "the file");
}

static bool read_all(G_GNUC_UNUSED hf_disk *disk, hf_file file, uint64_t offset, char *out,
                     size_t size, hf_err *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(pread(file, out + done, size - done, (off_t)(offset + done)));
        if (count < 0)
            return failed(err, "read", "the file");
        if (count == 0)
            return hf_fail(err, HF_E_IO, "the file ends too early");
        done += (size_t)count;
    }
    return true;
}

static bool read_through(hf_disk *disk, hf_file file, uint64_t offset, char *out, size_t size,
                         hf_err *err)
{
    int flags = bypass_cache(file);
    bool read = read_all(disk, file, offset, out, size, err);
    return use_cache(file, flags, err) && read;
}

static bool read_cached(G_GNUC_UNUSED hf_disk *disk, hf_file file, uint64_t offset, char *out,
                        size_t size)
{
    struct iovec buffer = {out, size};
    return preadv2(file, &buffer, 1, (off_t)offset, RWF_NOWAIT) == (ssize_t)size;
}

/* Makes path and its missing parents, each durable before anything is stored below it. */
static bool make_root(hf_disk *disk, const char *path, hf_err *err) /* NOLINT(misc-no-recursion) */
{
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_autofree char *parent = g_path_get_dirname(path);
    return make_root(disk, parent, err) && make_directory(disk, path, err) &&
           sync_directory(disk, parent, err);
}

static bool lock_root(real_disk *self, hf_err *err)
{
    self->root_fd = open(self->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (self->root_fd < 0)
        return failed(err, "open", self->root);
    if (flock(self->root_fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return failed(err, "lock", self->root);
    return hf_fail(err, HF_E_CONFLICT,
                   "another Holdfast process is using %s; stop it, or choose another --data",
                   self->root);
}

hf_disk *hf_disk_open(const char *root, hf_err *err)
{
    real_disk *self = g_new(real_disk, 1);
    *self = (real_disk){
        .disk = {.make_directory = make_directory,
                 .sync_directory = sync_directory,
                 .list = list,
                 .rename = rename_file,
                 .remove = remove_file,
                 .measure = measure,
                 .create = create,
                 .open = open_file,
                 .close = close_file,
                 .fill = fill,
                 .write = write_all,
                 .sync = sync_file,
                 .read = read_all,
                 .read_through = read_through,
                 .read_cached = read_cached},
        .root = g_canonicalize_filename(root, NULL),
        .root_fd = AT_FDCWD,
    };
    if (make_root(&self->disk, self->root, err) && lock_root(self, err))
        return &self->disk;
    hf_disk_free(&self->disk);
    return NULL;
}

void hf_disk_free(hf_disk *disk)
{
    real_disk *self = real(disk);
    if (self->root_fd >= 0)
        close(self->root_fd);
    g_free(self->root);
    g_free(self);
}

bool hf_disk_save(hf_disk *disk, const char *path, hf_bytes bytes, hf_err *err)
{
    g_autofree char *parent = g_path_get_dirname(path);
    hf_file file = 0;
    if (!disk->create(disk, path, &file, err))
        return false;
    bool saved = disk->write(disk, file, 0, bytes, err) && disk->sync(disk, file, err) &&
                 disk->sync_directory(disk, parent, err);
    disk->close(disk, file);
    return saved;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *hf_disk_list(hf_disk *disk, const char *path, hf_err *err)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (!disk->list(disk, path, names, err))
        return NULL;
    g_ptr_array_sort(names, by_name);
    return g_steal_pointer(&names);
}
