#include "journal/segments.h"

#include "journal/manifest.h"

#include <inttypes.h>

#define SEGMENT_SUFFIX ".segment"

/* Counted, so that a read in progress keeps its file open. */
typedef struct {
    hf_disk *disk;
    hf_file file;
    uint64_t start, limit;
    gint holders, removed; /* These three are atomic. */
    gint era;              /* Changes before its bytes can. */
} segment;

struct hf_segments {
    hf_disk *disk;
    char *path;
    hf_file manifest_file;
    GMutex lock; /* Over the two below. Never held during I/O. */
    hf_label manifest;
    GPtrArray *files; /* Of segment, by start, with no gaps. */
};

static void segment_close(void *data)
{
    segment *file = data;
    file->disk->close(file->disk, file->file);
}

static void segment_unref(void *file)
{
    g_atomic_rc_box_release_full(file, segment_close);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(segment, segment_unref)

static segment *segment_new(hf_disk *disk, hf_file file)
{
    segment *self = g_atomic_rc_box_new0(segment);
    *self = (segment){.disk = disk, .file = file};
    return self;
}

static char *segment_path(const hf_segments *segments, uint64_t start)
{
    return g_strdup_printf("%s/%016" PRIx64 SEGMENT_SUFFIX, segments->path, start);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *list_sorted(hf_disk *disk, const char *path, hf_err *err)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (!disk->list(disk, path, names, err))
        return NULL;
    g_ptr_array_sort(names, by_name);
    return g_steal_pointer(&names);
}

static bool has_name(GPtrArray *names, const char *name)
{
    return g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL);
}

bool hf_segments_create(hf_disk *disk, const char *path, uint64_t salt, hf_err *err)
{
    g_autoptr(GPtrArray) names = list_sorted(disk, path, err);
    if (!names)
        return false;
    bool exists = has_name(names, HF_MANIFEST_NAME);
    for (guint i = 0; i < names->len; i++)
        exists |= g_str_has_suffix(names->pdata[i], SEGMENT_SUFFIX);
    g_autofree char *parent = g_path_get_dirname(path);
    return exists ||
           (disk->make_directory(disk, path, err) && disk->sync_directory(disk, parent, err) &&
            hf_manifest_create(disk, path, &(hf_label){.salt = salt}, err));
}

bool hf_segments_destroy(hf_disk *disk, const char *path, hf_err *err)
{
    g_autoptr(GPtrArray) names = list_sorted(disk, path, err);
    for (guint i = 0; names && i < names->len; i++) {
        g_autofree char *file = g_build_filename(path, names->pdata[i], NULL);
        if (!disk->remove(disk, file, err))
            return false;
    }
    return names && disk->remove(disk, path, err);
}

static bool check_label(const hf_segments *segments, segment *file, uint64_t size, hf_err *err)
{
    char block[HF_BLOCK_BYTES];
    hf_label label;
    if (size < sizeof block)
        return hf_fail(err, HF_E_DAMAGED, "it is too short");
    if (!file->disk->read(file->disk, file->file, 0, block, sizeof block, err) ||
        !hf_label_decode(block, &label, err))
        return false;
    if (label.salt != segments->manifest.salt || label.start != file->start)
        return hf_fail(err, HF_E_DAMAGED, "it belongs elsewhere");
    if (size - sizeof block < label.limit - label.start)
        return hf_fail(err, HF_E_DAMAGED, "it has lost its last %" PRIu64 " bytes",
                       label.limit - label.start - (size - sizeof block));
    file->limit = label.limit;
    return true;
}

static bool open_segment(hf_segments *segments, uint64_t start, uint64_t *limit, hf_err *err)
{
    g_autofree char *path = segment_path(segments, start);
    hf_file handle = 0;
    uint64_t size = 0;
    if (!segments->disk->open(segments->disk, path, &handle, &size, err))
        return false;
    segment *file = segment_new(segments->disk, handle);
    file->start = start;
    g_ptr_array_add(segments->files, file);
    if (!check_label(segments, file, size, err))
        return hf_wrap(err, "%s", path);
    *limit = file->limit;
    return true;
}

/* Opens the files that the manifest covers, and adds the starts of the others to leftovers. */
static bool open_covered(hf_segments *segments, GPtrArray *names, GArray *leftovers, hf_err *err)
{
    const hf_label *manifest = &segments->manifest;
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(uint64_t));
    for (guint i = 0; i < names->len; i++) {
        char *suffix = NULL;
        uint64_t start = g_ascii_strtoull(names->pdata[i], &suffix, 16);
        if (g_str_equal(suffix, SEGMENT_SUFFIX))
            g_array_append_val(starts, start);
    }

    uint64_t covered = manifest->start;
    uint64_t missing_until = manifest->limit;
    for (guint i = 0; i < starts->len; i++) {
        uint64_t start = g_array_index(starts, uint64_t, i);
        bool passed =
            i + 1 < starts->len && g_array_index(starts, uint64_t, i + 1) <= manifest->start;
        if (passed || start >= manifest->limit) {
            g_array_append_val(leftovers, start);
        } else if (start > covered) {
            missing_until = start;
            break;
        } else if (!open_segment(segments, start, &covered, err)) {
            return false;
        }
    }
    if (covered < manifest->limit)
        return hf_fail(err, HF_E_DAMAGED,
                       "%s: the segment files for offsets %016" PRIx64 " to %016" PRIx64
                       " are missing",
                       segments->path, covered, missing_until);
    return true;
}

static bool open_segments(hf_segments *segments, GPtrArray *names, hf_err *err)
{
    g_autoptr(GArray) leftovers = g_array_new(false, false, sizeof(uint64_t));
    if (!open_covered(segments, names, leftovers, err))
        return false;
    for (guint i = 0; i < leftovers->len; i++) {
        g_autofree char *path = segment_path(segments, g_array_index(leftovers, uint64_t, i));
        if (!segments->disk->remove(segments->disk, path, err))
            return false;
    }
    return segments->disk->sync_directory(segments->disk, segments->path, err);
}

hf_segments *hf_segments_open(hf_disk *disk, const char *path, hf_err *err)
{
    g_autoptr(GPtrArray) names = list_sorted(disk, path, err);
    if (!names)
        return NULL;
    if (!has_name(names, HF_MANIFEST_NAME)) {
        hf_err_set(err, HF_E_DAMAGED, "%s/" HF_MANIFEST_NAME " is missing", path);
        return NULL;
    }
    hf_file manifest_file = 0;
    hf_label manifest;
    if (!hf_manifest_open(disk, path, &manifest_file, &manifest, err))
        return NULL;

    hf_segments *segments = g_new(hf_segments, 1);
    *segments = (hf_segments){.disk = disk,
                              .path = g_strdup(path),
                              .manifest_file = manifest_file,
                              .manifest = manifest,
                              .files = g_ptr_array_new_with_free_func(segment_unref)};
    g_mutex_init(&segments->lock);
    if (open_segments(segments, names, err))
        return segments;
    hf_segments_free(segments);
    return NULL;
}

void hf_segments_free(hf_segments *segments)
{
    if (!segments)
        return;
    segments->disk->close(segments->disk, segments->manifest_file);
    for (guint i = 0; i < segments->files->len; i++) /* Whoever opens them next may reuse them. */
        g_atomic_int_inc(&((segment *)segments->files->pdata[i])->era);
    g_ptr_array_unref(segments->files);
    g_mutex_clear(&segments->lock);
    g_free(segments->path);
    g_free(segments);
}

hf_extent hf_segments_extent(hf_segments *segments)
{
    g_mutex_lock(&segments->lock);
    hf_extent extent = {.manifest = segments->manifest};
    for (guint i = 0; i < segments->files->len; i++) {
        const segment *file = segments->files->pdata[i];
        if (i == 0)
            extent.first_limit = file->limit;
        extent.last_bytes = file->limit - file->start;
        extent.largest_bytes = MAX(extent.largest_bytes, extent.last_bytes);
    }
    g_mutex_unlock(&segments->lock);
    return extent;
}

/* The part of a range of offsets that lies in one file. */
typedef struct {
    segment *file; /* A reference; NULL if no file holds the offset. */
    uint64_t segment_start, position;
    size_t size;
} piece;

static piece locate(hf_segments *segments, uint64_t offset, size_t size)
{
    piece found = {0};
    g_mutex_lock(&segments->lock);
    for (guint low = 0, high = segments->files->len; low < high && !found.file;) {
        guint middle = (low + high) / 2;
        segment *file = segments->files->pdata[middle];
        if (offset < file->start)
            high = middle;
        else if (offset >= file->limit)
            low = middle + 1;
        else
            found = (piece){g_atomic_rc_box_acquire(file), file->start,
                            HF_BLOCK_BYTES + offset - file->start, MIN(size, file->limit - offset)};
    }
    g_mutex_unlock(&segments->lock);
    return found;
}

static bool name_file(const hf_segments *segments, uint64_t start, hf_err *err)
{
    g_autofree char *path = segment_path(segments, start);
    return hf_wrap(err, "%s", path);
}

bool hf_segments_write(hf_segments *segments, uint64_t offset, hf_bytes bytes, hf_err *err)
{
    hf_disk *disk = segments->disk;
    for (size_t done = 0; done < bytes.size;) {
        piece part = locate(segments, offset + done, bytes.size - done);
        g_autoptr(segment) file = part.file;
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
        g_autoptr(segment) file = part.file;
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
        g_autoptr(segment) file = part.file;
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

struct hf_stretch {
    GArray *pieces;
};

static const held_piece *held_at(const hf_stretch *stretch, guint index)
{
    return &g_array_index(stretch->pieces, held_piece, index);
}

hf_stretch *hf_segments_hold(hf_segments *segments, uint64_t offset, size_t size)
{
    hf_stretch *stretch = g_new(hf_stretch, 1);
    stretch->pieces = g_array_new(false, false, sizeof(held_piece));
    for (size_t done = 0; done < size;) {
        piece part = locate(segments, offset + done, size - done);
        HF_ASSERT(part.file);
        g_atomic_int_inc(&part.file->holders);
        held_piece held = {part, g_atomic_int_get(&part.file->era)};
        g_array_append_val(stretch->pieces, held);
        done += part.size;
    }
    return stretch;
}

void hf_stretch_free(hf_stretch *stretch)
{
    for (guint i = 0; i < stretch->pieces->len; i++) {
        segment *file = held_at(stretch, i)->piece.file;
        g_atomic_int_add(&file->holders, -1);
        segment_unref(file);
    }
    g_array_unref(stretch->pieces);
    g_free(stretch);
}

hf_stretch_state hf_stretch_get_state(const hf_stretch *stretch)
{
    hf_stretch_state state = HF_STRETCH_KEPT;
    for (guint i = 0; i < stretch->pieces->len; i++) {
        const held_piece *held = held_at(stretch, i);
        if (g_atomic_int_get(&held->piece.file->era) != held->era)
            return HF_STRETCH_LOST;
        if (g_atomic_int_get(&held->piece.file->removed))
            state = HF_STRETCH_DROPPED;
    }
    return state;
}

/* Without err, only from the page cache. */
static bool read_held(const hf_stretch *stretch, size_t position, char *out, size_t size,
                      hf_err *err)
{
    for (guint i = 0; size > 0; i++) {
        const piece *part = &held_at(stretch, i)->piece;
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

bool hf_stretch_read(const hf_stretch *stretch, size_t position, char *out, size_t size,
                     hf_err *err)
{
    return read_held(stretch, position, out, size, err);
}

bool hf_stretch_read_cached(const hf_stretch *stretch, size_t position, char *out, size_t size)
{
    return read_held(stretch, position, out, size, NULL);
}

/* Makes manifest the truth, and appends added, if there is one. */
static bool publish(hf_segments *segments, const hf_label *manifest, segment *added, hf_err *err)
{
    if (!hf_manifest_write(segments->disk, segments->manifest_file, manifest, err))
        return hf_wrap(err, "%s", segments->path);
    g_mutex_lock(&segments->lock);
    segments->manifest = *manifest;
    if (added)
        g_ptr_array_add(segments->files, g_atomic_rc_box_acquire(added));
    g_mutex_unlock(&segments->lock);
    return true;
}

bool hf_segments_mark(hf_segments *segments, uint64_t synced, hf_err *err)
{
    hf_label manifest = segments->manifest;
    manifest.synced = synced;
    return publish(segments, &manifest, NULL, err);
}

/* Labels file, which is not in the list, as the next size bytes. */
static bool label_as_next(hf_segments *segments, segment *file, uint64_t size, hf_err *err)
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

static bool append(hf_segments *segments, segment *file, uint64_t synced, hf_err *err)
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
    g_autofree char *path = segment_path(segments, segments->manifest.limit);
    hf_file handle = 0;
    if (!disk->create(disk, path, &handle, err))
        return false;
    g_autoptr(segment) file = segment_new(disk, handle);
    if (disk->fill(disk, handle, HF_BLOCK_BYTES + size, err) &&
        label_as_next(segments, file, size, err))
        return append(segments, file, synced, err);
    hf_err ignored; /* The next open removes it otherwise. */
    disk->remove(disk, path, &ignored);
    return hf_wrap(err, "%s", path);
}

/* Takes the first file off the list if the manifest has let it go. */
static segment *take_passed(hf_segments *segments)
{
    g_mutex_lock(&segments->lock);
    segment *first = segments->files->pdata[0];
    bool passed = first->limit <= segments->manifest.start;
    if (passed)
        g_ptr_array_steal_index(segments->files, 0);
    g_mutex_unlock(&segments->lock);
    return passed ? first : NULL;
}

static bool recycle(hf_segments *segments, segment *file, const char *path, hf_err *err)
{
    g_autofree char *new_path = segment_path(segments, segments->manifest.limit);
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
        g_autoptr(segment) file = take_passed(segments);
        if (!file)
            return true;
        g_autofree char *path = segment_path(segments, file->start);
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
    hf_disk *disk = segments->disk;
    g_autofree char *path = g_strdup_printf("%s/%016" PRIx64 ".torn", segments->path, offset);
    hf_file file = 0;
    if (!disk->create(disk, path, &file, err))
        return NULL;
    bool kept = disk->write(disk, file, 0, bytes, err) && disk->sync(disk, file, err) &&
                disk->sync_directory(disk, segments->path, err);
    disk->close(disk, file);
    return kept ? g_steal_pointer(&path) : NULL;
}
