#include "api/native/long_bodies.h"

#include "base/json.h"
#include "base/json_writer.h"
#include "core/value_json.h"

enum {
    LONG_BYTES = 512 * 1024,
    PIECE_BYTES = 3 * 16 * 1024, /* Base64 then needs no padding between pieces. */
    MOST_GROWTH = 6,             /* Of a control character, when it is escaped. */
};

typedef struct {
    size_t place; /* In the frame. */
    bool is_text;
    hf_bytes rest;
    char bytes[];
} long_body;

struct hf_long_bodies {
    GQueue waiting;
    size_t copied_bytes;
    GString *frame; /* The reply without them. */
    size_t frame_sent;
    GString *piece;
    hf_reply_source source;
};

bool hf_has_long_body(const hf_queued *queued)
{
    const hf_message *message = &queued->message;
    return message->body.size >= LONG_BYTES && !queued->damaged && !hf_has_json_items(message);
}

void hf_long_bodies_add(hf_long_bodies **bodies, GString *out, const hf_message *message)
{
    if (!*bodies)
        *bodies = g_new0(hf_long_bodies, 1);
    size_t size = message->body.size;
    long_body *body = g_malloc(sizeof *body + size);
    body->is_text = message->kind == HF_BODY_TEXT;
    body->rest = (hf_bytes){memcpy(body->bytes, message->body.data, size), size};
    g_queue_push_tail(&(*bodies)->waiting, body);
    (*bodies)->copied_bytes += size;

    g_string_truncate(out, out->len - 1); /* The message's closing brace. */
    hf_write_open(out, body->is_text ? "body" : "bodyBase64", '"');
    body->place = out->len;
    hf_append(out, HF_LITERAL("\"}"));
}

static hf_bytes encode_piece(hf_long_bodies *self, long_body *body)
{
    hf_bytes plain = {body->rest.data, MIN(body->rest.size, (size_t)PIECE_BYTES)};
    (body->is_text ? hf_json_append_escaped : hf_append_base64)(g_string_truncate(self->piece, 0),
                                                                plain);
    body->rest = hf_after(body->rest, plain.size);
    if (body->rest.size == 0)
        g_free(g_queue_pop_head(&self->waiting));
    return hf_bytes_of(self->piece);
}

static bool pull(hf_reply_source *source, hf_bytes *piece, G_GNUC_UNUSED hf_task *wake,
                 G_GNUC_UNUSED hf_err *err)
{
    hf_long_bodies *self = HF_OWNER(source, hf_long_bodies, source);
    long_body *next = g_queue_peek_head(&self->waiting);
    size_t end = next ? next->place : self->frame->len;
    if (next && self->frame_sent == end) {
        *piece = encode_piece(self, next);
    } else {
        *piece = (hf_bytes){self->frame->str + self->frame_sent, end - self->frame_sent};
        self->frame_sent = end;
    }
    return true;
}

void hf_long_bodies_reply(hf_long_bodies *bodies, hf_call *call, GString *out)
{
    hf_write_close(out, '}');
    bodies->frame = out;
    bodies->piece = g_string_new(NULL);
    bodies->source =
        (hf_reply_source){.size = HF_UNKNOWN_SIZE,
                          .piece_bytes = MAX(out->len, (size_t)PIECE_BYTES * MOST_GROWTH),
                          .pull = pull};
    hf_err err;
    if (hf_call_reserve(call, bodies->copied_bytes + out->len, &err))
        hf_reply_stream(call, 200, "application/json", &bodies->source);
    else
        hf_refuse(call, &err);
}

void hf_long_bodies_free(hf_long_bodies *bodies)
{
    if (!bodies)
        return;
    g_queue_clear_full(&bodies->waiting, g_free);
    if (bodies->frame) {
        g_string_free(bodies->frame, true);
        g_string_free(bodies->piece, true);
    }
    g_free(bodies);
}
