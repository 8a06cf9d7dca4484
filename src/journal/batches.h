/* batches.h: finding and verifying the batches of a journal, for recovery and for inspection.
 * Blocks. */
#pragma once

#include "journal/segments.h"

typedef struct {
    hf_volume *volume;
    hf_segments *segments; /* Its files. One that is inspected need not have any. */
    hf_label manifest;
    GString *buffer;
    /* NULL in recovery. With it nothing is written, what cannot be read counts as zeros, and a read
     * error is added here. */
    GPtrArray *damage;
    uint64_t unreadable_until;
} hf_batches;

/* Reads offsets from start to end into the buffer. */
bool hf_batches_load(hf_batches *from, uint64_t start, uint64_t end, hf_err *err);
/* The records of a batch whose bytes from them on are in the buffer; absent if they are damaged. */
hf_bytes hf_batches_loaded_records(const hf_batches *from, const hf_marker *marker);

/* Visits the unbroken run of good batches at *offset, which it moves past them. The last is
 * verified whole unless it is known to be confirmed. */
bool hf_batches_visit(hf_batches *from, uint64_t *offset, hf_batch_visitor *visit, void *context,
                      hf_err *err);
/* Finds the first batch at or after offset of which either marker survives. */
bool hf_batches_find(hf_batches *from, uint64_t offset, hf_marker *marker, bool *found,
                     hf_err *err);
