#include "api/spool.h"

static bool add_at(hf_spool *spool, int position, GString *text, hf_err *err)
{
    if (text->len == 0)
        return true;
    if (!hf_call_reserve(spool->call, text->len, err))
        return false;
    g_queue_push_nth(&spool->pieces, g_bytes_new(text->str, text->len), position);
    spool->source.size += text->len;
    spool->source.piece_bytes = MAX(spool->source.piece_bytes, text->len);
    g_string_truncate(text, 0);
    return true;
}

bool hf_spool_add(hf_spool *spool, GString *text, hf_err *err)
{
    return add_at(spool, -1, text, err);
}

bool hf_spool_add_first(hf_spool *spool, GString *text, hf_err *err)
{
    return add_at(spool, 0, text, err);
}

static bool pull(hf_reply_source *source, hf_bytes *piece, G_GNUC_UNUSED hf_task *wake,
                 G_GNUC_UNUSED hf_err *err)
{
    hf_spool *spool = HF_OWNER(source, hf_spool, source);
    g_bytes_unref(spool->pulled);
    spool->pulled = g_queue_pop_head(&spool->pieces);
    piece->data = g_bytes_get_data(spool->pulled, &piece->size);
    hf_call_unreserve(spool->call, piece->size);
    return true;
}

void hf_spool_reply(hf_spool *spool, int status, const char *content_type)
{
    spool->source.pull = pull;
    hf_reply_stream(spool->call, status, content_type, &spool->source);
}

void hf_spool_clear(hf_spool *spool)
{
    g_bytes_unref(spool->pulled);
    g_queue_clear_full(&spool->pieces, (GDestroyNotify)g_bytes_unref);
}
