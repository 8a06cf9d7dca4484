/* manifest.h: the file that says which offsets a journal holds. It has two copies of one label,
 * written in turn and in place, so that it survives a torn write and needs no free space. */
#pragma once

#include "journal/disk.h"
#include "journal/format.h"

#define HF_MANIFEST_NAME "manifest"

/* Makes the file in directory, whole or not at all. */
bool hf_manifest_create(hf_disk *disk, const char *directory, const hf_label *label, hf_err *err);
/* The caller closes *file. */
bool hf_manifest_open(hf_disk *disk, const char *directory, hf_file *file, hf_label *label,
                      hf_err *err);
/* The same without changing the file, or keeping it open. */
bool hf_manifest_read(hf_disk *disk, const char *directory, hf_label *label, hf_err *err);
/* Any failure is HF_E_IO: the file may now say either thing. */
bool hf_manifest_write(hf_disk *disk, hf_file file, const hf_label *label, hf_err *err);
