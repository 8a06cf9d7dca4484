#include "sim/disk.h"

#include "base/text.h"

enum { SECTOR_BYTES = 512 };

/* A file, or with no contents a directory. */
typedef struct {
    hf_file number;
    GByteArray *cached, *stored;
    GArray *dirty; /* Of sector numbers; may repeat. */
} node;

/* Removes `from` and adds `to`, atomically. Either may be NULL. */
typedef struct {
    char *directory, *from, *to;
    node *target;
} change;

static sim_disk *sim(hf_disk *disk)
{
    return HF_OWNER(disk, sim_disk, disk);
}

static node *node_of(hf_disk *disk, hf_file file)
{
    return sim(disk)->nodes->pdata[file];
}

static bool by_chance(sim_disk *self, double probability)
{
    return g_rand_double(self->random) < probability;
}

static bool is_powered(sim_disk *self, hf_err *err)
{
    return !self->powered_off || hf_fail(err, HF_E_IO, "the power is off");
}

/* Counts a changing call. One that fails may still have had its effect, so this comes after. */
static bool survives(sim_disk *self, hf_err *err)
{
    self->calls++;
    self->powered_off = self->calls == self->cut_power_at;
    if (self->calls == self->fail_call_at)
        return hf_fail(err, HF_E_IO, "injected fault");
    return is_powered(self, err);
}

static void free_node(void *data)
{
    node *file = data;
    if (file->cached) {
        g_byte_array_unref(file->cached);
        g_byte_array_unref(file->stored);
        g_array_unref(file->dirty);
    }
    g_free(file);
}

static void free_change(void *data)
{
    change *self = data;
    g_free(self->directory);
    g_free(self->from);
    g_free(self->to);
    g_free(self);
}

static void move_contents(GTree *names, const char *from, const char *to)
{
    g_autofree char *prefix = g_strconcat(from, "/", NULL);
    for (GTreeNode *at; (at = g_tree_lower_bound(names, prefix)) &&
                        g_str_has_prefix(g_tree_node_key(at), prefix);) {
        g_autofree char *path = g_strdup(g_tree_node_key(at));
        g_tree_insert(names, g_strconcat(to, path + strlen(from), NULL), g_tree_node_value(at));
        g_tree_remove(names, path);
    }
}

static void apply_change(GTree *names, const change *self)
{
    if (self->from && self->to && !self->target->cached)
        move_contents(names, self->from, self->to);
    if (self->from && g_tree_lookup(names, self->from) == self->target)
        g_tree_remove(names, self->from);
    if (self->to)
        g_tree_insert(names, g_strdup(self->to), self->target);
}

static void change_name(sim_disk *self, const char *from, const char *to, node *target)
{
    change *made = g_new(change, 1);
    *made = (change){g_path_get_dirname(from ? from : to), g_strdup(from), g_strdup(to), target};
    apply_change(self->names, made);
    g_ptr_array_add(self->unsynced_changes, made);
}

static node *add_node(sim_disk *self, const char *path, bool is_file)
{
    node *made = g_new0(node, 1);
    made->number = (hf_file)self->nodes->len;
    if (is_file) {
        made->cached = g_byte_array_new();
        made->stored = g_byte_array_new();
        made->dirty = g_array_new(false, false, sizeof(size_t));
    }
    g_ptr_array_add(self->nodes, made);
    change_name(self, NULL, path, made);
    return made;
}

static node *find(sim_disk *self, const char *path, hf_err *err)
{
    if (!is_powered(self, err))
        return NULL;
    node *found = g_tree_lookup(self->names, path);
    if (!found)
        hf_err_set(err, HF_E_IO, "no such file: %s", path);
    return found;
}

static bool has_parent(GTree *names, const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    return g_str_equal(parent, ".") || g_tree_lookup(names, parent);
}

static bool make_directory(hf_disk *disk, const char *path, hf_err *err)
{
    if (!is_powered(sim(disk), err))
        return false;
    g_assert_true(has_parent(sim(disk)->names, path));
    if (!g_tree_lookup(sim(disk)->names, path))
        add_node(sim(disk), path, false);
    return survives(sim(disk), err);
}

static bool sync_directory(hf_disk *disk, const char *path, hf_err *err)
{
    sim_disk *self = sim(disk);
    if (!is_powered(self, err) || !survives(self, err))
        return false;
    for (guint i = 0; i < self->unsynced_changes->len && !self->ignores_directory_sync;) {
        const change *pending = self->unsynced_changes->pdata[i];
        if (!g_str_equal(pending->directory, path)) {
            i++;
            continue;
        }
        apply_change(self->synced_names, pending);
        g_ptr_array_remove_index(self->unsynced_changes, i);
    }
    return true;
}

static bool list(hf_disk *disk, const char *path, GPtrArray *names, hf_err *err)
{
    for (GTreeNode *at = g_tree_node_first(sim(disk)->names); at; at = g_tree_node_next(at)) {
        g_autofree char *parent = g_path_get_dirname(g_tree_node_key(at));
        if (g_str_equal(parent, path))
            g_ptr_array_insert(names, 0, g_path_get_basename(g_tree_node_key(at)));
    }
    return is_powered(sim(disk), err);
}

static bool rename_file(hf_disk *disk, const char *from, const char *to, hf_err *err)
{
    node *target = find(sim(disk), from, err);
    if (!target)
        return false;
    sim(disk)->renames++;
    change_name(sim(disk), from, to, target);
    return survives(sim(disk), err);
}

static bool remove_file(hf_disk *disk, const char *path, hf_err *err)
{
    node *target = find(sim(disk), path, err);
    if (!target)
        return false;
    sim(disk)->removals++;
    change_name(sim(disk), path, NULL, target);
    return survives(sim(disk), err);
}

static void measure(hf_disk *disk, uint64_t *free_bytes, uint64_t *total_bytes)
{
    *total_bytes = sim(disk)->capacity;
    *free_bytes = *total_bytes - MIN(*total_bytes, sim_disk_used_bytes(sim(disk)));
}

static bool create(hf_disk *disk, const char *path, hf_file *file, hf_err *err)
{
    if (!is_powered(sim(disk), err))
        return false;
    g_assert_true(has_parent(sim(disk)->names, path));
    *file = add_node(sim(disk), path, true)->number;
    return survives(sim(disk), err);
}

static bool open_file(hf_disk *disk, const char *path, hf_file *file, uint64_t *size, hf_err *err)
{
    const node *found = find(sim(disk), path, err);
    if (!found)
        return false;
    *file = found->number;
    *size = found->cached->len;
    return true;
}

static void close_file(G_GNUC_UNUSED hf_disk *disk, G_GNUC_UNUSED hf_file file)
{
}

static void extend(GByteArray *bytes, size_t size)
{
    size_t old_size = bytes->len;
    if (size > old_size)
        memset(g_byte_array_set_size(bytes, (guint)size)->data + old_size, 0, size - old_size);
}

/* With NULL data, writes zeros. */
static bool write_file(hf_disk *disk, hf_file file, uint64_t offset, hf_bytes bytes, hf_err *err)
{
    sim_disk *self = sim(disk);
    node *target = node_of(disk, file);
    size_t end = offset + bytes.size;
    if (!is_powered(self, err))
        return false;
    if (self->capacity && end > target->cached->len &&
        sim_disk_used_bytes(self) + end - target->cached->len > self->capacity)
        return hf_fail(err, HF_E_DISK_FULL, "no space left");
    extend(target->cached, end);
    if (bytes.data && bytes.size > 0)
        memcpy(target->cached->data + offset, bytes.data, bytes.size);
    for (size_t sector = offset / SECTOR_BYTES; sector * SECTOR_BYTES < end; sector++)
        g_array_append_val(target->dirty, sector);
    return survives(self, err);
}

static bool fill(hf_disk *disk, hf_file file, uint64_t size, hf_err *err)
{
    return write_file(disk, file, 0, (hf_bytes){NULL, size}, err);
}

/* Stores each dirty sector with that probability, and forgets that the others were dirty. With
 * garbling, a sector may be caught in the act, and hold neither its old bytes nor its new. */
static void store_dirty(sim_disk *self, node *file, double probability, bool garbling)
{
    for (guint i = 0; i < file->dirty->len; i++) {
        size_t start = g_array_index(file->dirty, size_t, i) * SECTOR_BYTES;
        size_t size = MIN((size_t)SECTOR_BYTES, file->cached->len - start);
        if (probability < 1 && !by_chance(self, probability))
            continue;
        extend(file->stored, start + size);
        uint8_t *sector = file->stored->data + start;
        bool changes = garbling && memcmp(sector, file->cached->data + start, size) != 0;
        memcpy(sector, file->cached->data + start, size);
        if (changes && by_chance(self, 0.02))
            memset(sector + size / 16, 0xa5, size - size / 16);
    }
    g_array_set_size(file->dirty, 0);
}

static bool sync_file(hf_disk *disk, hf_file file, hf_err *err)
{
    sim_disk *self = sim(disk);
    if (!is_powered(self, err))
        return false;
    self->syncs++;
    *self->clock_us += self->sync_us;
    bool synced = survives(self, err);
    /* As on Linux, a failed sync leaves pages that look clean and are not on the disk. */
    if (!self->powered_off && !self->ignores_sync)
        store_dirty(self, node_of(disk, file), synced ? 1 : 0.5, false);
    return synced;
}

static bool read_file(hf_disk *disk, hf_file file, uint64_t offset, char *out, size_t size,
                      hf_err *err)
{
    const GByteArray *bytes = node_of(disk, file)->cached;
    if (offset + size > bytes->len)
        return hf_fail(err, HF_E_IO, "the file ends too early");
    if (sim(disk)->fails_reads)
        return hf_fail(err, HF_E_IO, "injected fault");
    sim(disk)->reads++;
    memcpy(out, bytes->data + offset, size);
    return is_powered(sim(disk), err);
}

static bool read_cached(hf_disk *disk, hf_file file, uint64_t offset, char *out, size_t size)
{
    hf_err ignored;
    return !sim(disk)->cold && read_file(disk, file, offset, out, size, &ignored);
}

sim_disk *sim_disk_new(GRand *random, int64_t *clock_us)
{
    sim_disk *self = g_new0(sim_disk, 1);
    self->disk = (hf_disk){.make_directory = make_directory,
                           .sync_directory = sync_directory,
                           .list = list,
                           .rename = rename_file,
                           .remove = remove_file,
                           .measure = measure,
                           .create = create,
                           .open = open_file,
                           .close = close_file,
                           .fill = fill,
                           .write = write_file,
                           .sync = sync_file,
                           .read = read_file,
                           .read_through = read_file,
                           .read_cached = read_cached};
    self->random = random;
    self->clock_us = clock_us;
    self->names = hf_name_tree_new(g_free, NULL);
    self->synced_names = hf_name_tree_new(g_free, NULL);
    self->nodes = g_ptr_array_new_with_free_func(free_node);
    self->unsynced_changes = g_ptr_array_new_with_free_func(free_change);
    return self;
}

void sim_disk_free(sim_disk *disk)
{
    g_tree_unref(disk->names);
    g_tree_unref(disk->synced_names);
    g_ptr_array_unref(disk->nodes);
    g_ptr_array_unref(disk->unsynced_changes);
    g_free(disk);
}

void sim_disk_restart(sim_disk *disk)
{
    static const double shares_kept[] = {0, 0.5, 0.9, 1};
    double kept = shares_kept[g_rand_int_range(disk->random, 0, G_N_ELEMENTS(shares_kept))];
    for (guint i = 0; i < disk->unsynced_changes->len; i++) {
        if (by_chance(disk, 0.5))
            apply_change(disk->synced_names, disk->unsynced_changes->pdata[i]);
    }
    g_ptr_array_set_size(disk->unsynced_changes, 0);

    g_tree_remove_all(disk->names);
    for (GTreeNode *at = g_tree_node_first(disk->synced_names); at; at = g_tree_node_next(at)) {
        node *file = g_tree_node_value(at);
        if (!has_parent(disk->names, g_tree_node_key(at)))
            continue;
        g_tree_insert(disk->names, g_strdup(g_tree_node_key(at)), file);
        if (!file->cached)
            continue;
        store_dirty(disk, file, kept, kept < 1);
        g_byte_array_set_size(file->cached, 0);
        g_byte_array_append(file->cached, file->stored->data, file->stored->len);
    }
    g_tree_remove_all(disk->synced_names);
    for (GTreeNode *at = g_tree_node_first(disk->names); at; at = g_tree_node_next(at))
        g_tree_insert(disk->synced_names, g_strdup(g_tree_node_key(at)), g_tree_node_value(at));
    disk->powered_off = false;
    disk->cut_power_at = 0;
}

uint64_t sim_disk_used_bytes(const sim_disk *disk)
{
    uint64_t bytes = 0;
    for (GTreeNode *at = g_tree_node_first(disk->names); at; at = g_tree_node_next(at)) {
        const node *file = g_tree_node_value(at);
        bytes += file->cached ? file->cached->len : 0;
    }
    return bytes;
}

GPtrArray *sim_disk_paths(const sim_disk *disk)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (GTreeNode *at = g_tree_node_first(disk->names); at; at = g_tree_node_next(at)) {
        if (((const node *)g_tree_node_value(at))->cached)
            g_ptr_array_add(paths, g_strdup(g_tree_node_key(at)));
    }
    return paths;
}

GByteArray *sim_disk_contents(sim_disk *disk, const char *path)
{
    return ((node *)g_tree_lookup(disk->names, path))->cached;
}
