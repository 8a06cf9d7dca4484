#include "journal/replay.h"

#include "base/log.h"

#include <inttypes.h>

enum { SEARCH_BYTES = 1024 * 1024 };

typedef struct {
    hf_segments *segments;
    const char *name;
    hf_label manifest;
    GString *buffer;
} source;

/* Reads offsets from start to end into the buffer. */
static bool load(source *from, uint64_t start, uint64_t end, hf_err *err)
{
    g_string_set_size(from->buffer, end - start);
    return hf_segments_read(from->segments, start, from->buffer->str, end - start, err);
}

static bool opens_batch(const source *from, const char *bytes, uint64_t offset, hf_marker *marker)
{
    return hf_marker_decode(from->manifest.salt, bytes, marker) && marker->offset == offset &&
           hf_batch_end(marker) <= from->manifest.limit;
}

/* Verifies the last batch whole, and writes it again: after a killed process or a failed sync, it
 * may be in the page cache alone. */
static bool secure_last(source *from, const hf_marker *marker, bool *intact, hf_err *err)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    source whole = *from;
    whole.buffer = bytes;
    if (!load(&whole, marker->offset, hf_batch_end(marker), err))
        return false;
    hf_marker found = *marker;
    hf_batch_seal(from->manifest.salt, &found, bytes->str);
    *intact = found.blob_checksum == marker->blob_checksum &&
              found.record_checksum == marker->record_checksum;
    return !*intact || hf_segments_write(from->segments, marker->offset, hf_bytes_of(bytes), err);
}

/* Visits the unbroken run of good batches. One read takes a batch's records and the next marker. */
static bool visit_batches(source *from, hf_replay_batch *visit, void *context, hf_replayed *result,
                          hf_err *err)
{
    const hf_label *manifest = &from->manifest;
    *result = (hf_replayed){.end = manifest->start};
    if (manifest->start == manifest->limit)
        return true;
    if (!load(from, manifest->start, manifest->start + HF_MARKER_BYTES, err))
        return false;

    hf_marker next;
    for (bool more = opens_batch(from, from->buffer->str, manifest->start, &next); more;) {
        hf_marker marker = next;
        uint64_t records_at = marker.offset + HF_MARKER_BYTES + marker.blob_bytes;
        uint64_t end = hf_batch_end(&marker);
        if (!load(from, records_at, MIN(end + HF_MARKER_BYTES, manifest->limit), err))
            return false;
        more = end < manifest->limit &&
               opens_batch(from, from->buffer->str + (end - records_at), end, &next);

        hf_bytes records = {from->buffer->str, marker.record_bytes};
        bool intact = hf_checksum(manifest->salt, marker.offset, records) == marker.record_checksum;
        if (intact && !more && end > manifest->synced && !secure_last(from, &marker, &intact, err))
            return false;
        if (!intact)
            break;
        if (!visit(context, &marker, records, err))
            return hf_wrap(err, "the batch at offset %016" PRIx64, marker.offset);
        *result = (hf_replayed){.end = end, .needs_successor = records.size > 0};
    }
    return true;
}

/* Finds the latest batch at or after end of which either marker survives. Nearly all that it reads
 * is unused space, which is not worth caching. */
static bool find_latest(source *from, uint64_t end, hf_marker *latest, bool *found, hf_err *err)
{
    char *blocks = g_aligned_alloc(1, SEARCH_BYTES, HF_BLOCK_BYTES);
    bool read = true;
    for (uint64_t at = end; read && at < from->manifest.limit; at += SEARCH_BYTES) {
        size_t size = MIN(from->manifest.limit - at, (uint64_t)SEARCH_BYTES);
        read = hf_segments_read_through(from->segments, at, blocks, size, err);
        for (const char *block = blocks; read && block < blocks + size; block += HF_BLOCK_BYTES) {
            const char *places[] = {block, block + HF_BLOCK_BYTES - HF_MARKER_BYTES};
            for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
                hf_marker marker;
                if (!hf_marker_decode(from->manifest.salt, places[i], &marker) ||
                    marker.offset < (*found ? latest->offset : end))
                    continue;
                *latest = marker;
                *found = true;
            }
        }
    }
    g_aligned_free(blocks);
    return read;
}

static bool keep_torn(source *from, const hf_marker *torn, hf_err *err)
{
    if (!load(from, torn->offset, hf_batch_end(torn), err))
        return false;
    g_autofree char *path =
        hf_segments_keep_torn(from->segments, torn->offset, hf_bytes_of(from->buffer), err);
    if (!path && err->code != HF_E_DISK_FULL)
        return false;
    hf_log(HF_LOG_WARNING, "%s: left out a last write that a crash cut short; its %zu bytes %s%s",
           from->name, from->buffer->len,
           path ? "are kept in " : "could not be kept: ", path ? path : err->message);
    return true;
}

bool hf_replay(hf_segments *segments, const char *name, hf_replay_batch *visit, void *context,
               hf_replayed *result, hf_err *err)
{
    g_autoptr(GString) buffer = g_string_new(NULL);
    source from = {segments, name, hf_segments_extent(segments).manifest, buffer};
    hf_marker latest = {0};
    bool found = false;
    if (!visit_batches(&from, visit, context, result, err) ||
        !find_latest(&from, result->end, &latest, &found, err))
        return false;

    if (result->end < from.manifest.synced || (found && latest.offset > result->end))
        return hf_fail(err, HF_E_DAMAGED, "the confirmed batch at offset %016" PRIx64 " is damaged",
                       result->end);
    result->needs_successor |= found;
    return !found || keep_torn(&from, &latest, err);
}
