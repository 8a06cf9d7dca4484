/* inspection.h: reading a journal that may be damaged, by the reader that recovery uses, without
 * changing it. For a process that serves nothing: every call blocks. */
#pragma once

#include "journal/journal.h"

struct hf_inspection {
    /* Optional, and set by the caller: sees each batch's records before the owner does. */
    void (*preview)(hf_inspection *inspection, hf_bytes records);

    GPtrArray *damage, *notes; /* Sentences. A note tells of something that is no damage. */
    bool has_gaps;             /* Changes that were confirmed may be missing. */
    uint64_t doubtful_id;      /* They may concern anything with an id up to this. */
    GTree *strays;             /* The hf_blob keys of what has an intact head in those gaps. */
    uint64_t confirmed_end;    /* By the storage's own account. */
};

void hf_inspection_init(hf_inspection *inspection);
void hf_inspection_clear(hf_inspection *inspection);
/* Adds a sentence to the damage or to the notes. */
void hf_found(GPtrArray *sentences, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* In place of hf_journal_open: replays every batch that is intact, and leaves the owner suspended.
 * Blobs can then be read, and new ids are past any that a lost batch may have issued. Damage is no
 * failure; a newer format is, and so is a file that cannot be opened. */
bool hf_journal_inspect(hf_journal *journal, hf_inspection *inspection, hf_err *err);
