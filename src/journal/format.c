#include "journal/format.h"

#include "base/codec.h"

#include <inttypes.h>
#include <xxhash.h>
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h> /* The same hashes, with the widest vectors that the processor has. */
#endif

/* Labels, markers and frames are rows of 64-bit words. */
enum { WORD = 8 };
enum { LABEL_MAGIC, LABEL_VERSION, LABEL_SALT, LABEL_START, LABEL_LIMIT, LABEL_SYNCED, LABEL_SUM };
enum {
    MARKER_MAGIC,
    MARKER_OFFSET,
    MARKER_LAST_ID,
    MARKER_BLOB_BYTES,
    MARKER_RECORD_BYTES,
    MARKER_BLOB_SUM,
    MARKER_RECORD_SUM,
    MARKER_SUM
};
enum { FRAME_HEAD_SUM, FRAME_BODY_SUM, FRAME_HEAD_SIZE };

static const char label_magic[] = "HOLDFAST";
static const char marker_magic[] = "HF-BATCH";

static void set(char *row, size_t word, uint64_t value)
{
    hf_store_u64(row + word * WORD, value);
}

static uint64_t get(const char *row, size_t word)
{
    return hf_load_u64(row + word * WORD);
}

uint64_t hf_checksum(uint64_t salt, uint64_t offset, hf_bytes bytes)
{
    return XXH3_64bits_withSeed(bytes.data, bytes.size, salt ^ offset);
}

static uint64_t label_checksum(const char *block)
{
    return XXH3_64bits(block, LABEL_SUM * WORD);
}

void hf_label_encode(const hf_label *label, char block[HF_BLOCK_BYTES])
{
    memset(block, 0, HF_BLOCK_BYTES);
    set(block, LABEL_MAGIC, hf_load_u64(label_magic));
    set(block, LABEL_VERSION, HF_FORMAT_VERSION);
    set(block, LABEL_SALT, label->salt);
    set(block, LABEL_START, label->start);
    set(block, LABEL_LIMIT, label->limit);
    set(block, LABEL_SYNCED, label->synced);
    set(block, LABEL_SUM, label_checksum(block));
}

bool hf_check_format_version(uint64_t version, hf_err *err)
{
    return version <= HF_FORMAT_VERSION ||
           hf_fail(err, HF_E_CONFLICT,
                   "it has format version %" PRIu64
                   " and this Holdfast reads up to version %d; run a newer Holdfast",
                   version, HF_FORMAT_VERSION);
}

bool hf_label_decode(const char block[HF_BLOCK_BYTES], hf_label *label, hf_err *err)
{
    if (get(block, LABEL_MAGIC) != hf_load_u64(label_magic) ||
        get(block, LABEL_SUM) != label_checksum(block))
        return hf_fail(err, HF_E_DAMAGED, "its label is damaged");
    if (!hf_check_format_version(get(block, LABEL_VERSION), err))
        return false;
    *label = (hf_label){.salt = get(block, LABEL_SALT),
                        .start = get(block, LABEL_START),
                        .limit = get(block, LABEL_LIMIT),
                        .synced = get(block, LABEL_SYNCED)};
    return true;
}

static uint64_t marker_checksum(uint64_t salt, const char *row)
{
    return hf_checksum(salt, get(row, MARKER_OFFSET), (hf_bytes){row, MARKER_SUM * WORD});
}

hf_marker hf_batch_close(uint64_t offset, uint64_t last_id, GString *batch, const GString *records)
{
    hf_marker marker = {.offset = offset,
                        .last_id = last_id,
                        .blob_bytes = batch->len - HF_MARKER_BYTES,
                        .record_bytes = records->len};
    hf_append(batch, hf_bytes_of(records));
    size_t used = batch->len;
    g_string_set_size(batch, hf_batch_end(&marker) - offset);
    memset(batch->str + used, 0, batch->len - used);
    return marker;
}

void hf_batch_seal(uint64_t salt, hf_marker *marker, char *batch)
{
    hf_bytes blobs = {batch + HF_MARKER_BYTES, marker->blob_bytes};
    hf_bytes records = {blobs.data + blobs.size, marker->record_bytes};
    marker->blob_checksum = hf_checksum(salt, marker->offset, blobs);
    marker->record_checksum = hf_checksum(salt, marker->offset, records);

    set(batch, MARKER_MAGIC, hf_load_u64(marker_magic));
    set(batch, MARKER_OFFSET, marker->offset);
    set(batch, MARKER_LAST_ID, marker->last_id);
    set(batch, MARKER_BLOB_BYTES, marker->blob_bytes);
    set(batch, MARKER_RECORD_BYTES, marker->record_bytes);
    set(batch, MARKER_BLOB_SUM, marker->blob_checksum);
    set(batch, MARKER_RECORD_SUM, marker->record_checksum);
    set(batch, MARKER_SUM, marker_checksum(salt, batch));
    memcpy(batch + (hf_batch_end(marker) - marker->offset) - HF_MARKER_BYTES, batch,
           HF_MARKER_BYTES);
}

bool hf_marker_decode(uint64_t salt, const char bytes[HF_MARKER_BYTES], hf_marker *marker)
{
    if (get(bytes, MARKER_MAGIC) != hf_load_u64(marker_magic) ||
        get(bytes, MARKER_SUM) != marker_checksum(salt, bytes))
        return false;
    *marker = (hf_marker){.offset = get(bytes, MARKER_OFFSET),
                          .last_id = get(bytes, MARKER_LAST_ID),
                          .blob_bytes = get(bytes, MARKER_BLOB_BYTES),
                          .record_bytes = get(bytes, MARKER_RECORD_BYTES),
                          .blob_checksum = get(bytes, MARKER_BLOB_SUM),
                          .record_checksum = get(bytes, MARKER_RECORD_SUM)};
    return marker->blob_bytes <= HF_BATCH_MAX_BYTES && marker->record_bytes <= HF_BATCH_MAX_BYTES;
}

uint64_t hf_blob_head_size(const char frame[HF_BLOB_FRAME_BYTES])
{
    return get(frame, FRAME_HEAD_SIZE);
}

/* Covers the body's checksum too, which therefore needs no seed and survives a move. */
static uint64_t head_checksum(uint64_t salt, uint64_t offset, const char *blob)
{
    hf_bytes frame_and_head = {blob, HF_BLOB_FRAME_BYTES + hf_blob_head_size(blob)};
    return hf_checksum(salt, offset, hf_after(frame_and_head, WORD));
}

uint64_t hf_blob_append(uint64_t salt, uint64_t batch_offset, GString *batch, hf_bytes head,
                        hf_bytes body)
{
    size_t at = batch->len;
    char *blob =
        g_string_set_size(batch, at + HF_BLOB_FRAME_BYTES + head.size + body.size)->str + at;
    char *body_copy = mempcpy(blob + HF_BLOB_FRAME_BYTES, head.data, head.size);
    if (body.size > 0)
        memcpy(body_copy, body.data, body.size);
    set(blob, FRAME_HEAD_SIZE, head.size);
    set(blob, FRAME_BODY_SUM, XXH3_64bits(body.data, body.size));
    set(blob, FRAME_HEAD_SUM, head_checksum(salt, batch_offset + at, blob));
    return batch_offset + at;
}

bool hf_blob_head_is_intact(uint64_t salt, uint64_t offset, const char *blob)
{
    return get(blob, FRAME_HEAD_SUM) == head_checksum(salt, offset, blob);
}

bool hf_blob_body_is_intact(const char frame[HF_BLOB_FRAME_BYTES], hf_bytes body)
{
    return get(frame, FRAME_BODY_SUM) == XXH3_64bits(body.data, body.size);
}

uint64_t hf_blob_body_checksum(const char frame[HF_BLOB_FRAME_BYTES])
{
    return get(frame, FRAME_BODY_SUM);
}

void hf_blob_move(uint64_t salt, uint64_t from, uint64_t to, char *blob, size_t size)
{
    if (hf_blob_head_size(blob) <= size - HF_BLOB_FRAME_BYTES &&
        hf_blob_head_is_intact(salt, from, blob))
        set(blob, FRAME_HEAD_SUM, head_checksum(salt, to, blob));
}

hf_running_sum *hf_running_sum_new(void)
{
    hf_running_sum *sum = XXH3_createState();
    HF_ASSERT(sum);
    XXH3_64bits_reset(sum);
    return sum;
}

void hf_running_sum_free(hf_running_sum *sum)
{
    XXH3_freeState(sum);
}

uint64_t hf_running_sum_add(hf_running_sum *sum, hf_bytes piece)
{
    XXH3_64bits_update(sum, piece.data, piece.size);
    return XXH3_64bits_digest(sum);
}
