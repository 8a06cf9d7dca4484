#include "journal/batches.h"

#include <inttypes.h>

enum { SEARCH_BYTES = 1024 * 1024 };

/* After a read has failed: gets what blocks it can. */
static void read_what_is_left(hf_batches *from, uint64_t offset, char *out, size_t size)
{
    for (size_t done = 0, count = 0; done < size; done += count) {
        uint64_t at = offset + done;
        count = MIN(size - done, HF_BLOCK_BYTES - at % HF_BLOCK_BYTES);
        hf_err err;
        if (from->volume->calls->read(from->volume, at, out + done, count, &err))
            continue;
        memset(out + done, 0, count);
        if (err.code != HF_E_IO || at < from->unreadable_until)
            continue; /* It has been reported. */
        if (at > from->unreadable_until || at == 0)
            g_ptr_array_add(from->damage,
                            g_strdup_printf("%s, from offset %016" PRIx64, err.message, at));
        from->unreadable_until = hf_round_up_to_block(at + count);
    }
}

typedef enum { CACHING, THROUGH } manner;

static bool read_with(hf_batches *from, manner how, uint64_t offset, char *out, size_t size,
                      hf_err *err)
{
    if (how == THROUGH && from->segments
            ? hf_segments_read_through(from->segments, offset, out, size, err)
            : from->volume->calls->read(from->volume, offset, out, size, err))
        return true;
    if (from->damage)
        read_what_is_left(from, offset, out, size);
    return from->damage != NULL;
}

bool hf_batches_load(hf_batches *from, uint64_t start, uint64_t end, hf_err *err)
{
    g_string_set_size(from->buffer, end - start);
    return read_with(from, CACHING, start, from->buffer->str, end - start, err);
}

hf_bytes hf_batches_loaded_records(const hf_batches *from, const hf_marker *marker)
{
    hf_bytes records = {from->buffer->str, marker->record_bytes};
    return hf_checksum(from->manifest.salt, marker->offset, records) == marker->record_checksum
               ? records
               : (hf_bytes){0};
}

static bool opens_batch(const hf_batches *from, const char *bytes, uint64_t offset,
                        hf_marker *marker)
{
    return hf_marker_decode(from->manifest.salt, bytes, marker) && marker->offset == offset &&
           hf_batch_end(marker) <= from->manifest.limit;
}

/* Verifies the last batch whole, and writes it again: after a killed process or a failed sync, it
 * may be in the page cache alone. */
static bool secure_last(const hf_batches *from, const hf_marker *marker, bool *intact, hf_err *err)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    hf_batches whole = *from;
    whole.buffer = bytes;
    if (!hf_batches_load(&whole, marker->offset, hf_batch_end(marker), err))
        return false;
    hf_marker found = *marker;
    hf_batch_seal(from->manifest.salt, &found, bytes->str);
    *intact = found.blob_checksum == marker->blob_checksum &&
              found.record_checksum == marker->record_checksum;
    return !*intact || from->damage ||
           hf_segments_write(from->segments, marker->offset, hf_bytes_of(bytes), err);
}

/* One read takes a batch's records and the next marker. */
bool hf_batches_visit(hf_batches *from, uint64_t *offset, hf_batch_visitor *visit, void *context,
                      hf_err *err)
{
    const hf_label *manifest = &from->manifest;
    if (*offset >= manifest->limit)
        return true;
    if (!hf_batches_load(from, *offset, *offset + HF_MARKER_BYTES, err))
        return false;

    hf_marker next;
    for (bool more = opens_batch(from, from->buffer->str, *offset, &next); more;) {
        hf_marker marker = next;
        uint64_t records_at = hf_records_offset(&marker);
        uint64_t end = hf_batch_end(&marker);
        if (!hf_batches_load(from, records_at, MIN(end + HF_MARKER_BYTES, manifest->limit), err))
            return false;
        more = end < manifest->limit &&
               opens_batch(from, from->buffer->str + (end - records_at), end, &next);

        hf_bytes records = hf_batches_loaded_records(from, &marker);
        bool intact = records.data != NULL;
        if (intact && !more && end > manifest->synced && !secure_last(from, &marker, &intact, err))
            return false;
        if (!intact)
            break;
        if (!visit(context, &marker, records, err))
            return hf_wrap(err, "the batch at offset %016" PRIx64, marker.offset);
        *offset = end;
    }
    return true;
}

static bool has_marker(const hf_batches *from, const char *block, uint64_t least_offset,
                       hf_marker *marker)
{
    const char *places[] = {block, block + HF_BLOCK_BYTES - HF_MARKER_BYTES};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        if (hf_marker_decode(from->manifest.salt, places[i], marker) &&
            marker->offset >= least_offset)
            return true;
    }
    return false;
}

/* Nearly all that it reads is unused space, which is not worth caching. */
bool hf_batches_find(hf_batches *from, uint64_t offset, hf_marker *marker, bool *found, hf_err *err)
{
    char *blocks = g_aligned_alloc(1, SEARCH_BYTES, HF_BLOCK_BYTES);
    bool read = true;
    *found = false;
    for (uint64_t at = offset; read && !*found && at < from->manifest.limit; at += SEARCH_BYTES) {
        size_t size = MIN(from->manifest.limit - at, (uint64_t)SEARCH_BYTES);
        read = read_with(from, THROUGH, at, blocks, size, err);
        for (size_t done = 0; read && !*found && done < size; done += HF_BLOCK_BYTES)
            *found = has_marker(from, blocks + done, offset, marker);
    }
    g_aligned_free(blocks);
    return read;
}
