#include "journal/manifest.h"
#include "journal/segment_files.h"

#include <inttypes.h>

static hf_segment *segment_ref(hf_segment *file)
{
    g_atomic_int_inc(&file->references);
    return file;
}

void hf_segment_unref(void *file)
{
    hf_segment *self = file;
    if (!g_atomic_int_dec_and_test(&self->references))
        return;
    self->disk->close(self->disk, self->file);
    g_free(self);
}

hf_segment *hf_segment_new(hf_disk *disk, hf_file file)
{
    hf_segment *self = g_new(hf_segment, 1);
    *self = (hf_segment){.disk = disk, .file = file, .references = 1};
    return self;
}

char *hf_segment_path(const hf_segments *segments, uint64_t start)
{
    return g_strdup_printf("%s/%016" PRIx64 HF_SEGMENT_SUFFIX, segments->path, start);
}

hf_extent hf_segments_extent(hf_segments *segments)
{
    pthread_mutex_lock(&segments->lock);
    hf_extent extent = {.manifest = segments->manifest};
    for (guint i = 0; i < segments->files->len; i++) {
        const hf_segment *file = segments->files->pdata[i];
        if (i == 0)
            extent.first_limit = file->limit;
        extent.last_bytes = file->limit - file->start;
        extent.largest_bytes = MAX(extent.largest_bytes, extent.last_bytes);
    }
    pthread_mutex_unlock(&segments->lock);
    return extent;
}

/* The part of a range of offsets that lies in one file. */
typedef struct {
    hf_segment *file; /* A reference; NULL if no file holds the offset. */
    uint64_t segment_start, position;
    size_t size;
} piece;

static piece locate(hf_segments *segments, uint64_t offset, size_t size)
{
    piece found = {0};
    pthread_mutex_lock(&segments->lock);
    for (guint low = 0, high = segments->files->len; low < high && !found.file;) {
        guint middle = (low + high) / 2;
        hf_segment *file = segments->files->pdata[middle];
        if (offset < file->start)
            high = middle;
        else if (offset >= file->limit)
            low = middle + 1;
        else
            found = (piece){segment_ref(file), file->start, HF_BLOCK_BYTES + offset - file->start,
                            MIN(size, file->limit - offset)};
    }
    pthread_mutex_unlock(&segments->lock);
    return found;
}

static bool name_file(const hf_segments *segments, uint64_t start, hf_err *err)
{
    g_autofree char *path = hf_segment_path(segments, start);
    return hf_wrap(err, "%s", path);
}

bool hf_segments_write(hf_segments *segments, uint64_t offset, hf_bytes bytes, hf_err *err)
{
    hf_disk *disk = segments->disk;
    for (size_t done = 0; done < bytes.size;) {
        piece part = locate(segments, offset + done, bytes.size - done);
        g_autoptr(hf_segment) file = part.file;
        HF_ASSERT(file);
        if (!disk->write(disk, file->file, part.position, (hf_bytes){bytes.data + done, part.size},
                         err) ||
            !disk->sync(disk, file->file, err))
            return name_file(segments, part.segment_start, err);
        done += part.size;
    }
    return true;
}

static bool read_pieces(hf_segments *segments, bool through, uint64_t offset, char *out,
                        size_t size, hf_err *err)
{
    hf_disk *disk = segments->disk;
    for (size_t done = 0; done < size;) {
        piece part = locate(segments, offset + done, size - done);
        g_autoptr(hf_segment) file = part.file;
        if (!file)
            return hf_fail(err, HF_E_DAMAGED, "%s has no offset %016" PRIx64, segments->path,
                           offset + done);
        if (!(through ? disk->read_through : disk->read)(disk, file->file, part.position,
                                                         out + done, part.size, err))
            return name_file(segments, part.segment_start, err);
        done += part.size;
    }
    return true;
}

bool hf_segments_read(hf_segments *segments, uint64_t offset, char *out, size_t size, hf_err *err)
{
    return read_pieces(segments, false, offset, out, size, err);
}

bool hf_segments_read_through(hf_segments *segments, uint64_t offset, char *out, size_t size,
                              hf_err *err)
{
    return read_pieces(segments, true, offset, out, size, err);
}

bool hf_segments_read_cached(hf_segments *segments, uint64_t offset, char *out, size_t size)
{
    hf_disk *disk = segments->disk;
    for (size_t done = 0; done < size;) {
        piece part = locate(segments, offset + done, size - done);
        g_autoptr(hf_segment) file = part.file;
        if (!file || !disk->read_cached(disk, file->file, part.position, out + done, part.size))
            return false;
        done += part.size;
    }
    return true;
}

typedef struct {
    piece piece;
    gint era;
} held_piece;

typedef struct {
    hf_stretch stretch;
    guint count;
    held_piece *pieces;
} held_range;

static void free_range(hf_stretch *stretch)
{
    held_range *range = HF_OWNER(stretch, held_range, stretch);
    for (guint i = 0; i < range->count; i++) {
        hf_segment *file = range->pieces[i].piece.file;
        g_atomic_int_add(&file->holders, -1);
        hf_segment_unref(file);
    }
    g_free(range->pieces);
    g_free(range);
}

static hf_stretch_state state_of_range(hf_stretch *stretch)
{
    const held_range *range = HF_OWNER(stretch, held_range, stretch);
    hf_stretch_state state = HF_STRETCH_KEPT;
    for (guint i = 0; i < range->count; i++) {
        const held_piece *held = &range->pieces[i];
        if (g_atomic_int_get(&held->piece.file->era) != held->era)
            return HF_STRETCH_LOST;
        if (g_atomic_int_get(&held->piece.file->removed))
            state = HF_STRETCH_DROPPED;
    }
    return state;
}

/* Without err, only from the page cache. */
static bool read_range(hf_stretch *stretch, size_t position, char *out, size_t size, hf_err *err)
{
    const held_range *range = HF_OWNER(stretch, held_range, stretch);
    for (guint i = 0; size > 0; i++) {
        const piece *part = &range->pieces[i].piece;
        size_t skipped = MIN(position, part->size);
        size_t count = MIN(size, part->size - skipped);
        hf_disk *disk = part->file->disk;
        uint64_t at = part->position + skipped;
        if (count > 0 && !(err ? disk->read(disk, part->file->file, at, out, count, err)
                               : disk->read_cached(disk, part->file->file, at, out, count)))
            return false;
        position -= skipped;
        out += count;
        size -= count;
    }
    return true;
}

static bool read_range_cached(hf_stretch *stretch, size_t position, char *out, size_t size)
{
    return read_range(stretch, position, out, size, NULL);
}

hf_stretch *hf_segments_hold(hf_segments *segments, uint64_t offset, size_t size)
{
    held_range *range = g_new(held_range, 1);
    *range = (held_range){.stretch = {read_range, read_range_cached, state_of_range, free_range}};
    for (size_t done = 0; done < size;) {
        piece part = locate(segments, offset + done, size - done);
        HF_ASSERT(part.file);
        g_atomic_int_inc(&part.file->holders);
        range->pieces = g_renew(held_piece, range->pieces, range->count + 1);
        range->pieces[range->count++] = (held_piece){part, g_atomic_int_get(&part.file->era)};
        done += part.size;
    }
    return &range->stretch;
}

/* Makes manifest the truth, and appends added, if there is one. */
static bool publish(hf_segments *segments, const hf_label *manifest, hf_segment *added, hf_err *err)
{
    if (!hf_manifest_write(segments->disk, segments->manifest_file, manifest, err))
        return hf_wrap(err, "%s", segments->path);
    pthread_mutex_lock(&segments->lock);
    segments->manifest = *manifest;
    if (added)
        g_ptr_array_add(segments->files, segment_ref(added));
    pthread_mutex_unlock(&segments->lock);
    return true;
}

bool hf_segments_mark(hf_segments *segments, uint64_t synced, hf_err *err)
{
    hf_label manifest = segments->manifest;
    manifest.synced = synced;
    return publish(segments, &manifest, NULL, err);
}

/* Labels file, which is not in the list, as the next size bytes. */
static bool label_as_next(hf_segments *segments, hf_segment *file, uint64_t size, hf_err *err)
{
    file->start = segments->manifest.limit;
    file->limit = file->start + size;
    char block[HF_BLOCK_BYTES];
    hf_label_encode(
        &(hf_label){.salt = segments->manifest.salt, .start = file->start, .limit = file->limit},
        block);
    return file->disk->write(file->disk, file->file, 0, (hf_bytes){block, sizeof block}, err) &&
           file->disk->sync(file->disk, file->file, err);
}

static bool append(hf_segments *segments, hf_segment *file, uint64_t synced, hf_err *err)
{
    hf_label manifest = segments->manifest;
    manifest.limit = file->limit;
    manifest.synced = synced;
    if (segments->disk->sync_directory(segments->disk, segments->path, err))
        return publish(segments, &manifest, file, err);
    err->code = HF_E_IO;
    return false;
}

bool hf_segments_grow(hf_segments *segments, uint64_t size, uint64_t synced, hf_err *err)
{
    hf_disk *disk = segments->disk;
    g_autofree char *path = hf_segment_path(segments, segments->manifest.limit);
    hf_file handle = 0;
    if (!disk->create(disk, path, &handle, err))
        return false;
    g_autoptr(hf_segment) file = hf_segment_new(disk, handle);
    if (disk->fill(disk, handle, HF_BLOCK_BYTES + size, err) &&
        label_as_next(segments, file, size, err))
        return append(segments, file, synced, err);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow the count of references. */
    hf_err ignored; /* The next open removes it otherwise. */
    disk->remove(disk, path, &ignored);
    return hf_wrap(err, "%s", path);
}

/* Takes the first file off the list if the manifest has let it go. */
static hf_segment *take_passed(hf_segments *segments)
{
    pthread_mutex_lock(&segments->lock);
    hf_segment *first = segments->files->pdata[0];
    bool passed = first->limit <= segments->manifest.start;
    if (passed)
        g_ptr_array_steal_index(segments->files, 0);
    pthread_mutex_unlock(&segments->lock);
    return passed ? first : NULL;
}

static bool recycle(hf_segments *segments, hf_segment *file, const char *path, hf_err *err)
{
    g_autofree char *new_path = hf_segment_path(segments, segments->manifest.limit);
    return label_as_next(segments, file, file->limit - file->start, err) &&
           segments->disk->rename(segments->disk, path, new_path, err) &&
           append(segments, file, segments->manifest.synced, err);
}

bool hf_segments_trim(hf_segments *segments, uint64_t start, uint64_t wanted_limit,
                      uint64_t least_bytes, uint64_t synced, hf_err *err)
{
    hf_label manifest = segments->manifest;
    HF_ASSERT(start < manifest.limit);
    manifest.start = start;
    manifest.synced = synced;
    if (!publish(segments, &manifest, NULL, err))
        return false;

    while (true) {
        g_autoptr(hf_segment) file = take_passed(segments);
        if (!file)
            return true;
        g_autofree char *path = hf_segment_path(segments, file->start);
        bool reuse = segments->manifest.limit < wanted_limit &&
                     file->limit - file->start >= least_bytes &&
                     (least_bytes == 0 || g_atomic_int_get(&file->holders) == 0);
        g_atomic_int_inc(reuse ? &file->era : &file->removed);
        if (!(reuse ? recycle(segments, file, path, err)
                    : segments->disk->remove(segments->disk, path, err)))
            return false;
    }
}

char *hf_segments_keep_torn(hf_segments *segments, uint64_t offset, hf_bytes bytes, hf_err *err)
{
    g_autofree char *path = g_strdup_printf("%s/%016" PRIx64 ".torn", segments->path, offset);
    return hf_disk_save(segments->disk, path, bytes, err) ? g_steal_pointer(&path) : NULL;
}
