/* files.h: storage in a data directory, which one process has to itself. */
#pragma once

#include "journal/disk.h"
#include "journal/storage.h"

typedef struct {
    hf_storage storage;
    hf_disk *disk;
} hf_files;

/* Borrows disk. */
hf_files hf_files_on(hf_disk *disk);

/* Removes a directory of files, such as a journal that is not open, if it is there. */
bool hf_remove_journal(hf_disk *disk, const char *path, hf_err *err);
