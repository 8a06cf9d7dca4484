/* restore.h: reading a backup, to verify it or to restore it. Blocks. */
#pragma once

#include "core/check.h"

typedef struct hf_restore hf_restore;

/* Restores to the database of check or else its disk, and reports there as a repair does. The disk
 * must be empty, or a data directory to add to. With NULL it only verifies that the backup is as it
 * was written, and cannot fail here. */
hf_restore *hf_restore_new(hf_check *check, hf_err *err);
/* Unless it has finished, removes what it has written. Accepts NULL. */
void hf_restore_free(hf_restore *restore);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_restore, hf_restore_free)

/* These fail with HF_E_DAMAGED if the backup is cut short or changed. */
bool hf_restore_add(hf_restore *restore, hf_bytes bytes, hf_err *err);
bool hf_restore_finish(hf_restore *restore, hf_err *err);
