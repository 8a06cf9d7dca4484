/* The real disk, under failures of the C library that no test's file system would give. */
#include "journal/disk.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

/* GLib calls this one in place of the C library's. */
struct dirent64 *readdir64(G_GNUC_UNUSED DIR *directory) /* NOLINT(readability-inconsistent-*) */
{
    errno = EIO;
    return NULL;
}

static void an_unreadable_directory_is_not_an_empty_one(void)
{
    hf_err err;
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    hf_disk *disk = hf_disk_open(root, &err);
    g_assert_nonnull(disk);
    g_assert_null(hf_disk_list(disk, ".", &err));
    g_assert_cmpint(err.code, ==, HF_E_IO);
    hf_disk_free(disk);
    g_assert_no_errno(rmdir(root));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/disk/an-unreadable-directory-is-not-an-empty-one",
                    an_unreadable_directory_is_not_an_empty_one);
    return g_test_run();
}
