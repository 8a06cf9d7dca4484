/* snapshot.h: the bytes of a journal as far as they were synced at one moment, read while it goes
 * on. Loop thread only, except where it says otherwise.
 *
 * Like an extract, it retains nothing and keeps files open instead. Those are not reused while it
 * has yet to read them, unless the disk is full. */
#pragma once

#include "journal/journal.h"

typedef struct hf_snapshot hf_snapshot;

typedef struct {
    uint64_t salt;
    uint64_t start, end;
} hf_snapshot_extent;

/* journal must outlive the result. Fails unless it is serving. */
hf_snapshot *hf_snapshot_take(hf_journal *journal, hf_err *err);
/* Of a journal that need not be this node's. Takes the capture's stretch. Any thread. */
hf_snapshot *hf_snapshot_of_capture(const hf_capture *capture);
/* Of a journal that exists nowhere, and has just these records. */
hf_snapshot *hf_snapshot_of_records(uint64_t salt, uint64_t last_id, const GString *records);
/* Blocks, on any thread, since closing a file that was dropped frees its space. No read follows. */
void hf_snapshot_let_go(hf_snapshot *snapshot);
void hf_snapshot_free(hf_snapshot *snapshot);

hf_snapshot_extent hf_snapshot_get_extent(const hf_snapshot *snapshot);
/* Blocks, on any thread. Appends the next piece to out, or nothing after the last. Lets go
 * of the files that it has passed. */
bool hf_snapshot_read(hf_snapshot *snapshot, GString *out, hf_err *err);
/* After a read: fails if its files were given up, in which case the piece may hold other bytes. */
bool hf_snapshot_confirm(const hf_snapshot *snapshot, hf_err *err);

enum { HF_SNAPSHOT_PIECE_BYTES = 512 * HF_KIB };
