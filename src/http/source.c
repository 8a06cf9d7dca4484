/* source.c: a streamed reply's body, from its source to the bytes that are written next. */
#include "base/log.h"
#include "http/exchange.h"

#include <inttypes.h>

/* Less than this waits for more pieces that are ready, so that a small reply is one write. */
enum { GATHERED_BYTES = 16 * HF_KIB };

static void add_piece(hf_call *call, hf_bytes piece)
{
    hf_exchange *now = &call->now;
    if (now->framing == HF_BY_CHUNKS)
        g_string_append_printf(call->reply, "%zx\r\n", piece.size);
    hf_append(call->reply, piece);
    if (now->framing == HF_BY_CHUNKS)
        hf_append(call->reply, HF_LITERAL("\r\n"));
    now->pulled_bytes += piece.size;
    if (now->framing == HF_BY_LENGTH)
        HF_ASSERT(piece.size > 0 && now->pulled_bytes <= now->source->size);
    if (piece.size == 0 || now->pulled_bytes == now->source->size)
        now->source = NULL;
}

bool hf_reply_pull(hf_call *call)
{
    hf_exchange *now = &call->now;
    while (now->source && call->reply->len < GATHERED_BYTES) {
        hf_bytes piece;
        hf_err err;
        if (now->source->pull(now->source, &piece, call->wake, &err)) {
            add_piece(call, piece);
        } else if (err.code == HF_E_AGAIN) {
            break;
        } else {
            hf_log(HF_LOG_WARNING, "a reply to %s is cut off after %" PRIu64 " bytes: %s",
                   call->peer, now->pulled_bytes, err.message);
            return false;
        }
    }
    return true;
}
