#include "core/backup.h"

#include "base/log.h"
#include "core/backup_format.h"
#include "core/logs.h"
#include "core/places.h"
#include "core/registry_owner.h"
#include "core/state.h"

#include <zstd.h>

enum { COMPRESSION_LEVEL = 1 };

typedef struct {
    hf_tenant *tenant; /* A reference; NULL for the system journal. */
    hf_snapshot *snapshot;
    hf_backup_entry entry;
} part;

struct hf_backup {
    hf_runtime *runtime;
    GQueue parts; /* Those yet to be read whole. */
    hf_task *wake;
    bool reading, has_read, abandoned, ended;

    hf_work work; /* The thread owns the first part and what follows while reading. */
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

static bool add_part(hf_backup *self, const char *directory, hf_journal *journal, hf_tenant *tenant,
                     hf_err *err)
{
    hf_snapshot *snapshot = hf_snapshot_take(journal, err);
    if (!snapshot)
        return hf_wrap(err, "a backup would not be whole");
    part *added = g_new(part, 1);
    *added = (part){tenant ? hf_tenant_ref(tenant) : NULL, snapshot,
                    .entry.extent = hf_snapshot_get_extent(snapshot)};
    g_strlcpy(added->entry.directory, directory, sizeof added->entry.directory);
    g_queue_push_tail(&self->parts, added);
    return true;
}

/* A tenant whose removal is not synced yet is still in the system journal's snapshot. */
static bool add_parts(hf_backup *self, hf_broker *broker, hf_err *err)
{
    if (!add_part(self, HF_SYSTEM_DIRECTORY, hf_registry_journal(hf_broker_registry(broker)), NULL,
                  err))
        return false;
    for (GTreeNode *node = g_tree_node_first(hf_broker_open_tenants(broker)); node;
         node = g_tree_node_next(node)) {
        hf_tenant *tenant = g_tree_node_value(node);
        bool is_gone = tenant->unlisted && hf_journal_get_health(tenant->journal).closing;
        if (!is_gone && !add_part(self, g_tree_node_key(node), tenant->journal, tenant, err))
            return false;
    }
    return true;
}

/* A full disk is no reason to refuse a backup: the server's log tells of it then. */
static bool audit(hf_tenant *tenant, const hf_actor *actor, hf_err *err)
{
    if (hf_tenant_reserve_growth(tenant, HF_AUDIT_BYTES, err))
        hf_audit_write(tenant, actor, &(hf_event){.action = "backup", .count = 1}, 0, NULL);
    else if (err->code != HF_E_DISK_FULL && err->code != HF_E_MEMORY_FULL)
        return false;
    hf_log(HF_LOG_INFO, "a backup is being taken by %s", actor->user);
    return true;
}

/* With no part left, ends the frame. So a backup is whole only once every read is confirmed. */
static void read_piece(hf_work *work)
{
    hf_backup *self = HF_OWNER(work, hf_backup, work);
    part *first = g_queue_peek_head(&self->parts);
    size_t before = self->plain->len;
    if (first && !hf_snapshot_read(first->snapshot, self->plain, &self->failure))
        return;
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

static void announce_part(hf_backup *self)
{
    const part *first = g_queue_peek_head(&self->parts);
    if (first)
        hf_backup_put_entry(self->plain, &first->entry);
}

static void destroy(hf_work *work)
{
    hf_backup *self = HF_OWNER(work, hf_backup, work);
    g_queue_clear_full(&self->parts, free_part);
    g_string_free(self->plain, true);
    ZSTD_freeCCtx(self->compressor);
    g_free(self);
}

hf_backup *hf_backup_start(hf_broker *broker, hf_tenant *tenant, const hf_actor *actor, hf_err *err)
{
    hf_backup *self = g_new0(hf_backup, 1);
    self->runtime = hf_broker_runtime(broker);
    self->work = (hf_work){read_piece, on_read};
    self->plain = g_string_new(NULL);
    if (!add_parts(self, broker, err) || !audit(tenant, actor, err)) {
        destroy(&self->work);
        return NULL;
    }
    self->compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(self->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(self->compressor, ZSTD_c_checksumFlag, 1);
    hf_backup_put_header(self->plain,
                         (hf_backup_header){hf_now_ms(self->runtime), self->parts.length});
    announce_part(self);
    return self;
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
