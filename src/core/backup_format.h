/* backup_format.h: the bytes of a backup, as docs/storage-format.md describes them.
 * It is one zstd frame with a checksum. In it are a header and then, for each journal, an entry and
 * the journal's bytes. */
#pragma once

#include "base/codec.h"
#include "journal/snapshot.h"

enum { HF_BACKUP_ROW_BYTES = 128 }; /* Of the header, and of an entry. */

typedef struct {
    int64_t taken_ms;
    uint64_t journals;
} hf_backup_header;

typedef struct {
    hf_snapshot_extent extent;
    char directory[HF_BACKUP_ROW_BYTES - sizeof(hf_snapshot_extent)];
} hf_backup_entry;

void hf_backup_put_header(GString *out, hf_backup_header header);
void hf_backup_put_entry(GString *out, const hf_backup_entry *entry);

/* These fail with HF_E_DAMAGED, or with HF_E_CONFLICT if a newer version wrote it. */
bool hf_backup_get_header(const char row[HF_BACKUP_ROW_BYTES], hf_backup_header *header,
                          hf_err *err);
bool hf_backup_get_entry(const char row[HF_BACKUP_ROW_BYTES], hf_backup_entry *entry, hf_err *err);
