#include "api/body.h"

static bool describe(hf_download *download, const hf_queued *queued, hf_err *err)
{
    hf_body_reply *self = HF_OWNER(download, hf_body_reply, download);
    if (!hf_call_reserve(self->call, download->memory_bytes, err))
        return false;
    hf_bytes type = self->describe(self, queued);
    self->content_type = g_strndup(type.data, type.size);
    return true;
}

static void preview(hf_download *download, hf_bytes piece)
{
    hf_body_reply *self = HF_OWNER(download, hf_body_reply, download);
    self->preview(self, piece);
}

static hf_bytes take(hf_bytes *bytes)
{
    hf_bytes taken = *bytes;
    *bytes = (hf_bytes){0};
    return taken;
}

static bool pull(hf_reply_source *source, hf_bytes *piece, hf_task *wake, hf_err *err)
{
    hf_body_reply *self = HF_OWNER(source, hf_body_reply, source);
    *piece = take(&self->before);
    if (piece->size == 0 && !hf_download_next(&self->download, piece, wake, err))
        return false;
    if (piece->size == 0)
        *piece = take(&self->after);
    return true;
}

static void on_ready(hf_download *download, const hf_err *failure)
{
    hf_body_reply *self = HF_OWNER(download, hf_body_reply, download);
    if (failure) {
        hf_body_reply_end(self);
        self->failed(self, failure);
        return;
    }
    if (self->wrap)
        self->wrap(self);
    size_t wrapping = self->before.size + self->after.size;
    self->source = (hf_reply_source){.size = download->size + wrapping,
                                     .piece_bytes = download->piece_bytes + wrapping,
                                     .pull = pull};
    /* The sender chose the body and its type, so a browser must not run it as a page of ours. */
    hf_reply_header(self->call, "Content-Disposition", HF_LITERAL("attachment"));
    hf_reply_header(self->call, "Content-Security-Policy",
                    HF_LITERAL("sandbox; default-src 'none'"));
    hf_reply_stream(self->call, 200, self->content_type, &self->source);
}

void hf_body_reply_start(hf_body_reply *reply, uint64_t id)
{
    reply->download = (hf_download){.actor = hf_call_actor(reply->call),
                                    .describe = describe,
                                    .preview = reply->preview ? preview : NULL,
                                    .ready = on_ready};
    hf_download_start(hf_call_tenant(reply->call), id, &reply->download);
}

void hf_body_reply_end(hf_body_reply *reply)
{
    hf_download_end(&reply->download);
    g_clear_pointer(&reply->content_type, g_free);
}
