/* backup.c: the data of the whole server or of one tenant, as a stream. */
#include "api/native/handlers.h"

#include "core/backup.h"

typedef struct {
    hf_reply_source source;
    hf_backup *backup;
} download;

static bool pull(hf_reply_source *source, hf_bytes *piece, hf_task *wake, hf_err *err)
{
    return hf_backup_next(HF_OWNER(source, download, source)->backup, piece, wake, err);
}

static void on_ended(void *state, G_GNUC_UNUSED hf_reply_fate fate)
{
    hf_backup_free(((download *)state)->backup);
    g_free(state);
}

static bool reply(hf_call *call, __typeof__(hf_backup_start) *start, hf_tenant *tenant, hf_err *err)
{
    static const hf_call_hooks hooks = {.ended = on_ended};
    download *self = g_new(download, 1);
    *self = (download){.source = {HF_UNKNOWN_SIZE, HF_BACKUP_PIECE_BYTES, pull}};
    hf_call_attach(call, &hooks, self);
    if (!hf_call_reserve(call, HF_BACKUP_MEMORY_BYTES, err))
        return false;
    self->backup = start(hf_call_broker(call), tenant, hf_call_actor(call), err);
    if (!self->backup) {
        hf_call_unreserve(call, HF_BACKUP_MEMORY_BYTES); /* It may be run again. */
        return false;
    }
    hf_reply_header(call, "Content-Disposition", HF_LITERAL("attachment"));
    hf_reply_stream(call, 200, "application/zstd", &self->source);
    return true;
}

bool hf_native_get_backup(hf_call *call, hf_err *err)
{
    return reply(call, hf_backup_start, hf_call_tenant(call), err);
}

bool hf_native_get_tenant_backup(hf_call *call, hf_err *err)
{
    hf_tenant *tenant = hf_call_find_tenant(call, hf_call_parameter(call, "name"), err);
    return tenant && reply(call, hf_backup_start_tenant, tenant, err);
}
