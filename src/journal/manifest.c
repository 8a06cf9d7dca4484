#include "journal/manifest.h"

enum { COPIES = 2 };

static bool write_copy(hf_disk *disk, hf_file file, size_t copy, const hf_label *label, hf_err *err)
{
    char block[HF_BLOCK_BYTES];
    hf_label_encode(label, block);
    if (disk->write(disk, file, copy * sizeof block, (hf_bytes){block, sizeof block}, err) &&
        disk->sync(disk, file, err))
        return true;
    err->code = HF_E_IO;
    return hf_wrap(err, HF_MANIFEST_NAME);
}

bool hf_manifest_write(hf_disk *disk, hf_file file, const hf_label *label, hf_err *err)
{
    return write_copy(disk, file, 0, label, err) && write_copy(disk, file, 1, label, err);
}

bool hf_manifest_create(hf_disk *disk, const char *directory, const hf_label *label, hf_err *err)
{
    g_autofree char *path = g_build_filename(directory, HF_MANIFEST_NAME, NULL);
    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    hf_file file = 0;
    if (!disk->create(disk, draft, &file, err))
        return false;
    bool written = hf_manifest_write(disk, file, label, err);
    disk->close(disk, file);
    return written && disk->rename(disk, draft, path, err) &&
           disk->sync_directory(disk, directory, err);
}

/* The first copy is never older than the second, and nothing relies on a new label before both have
 * it. */
static bool read_either(hf_disk *disk, hf_file file, uint64_t size, hf_label *label, size_t *copy,
                        hf_err *err)
{
    hf_err_set(err, HF_E_DAMAGED, "it is too short");
    for (*copy = 0; *copy < MIN(size / HF_BLOCK_BYTES, (uint64_t)COPIES); ++*copy) {
        char block[HF_BLOCK_BYTES];
        if (!disk->read(disk, file, *copy * sizeof block, block, sizeof block, err))
            return false;
        if (hf_label_decode(block, label, err))
            return true;
        if (err->code != HF_E_DAMAGED)
            return false;
    }
    return false;
}

/* Rewrites both copies, the doubtful one first: what was read may be only in the cache. That also
 * marks the journal with this format version, before anything of it can be written. */
static bool mend(hf_disk *disk, hf_file file, size_t copy, const hf_label *label, hf_err *err)
{
    return disk->sync(disk, file, err) && write_copy(disk, file, 1 - copy, label, err) &&
           write_copy(disk, file, copy, label, err);
}

static bool open_manifest(hf_disk *disk, const char *directory, bool mending, hf_file *file,
                          hf_label *label, hf_err *err)
{
    g_autofree char *path = g_build_filename(directory, HF_MANIFEST_NAME, NULL);
    uint64_t size = 0;
    size_t copy = 0;
    if (!disk->open(disk, path, file, &size, err))
        return false;
    if (read_either(disk, *file, size, label, &copy, err) &&
        (!mending || mend(disk, *file, copy, label, err)))
        return true;
    disk->close(disk, *file);
    return hf_wrap(err, "%s", path);
}

bool hf_manifest_open(hf_disk *disk, const char *directory, hf_file *file, hf_label *label,
                      hf_err *err)
{
    return open_manifest(disk, directory, true, file, label, err);
}

bool hf_manifest_read(hf_disk *disk, const char *directory, hf_label *label, hf_err *err)
{
    hf_file file = 0;
    if (!open_manifest(disk, directory, false, &file, label, err))
        return false;
    disk->close(disk, file);
    return true;
}
