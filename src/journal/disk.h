/* disk.h: the file system as the journal uses it: the real one, or the simulator's.
 * Every call may block and may come from any thread. Nothing is durable until it is synced: a
 * file's bytes by sync, and a name by sync_directory on its parent. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

typedef struct hf_disk hf_disk;
typedef int hf_file;

/* Paths are relative to the disk's root, which is ".". A call that finds no space fails with
 * HF_E_DISK_FULL, any other with HF_E_IO. */
struct hf_disk {
    /* Succeeds if it exists. */
    bool (*make_directory)(hf_disk *disk, const char *path, hf_err *err);
    bool (*sync_directory)(hf_disk *disk, const char *path, hf_err *err);
    /* Adds the names in path to names, which frees them. A missing directory has none. */
    bool (*list)(hf_disk *disk, const char *path, GPtrArray *names, hf_err *err);
    bool (*rename)(hf_disk *disk, const char *from, const char *to, hf_err *err);
    /* Removes a file or an empty directory. */
    bool (*remove)(hf_disk *disk, const char *path, hf_err *err);

    /* Does not block. Leaves both as they are if it cannot tell. */
    void (*measure)(hf_disk *disk, uint64_t *free_bytes, uint64_t *total_bytes);

    /* Makes an empty file, or empties one. */
    bool (*create)(hf_disk *disk, const char *path, hf_file *file, hf_err *err);
    bool (*open)(hf_disk *disk, const char *path, hf_file *file, uint64_t *size, hf_err *err);
    void (*close)(hf_disk *disk, hf_file file);
    /* Writes whole blocks of zeros to an empty file, so that later writes allocate nothing. */
    bool (*fill)(hf_disk *disk, hf_file file, uint64_t size, hf_err *err);
    bool (*write)(hf_disk *disk, hf_file file, uint64_t offset, hf_bytes bytes, hf_err *err);
    bool (*sync)(hf_disk *disk, hf_file file, hf_err *err);
    /* Reads exactly size bytes. */
    bool (*read)(hf_disk *disk, hf_file file, uint64_t offset, char *out, size_t size, hf_err *err);
    /* The same for whole blocks that are read once, into a buffer aligned to a block, while nothing
     * else uses the file. It spares the cache. */
    bool (*read_through)(hf_disk *disk, hf_file file, uint64_t offset, char *out, size_t size,
                         hf_err *err);
    /* The same as read if it takes no waiting; otherwise false. */
    bool (*read_cached)(hf_disk *disk, hf_file file, uint64_t offset, char *out, size_t size);
};

/* Makes a file of bytes, and syncs it and its name. */
bool hf_disk_save(hf_disk *disk, const char *path, hf_bytes bytes, hf_err *err);
/* The names in path, in byte order. The caller owns the result. */
GPtrArray *hf_disk_list(hf_disk *disk, const char *path, hf_err *err);

static inline bool hf_has_name(GPtrArray *names, const char *name)
{
    return g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL);
}

/* The real directory root, made if it is missing and readable by its owner alone. Holds a lock on
 * it until freed, and fails with HF_E_CONFLICT if another process does. */
hf_disk *hf_disk_open(const char *root, hf_err *err);
void hf_disk_free(hf_disk *disk);
