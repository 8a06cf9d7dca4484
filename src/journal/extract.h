/* extract.h: a blob's body in pieces, for one too large to hold in memory. Loop thread only.
 *
 * An extract retains nothing, so compaction never waits for it. It keeps the blob's files open
 * instead, and so can still read them once the journal has dropped them. */
#pragma once

#include "journal/journal.h"

typedef struct hf_extract hf_extract;

enum {
    HF_PIECE_BYTES = 128 * HF_KIB,
    /* Dropped files take disk space, so an extract older than this gives them up. */
    HF_EXTRACT_GRACE_MS = 15 * 60 * 1000,
};

/* blob must be retained, and journal must outlive the result. Fails as hf_journal_read does, and
 * with HF_E_AGAIN until the blob is synced. */
hf_extract *hf_extract_open(hf_journal *journal, hf_blob blob, hf_err *err);
/* Accepts NULL. */
void hf_extract_free(hf_extract *extract);

size_t hf_extract_size(const hf_extract *extract);
/* The next piece, valid until the next call; an empty one after the last. The last is given only if
 * the whole body was intact. Fails with
 * - HF_E_AGAIN while a thread reads, after which wake is run;
 * - HF_E_CONFLICT if the files are lost: the journal was reopened, or it has dropped them and the
 *   disk is full or the grace is over;
 * - HF_E_DAMAGED or HF_E_IO. */
bool hf_extract_next(hf_extract *extract, hf_bytes *piece, hf_task *wake, hf_err *err);
/* After HF_E_CONFLICT: goes on from the same place in a copy of the blob. Fails as opening does. */
bool hf_extract_follow(hf_extract *extract, hf_blob copy, hf_err *err);
/* After the last piece: starts again from the first. */
void hf_extract_rewind(hf_extract *extract);
