/* format.h: the bytes of a journal, as docs/storage-format.md describes them. No I/O; any thread.
 *
 * A journal is one endless stream of batches, and an offset into it is never used twice. Every
 * checksum is seeded with the journal's secret salt and the offset, so that neither what a recycled
 * file held before nor a message that imitates the format can pass for the real thing. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

enum {
    HF_FORMAT_VERSION = 2, /* Raise it with whatever an older Holdfast could not read. */
    HF_BLOCK_BYTES = 4096, /* Batches never share a block, so a torn write harms no earlier one. */
    HF_MARKER_BYTES = 64,
    HF_BLOB_FRAME_BYTES = 24,
    HF_BATCH_MAX_BYTES = 1 << 30,
};

static inline uint64_t hf_round_up_to_block(uint64_t size)
{
    return (size + HF_BLOCK_BYTES - 1) / HF_BLOCK_BYTES * HF_BLOCK_BYTES;
}

/* The first block of a segment file, and each of the manifest's two blocks. */
typedef struct {
    uint64_t salt;
    uint64_t start, limit; /* The offsets that the segment, or the whole journal, spans. */
    uint64_t synced;       /* In the manifest: every batch before this offset was confirmed. */
} hf_label;

void hf_label_encode(const hf_label *label, char block[HF_BLOCK_BYTES]);
/* Fails with HF_E_CONFLICT unless this Holdfast reads that version. */
bool hf_check_format_version(uint64_t version, hf_err *err);
/* Fails with HF_E_DAMAGED, or with HF_E_CONFLICT if a newer version wrote it. */
bool hf_label_decode(const char block[HF_BLOCK_BYTES], hf_label *label, hf_err *err);

/* A batch is: marker, blobs, records, zeros, and the marker again at the end of its last block. */
typedef struct {
    uint64_t offset;
    uint64_t last_id; /* No id issued so far is higher. */
    uint64_t blob_bytes, record_bytes;
    uint64_t blob_checksum, record_checksum;
} hf_marker;

static inline uint64_t hf_batch_size(uint64_t blob_bytes, uint64_t record_bytes)
{
    return hf_round_up_to_block(2 * HF_MARKER_BYTES + blob_bytes + record_bytes);
}

static inline uint64_t hf_batch_end(const hf_marker *marker)
{
    return marker->offset + hf_batch_size(marker->blob_bytes, marker->record_bytes);
}

static inline uint64_t hf_records_offset(const hf_marker *marker)
{
    return marker->offset + HF_MARKER_BYTES + marker->blob_bytes;
}

uint64_t hf_checksum(uint64_t salt, uint64_t offset, hf_bytes bytes);

/* Appends records and padding to batch, which has room for a marker and then its blobs. */
hf_marker hf_batch_close(uint64_t offset, uint64_t last_id, GString *batch, const GString *records);
/* Computes the marker's checksums over batch and writes it at both ends. */
void hf_batch_seal(uint64_t salt, hf_marker *marker, char *batch);
/* False unless bytes are a marker of this journal. The caller checks where it was found. */
bool hf_marker_decode(uint64_t salt, const char bytes[HF_MARKER_BYTES], hf_marker *marker);

/* A blob is a frame, a head and a body. The two parts are checked apart, so that a reader who
 * wants only the head need not fetch the body. */

/* Appends one to batch, which begins at batch_offset, and returns its offset. */
uint64_t hf_blob_append(uint64_t salt, uint64_t batch_offset, GString *batch, hf_bytes head,
                        hf_bytes body);
/* What the frame claims, unchecked. */
uint64_t hf_blob_head_size(const char frame[HF_BLOB_FRAME_BYTES]);
/* blob holds at least the frame and the head that it claims. */
bool hf_blob_head_is_intact(uint64_t salt, uint64_t offset, const char *blob);
bool hf_blob_body_is_intact(const char frame[HF_BLOB_FRAME_BYTES], hf_bytes body);
uint64_t hf_blob_body_checksum(const char frame[HF_BLOB_FRAME_BYTES]);
/* Makes a copy of a whole blob valid at its new offset, exactly as far as it was at the old. */
void hf_blob_move(uint64_t salt, uint64_t from, uint64_t to, char *blob, size_t size);

/* A body's checksum, worked out piece by piece. */
typedef struct XXH3_state_s hf_running_sum;

hf_running_sum *hf_running_sum_new(void);
void hf_running_sum_free(hf_running_sum *sum);
/* Returns the checksum of all that has been added. */
uint64_t hf_running_sum_add(hf_running_sum *sum, hf_bytes piece);
