#include "core/backup.h"

#include "base/log.h"
#include "core/backup_format.h"
#include "core/belongings.h"
#include "core/places.h"
#include "core/registry_owner.h"
#include "core/state.h"
#include "journal/duty.h"

#include <zstd.h>

enum { COMPRESSION_LEVEL = 1 };

typedef struct {
    hf_tenant *tenant; /* A reference, if the snapshot needs its journal. */
    hf_snapshot *snapshot;
    hf_backup_entry entry;
} part;

struct hf_backup {
    hf_runtime *runtime;
    GQueue parts; /* Those yet to be read whole. */
    hf_task *wake;
    bool reading, has_read, abandoned, ended;

    hf_work work;       /* The thread owns the parts and what follows while reading. */
    hf_storage *shared; /* Until its journals are captured, which the first read does. */
    GPtrArray *wanted;  /* The paths of those that must be there. */
    bool wants_all;
    GString *plain;
    ZSTD_CCtx *compressor;
    bool part_is_read;
    hf_err failure;
    size_t piece_size;
    char piece[HF_BACKUP_PIECE_BYTES];
};

G_STATIC_ASSERT(ZSTD_COMPRESSBOUND(HF_SNAPSHOT_PIECE_BYTES + HF_KIB) < HF_BACKUP_PIECE_BYTES);

static void free_part(void *data)
{
    part *self = data;
    hf_snapshot_free(self->snapshot);
    hf_tenant_unref(self->tenant);
    g_free(self);
}

static void add_part(hf_backup *self, const char *directory, hf_snapshot *snapshot,
                     hf_tenant *tenant)
{
    part *added = g_new(part, 1);
    *added = (part){tenant ? hf_tenant_ref(tenant) : NULL, snapshot,
                    .entry.extent = hf_snapshot_get_extent(snapshot)};
    g_strlcpy(added->entry.directory, directory, sizeof added->entry.directory);
    g_queue_push_tail(&self->parts, added);
}

static bool add_journal(hf_backup *self, const char *directory, hf_journal *journal,
                        hf_tenant *tenant, hf_err *err)
{
    if (self->shared) {
        g_ptr_array_add(self->wanted, g_strdup(directory));
        return true;
    }
    hf_snapshot *snapshot = hf_snapshot_take(journal, err);
    if (!snapshot)
        return hf_wrap(err, "a backup would not be whole");
    add_part(self, directory, snapshot, tenant);
    return true;
}

/* A tenant whose removal is not synced yet is still in the system journal's snapshot. */
static bool add_everything(hf_backup *self, hf_broker *broker, hf_err *err)
{
    self->wants_all = true;
    if (!add_journal(self, HF_SYSTEM_DIRECTORY, hf_registry_journal(hf_broker_registry(broker)),
                     NULL, err))
        return false;
    for (GTreeNode *node = g_tree_node_first(hf_broker_open_tenants(broker)); node;
         node = g_tree_node_next(node)) {
        hf_tenant *tenant = g_tree_node_value(node);
        bool is_gone = tenant->unlisted && hf_journal_get_health(tenant->journal).closing;
        if (!is_gone && !add_journal(self, g_tree_node_key(node), tenant->journal, tenant, err))
            return false;
    }
    return true;
}

/* With a system journal made for it, since the real one has every tenant's users. */
static bool add_tenant(hf_backup *self, hf_broker *broker, hf_tenant *tenant, hf_err *err)
{
    const hf_registry *registry = hf_broker_registry(broker);
    g_autoptr(GString) records = g_string_new(NULL);
    for (const char *key = NULL; (key = hf_registry_next(registry, "", key));) {
        g_autoptr(json_object) value =
            hf_belonging(self->runtime, tenant->name, key, hf_registry_get(registry, key));
        if (value)
            hf_registry_encode(records, key, hf_json_text(value));
    }
    uint64_t salt = 0;
    hf_random(self->runtime, &salt, sizeof salt);
    uint64_t last_id = hf_journal_last_id(hf_registry_journal(registry));
    add_part(self, HF_SYSTEM_DIRECTORY, hf_snapshot_of_records(salt, last_id, records), NULL);
    return add_journal(self, hf_journal_get_standing(tenant->journal).path, tenant->journal, tenant,
                       err);
}

static void announce_part(hf_backup *self)
{
    const part *first = g_queue_peek_head(&self->parts);
    if (first)
        hf_backup_put_entry(self->plain, &first->entry);
}

static void announce_parts(hf_backup *self)
{
    hf_backup_put_header(self->plain,
                         (hf_backup_header){hf_now_ms(self->runtime), self->parts.length});
    announce_part(self);
}

/* It takes tenants that are newer than this node knows, and leaves what repairs have put aside. */
static bool capture_parts(hf_backup *self, hf_err *err)
{
    hf_storage *storage = g_steal_pointer(&self->shared);
    g_autoptr(GArray) captures =
        storage->capture(storage, self->wants_all ? NULL : self->wanted->pdata[0], err);
    if (!captures)
        return false;
    for (guint i = 0; i < captures->len; i++) {
        const hf_capture *each = &g_array_index(captures, hf_capture, i);
        g_autofree char *path = each->path;
        g_autofree char *tenant = hf_tenant_name_in(path);
        guint index = 0;
        if (g_ptr_array_find_with_equal_func(self->wanted, path, g_str_equal, &index))
            g_ptr_array_remove_index(self->wanted, index);
        if (tenant || g_str_equal(path, HF_SYSTEM_DIRECTORY))
            add_part(self, path, hf_snapshot_of_capture(each), NULL);
        else
            each->bytes->free(each->bytes);
    }
    announce_parts(self);
    return self->wanted->len == 0 || hf_fail(err, HF_E_DAMAGED, "the database has no journal '%s'",
                                             (char *)self->wanted->pdata[0]);
}

/* With no part left, ends the frame. So a backup is whole only once every read is confirmed. */
static void read_piece(hf_work *work)
{
    hf_backup *self = HF_OWNER(work, hf_backup, work);
    if (self->shared && !capture_parts(self, &self->failure))
        return;
    part *first = g_queue_peek_head(&self->parts);
    size_t before = self->plain->len;
    if (first && !hf_snapshot_read(first->snapshot, self->plain, &self->failure)) {
        hf_err_prefix(&self->failure, "%s", first->entry.directory);
        return;
    }
    self->part_is_read = first && self->plain->len == before;
    ZSTD_inBuffer in = {self->plain->str, self->plain->len, 0};
    ZSTD_outBuffer out = {self->piece, sizeof self->piece, 0};
    size_t left =
        ZSTD_compressStream2(self->compressor, &out, &in, first ? ZSTD_e_flush : ZSTD_e_end);
    HF_ASSERT(left == 0);
    self->piece_size = out.pos;
    g_string_truncate(self->plain, 0);
}

static void on_read(hf_work *work)
{
    hf_backup *self = HF_OWNER(work, hf_backup, work);
    self->reading = false;
    self->has_read = true;
    if (self->abandoned)
        hf_backup_free(self);
    else
        hf_task_soon(self->runtime, self->wake);
}

static void destroy(hf_work *work)
{
    hf_backup *self = HF_OWNER(work, hf_backup, work);
    g_queue_clear_full(&self->parts, free_part);
    g_ptr_array_unref(self->wanted);
    g_string_free(self->plain, true);
    ZSTD_freeCCtx(self->compressor);
    g_free(self);
}

/* A full disk is no reason to refuse a backup: the server's log tells of it then. */
static hf_backup *start(hf_broker *broker, hf_tenant *tenant, bool only_tenant,
                        const hf_actor *actor, hf_err *err)
{
    bool is_audited = hf_registry_reserve_beside(hf_broker_registry(broker), err);
    if (!is_audited && err->code != HF_E_DISK_FULL)
        return NULL;
    hf_storage *storage = hf_broker_storage(broker);
    hf_backup *self = g_new0(hf_backup, 1);
    self->runtime = hf_broker_runtime(broker);
    self->work = (hf_work){read_piece, on_read};
    self->shared = hf_storage_is_shared(storage) ? storage : NULL;
    self->wanted = g_ptr_array_new_with_free_func(g_free);
    self->plain = g_string_new(NULL);
    if (!(only_tenant ? add_tenant(self, broker, tenant, err)
                      : add_everything(self, broker, err))) {
        destroy(&self->work);
        return NULL;
    }
    hf_event event = {
        .action = "backup", .destination = hf_text(only_tenant ? tenant->name : NULL), .count = 1};
    if (is_audited)
        hf_broker_audit(broker, tenant->name, actor, &event);
    hf_log(HF_LOG_INFO, "a backup is being taken by %s", actor->user);

    self->compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(self->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(self->compressor, ZSTD_c_checksumFlag, 1);
    if (!self->shared)
        announce_parts(self);
    return self;
}

hf_backup *hf_backup_start(hf_broker *broker, hf_tenant *tenant, const hf_actor *actor, hf_err *err)
{
    return start(broker, tenant, false, actor, err);
}

hf_backup *hf_backup_start_tenant(hf_broker *broker, hf_tenant *tenant, const hf_actor *actor,
                                  hf_err *err)
{
    return start(broker, tenant, true, actor, err);
}

static void let_go(hf_work *work)
{
    for (GList *link = HF_OWNER(work, hf_backup, work)->parts.head; link; link = link->next)
        hf_snapshot_let_go(((part *)link->data)->snapshot);
}

void hf_backup_free(hf_backup *backup)
{
    if (!backup)
        return;
    backup->abandoned = true;
    if (backup->reading)
        return;
    backup->work = (hf_work){let_go, destroy};
    hf_offload(backup->runtime, HF_LANE_READ, &backup->work);
}

static bool confirm_read(hf_backup *self, hf_err *err)
{
    part *first = g_queue_peek_head(&self->parts);
    self->has_read = false;
    self->ended = !first;
    if (first && !hf_snapshot_confirm(first->snapshot, err))
        return false;
    if (self->failure.code != HF_OK) {
        *err = self->failure;
        return false;
    }
    if (self->part_is_read) {
        free_part(g_queue_pop_head(&self->parts));
        announce_part(self);
    }
    return true;
}

bool hf_backup_next(hf_backup *backup, hf_bytes *piece, hf_task *wake, hf_err *err)
{
    *piece = (hf_bytes){backup->piece, 0};
    if (backup->has_read) {
        if (!confirm_read(backup, err))
            return false;
        piece->size = backup->piece_size;
    }
    if (piece->size > 0 || backup->ended)
        return true;
    backup->wake = wake;
    if (!backup->reading) {
        backup->reading = true;
        hf_offload(backup->runtime, HF_LANE_READ, &backup->work);
    }
    return hf_fail(err, HF_E_AGAIN, "the journal is being read from disk");
}
