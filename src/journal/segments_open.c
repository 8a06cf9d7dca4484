/* Making and opening a journal's files. Opening stops at the first damage; inspecting
 * takes note of it and keeps what is left. */
#include "base/text.h"
#include "journal/manifest.h"
#include "journal/segment_files.h"

#include <inttypes.h>

bool hf_segments_create(hf_disk *disk, const char *path, uint64_t salt, uint64_t start, hf_err *err)
{
    g_autoptr(GPtrArray) names = hf_disk_list(disk, path, err);
    if (!names)
        return false;
    bool exists = hf_has_name(names, HF_MANIFEST_NAME);
    for (guint i = 0; i < names->len; i++)
        exists |= g_str_has_suffix(names->pdata[i], HF_SEGMENT_SUFFIX);
    g_autofree char *parent = g_path_get_dirname(path);
    return exists ||
           (disk->make_directory(disk, path, err) && disk->sync_directory(disk, parent, err) &&
            hf_manifest_create(disk, path, &(hf_label){salt, start, start, start}, err));
}

static bool tolerate(const hf_segments *segments, const hf_err *err)
{
    if (!segments->damage || err->code == HF_E_CONFLICT)
        return false;
    g_ptr_array_add(segments->damage, g_strdup(err->message));
    return true;
}

static bool read_label(const hf_segment *file, uint64_t size, hf_label *label, hf_err *err)
{
    char block[HF_BLOCK_BYTES];
    if (size < sizeof block)
        return hf_fail(err, HF_E_DAMAGED, "it is too short");
    return file->disk->read(file->disk, file->file, 0, block, sizeof block, err) &&
           hf_label_decode(block, label, err);
}

/* file spans all that its size allows, until its label says less. */
static bool check_label(const hf_segments *segments, hf_segment *file, uint64_t size, hf_err *err)
{
    hf_label label;
    if (!read_label(file, size, &label, err))
        return false;
    if (label.salt != segments->manifest.salt || label.start != file->start)
        return hf_fail(err, HF_E_DAMAGED, "it belongs elsewhere");
    if (file->limit < label.limit)
        return hf_fail(err, HF_E_DAMAGED, "it has lost its last %" PRIu64 " bytes",
                       label.limit - label.start - (size - HF_BLOCK_BYTES));
    file->limit = label.limit;
    return true;
}

static hf_segment *open_file(const hf_segments *segments, uint64_t start, uint64_t *size,
                             hf_err *err)
{
    g_autofree char *path = hf_segment_path(segments, start);
    hf_file handle = 0;
    if (!segments->disk->open(segments->disk, path, &handle, size, err))
        return NULL;
    hf_segment *file = hf_segment_new(segments->disk, handle);
    file->start = start;
    file->limit = start + (MAX(*size / HF_BLOCK_BYTES, 1) - 1) * HF_BLOCK_BYTES;
    return file;
}

/* It must end by *limit, which is then set to where it should. */
static bool open_segment(hf_segments *segments, uint64_t start, uint64_t *limit, hf_err *err)
{
    uint64_t size = 0;
    hf_segment *file = open_file(segments, start, &size, err);
    if (!file)
        return false;
    g_ptr_array_add(segments->files, file);
    if (check_label(segments, file, size, err)) {
        *limit = file->limit;
        return true;
    }
    file->limit = MIN(file->limit, *limit);
    g_autofree char *path = hf_segment_path(segments, start);
    hf_err_prefix(err, "%s", path);
    return tolerate(segments, err);
}

static GArray *list_starts(GPtrArray *names)
{
    GArray *starts = g_array_new(false, false, sizeof(uint64_t));
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        uint64_t start = 0;
        if (strlen(name) > HF_HEX64_LENGTH && hf_parse_hex64(name, &start) &&
            g_str_equal(name + HF_HEX64_LENGTH, HF_SEGMENT_SUFFIX))
            g_array_append_val(starts, start);
    }
    return starts;
}

static bool check_covered(const hf_segments *segments, uint64_t covered, uint64_t until,
                          hf_err *err)
{
    return covered >= until ||
           hf_fail(err, HF_E_DAMAGED,
                   "%s: the segment files for offsets %016" PRIx64 " to %016" PRIx64 " are missing",
                   segments->path, covered, until) ||
           tolerate(segments, err);
}

/* Opens the files that the manifest covers, and adds the starts of the others to leftovers. */
static bool open_covered(hf_segments *segments, GPtrArray *names, GArray *leftovers, hf_err *err)
{
    const hf_label *manifest = &segments->manifest;
    g_autoptr(GArray) starts = list_starts(names);
    uint64_t covered = manifest->start;
    for (guint i = 0; i < starts->len; i++) {
        uint64_t start = g_array_index(starts, uint64_t, i);
        uint64_t next = i + 1 < starts->len ? g_array_index(starts, uint64_t, i + 1) : UINT64_MAX;
        if (next <= manifest->start || start >= manifest->limit) {
            g_array_append_val(leftovers, start);
            continue;
        }
        if (!check_covered(segments, covered, start, err))
            return false;
        covered = MIN(next, manifest->limit);
        if (!open_segment(segments, start, &covered, err))
            return false;
    }
    return check_covered(segments, covered, manifest->limit, err);
}

static bool open_segments(hf_segments *segments, GPtrArray *names, hf_err *err)
{
    g_autoptr(GArray) leftovers = g_array_new(false, false, sizeof(uint64_t));
    if (!open_covered(segments, names, leftovers, err))
        return false;
    for (guint i = 0; i < leftovers->len; i++) {
        g_autofree char *path = hf_segment_path(segments, g_array_index(leftovers, uint64_t, i));
        if (!segments->disk->remove(segments->disk, path, err))
            return false;
    }
    return segments->disk->sync_directory(segments->disk, segments->path, err);
}

static bool check_has_manifest(const char *path, GPtrArray *names, hf_err *err)
{
    return hf_has_name(names, HF_MANIFEST_NAME) ||
           hf_fail(err, HF_E_DAMAGED, "%s/" HF_MANIFEST_NAME " is missing", path);
}

static hf_segments *segments_new(hf_disk *disk, const char *path)
{
    hf_segments *segments = g_new(hf_segments, 1);
    *segments = (hf_segments){.disk = disk,
                              .path = g_strdup(path),
                              .files = g_ptr_array_new_with_free_func(hf_segment_unref)};
    pthread_mutex_init(&segments->lock, NULL);
    return segments;
}

hf_segments *hf_segments_open(hf_disk *disk, const char *path, hf_err *err)
{
    g_autoptr(GPtrArray) names = hf_disk_list(disk, path, err);
    hf_file manifest_file = 0;
    hf_label manifest;
    if (!names || !check_has_manifest(path, names, err) ||
        !hf_manifest_open(disk, path, &manifest_file, &manifest, err))
        return NULL;

    hf_segments *segments = segments_new(disk, path);
    segments->manifest_file = manifest_file;
    segments->manifest = manifest;
    if (open_segments(segments, names, err))
        return segments;
    hf_segments_free(segments);
    return NULL;
}

/* Makes up a manifest that covers all the files. With no label to take the salt from, nothing can
 * be read, and all counts as confirmed. */
static bool guess_manifest(hf_segments *segments, GPtrArray *names, hf_err *err)
{
    g_autoptr(GArray) starts = list_starts(names);
    hf_label *guess = &segments->manifest;
    *guess = (hf_label){.synced = UINT64_MAX};
    for (guint i = 0; i < starts->len; i++) {
        uint64_t size = 0;
        g_autoptr(hf_segment) file =
            open_file(segments, g_array_index(starts, uint64_t, i), &size, err);
        if (!file)
            return false;
        guess->start = i == 0 ? file->start : guess->start;
        guess->limit = file->limit;
        hf_label label;
        if (read_label(file, size, &label, err))
            *guess = (hf_label){label.salt, guess->start, guess->limit, guess->start};
    }
    return true;
}

hf_segments *hf_segments_inspect(hf_disk *disk, const char *path, GPtrArray *damage, hf_err *err)
{
    g_autoptr(GPtrArray) names = hf_disk_list(disk, path, err);
    if (!names)
        return NULL;
    hf_segments *segments = segments_new(disk, path);
    segments->damage = damage;
    g_autoptr(GArray) leftovers = g_array_new(false, false, sizeof(uint64_t));
    bool has_manifest = check_has_manifest(path, names, err) &&
                        hf_manifest_read(disk, path, &segments->manifest, err);
    if ((has_manifest || (tolerate(segments, err) && guess_manifest(segments, names, err))) &&
        open_covered(segments, names, leftovers, err))
        return segments;
    hf_segments_free(segments);
    return NULL;
}

void hf_segments_free(hf_segments *segments)
{
    if (!segments->damage)
        segments->disk->close(segments->disk, segments->manifest_file);
    for (guint i = 0; i < segments->files->len; i++) /* Whoever opens them next may reuse them. */
        g_atomic_int_inc(&((hf_segment *)segments->files->pdata[i])->era);
    g_ptr_array_unref(segments->files);
    pthread_mutex_destroy(&segments->lock);
    g_free(segments->path);
    g_free(segments);
}
