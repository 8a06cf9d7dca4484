#include "cluster/forward_hop.h"

/* A reply is held back until this much of it is here, so that a short one is never cut off. */
enum { FIRST_PIECE_BYTES = HF_TUNNEL_BUFFER_BYTES / 2 };

void hf_hop_begin(hf_hop *hop, hf_tunnel *tunnel, const hf_raw_request *request)
{
    *hop = (hf_hop){hop->hurried, hop->hung_up, tunnel, .unsent = {request->body}};
    char chunk_line[24] = "";
    if (request->chunked && request->body.size > 0) {
        g_snprintf(chunk_line, sizeof chunk_line, "%zx\r\n", request->body.size);
        hop->unsent[1] = HF_LITERAL("\r\n0\r\n\r\n");
    } else if (request->chunked) {
        hop->unsent[1] = HF_LITERAL("0\r\n\r\n");
    }
    hf_envelope envelope = {HF_NOTE_CALL, .secure = request->secure ? 1 : 0};
    g_strlcpy(envelope.peer, request->peer, sizeof envelope.peer);
    hf_store_u64(envelope.size, request->head.size + strlen(chunk_line) + request->body.size +
                                    hop->unsent[1].size);
    hf_append(tunnel->output, (hf_bytes){(const char *)&envelope, sizeof envelope});
    hf_append(tunnel->output, request->head);
    hf_append(tunnel->output, hf_text(chunk_line));
}

static void tell(hf_hop *hop, char note, bool due, bool *told)
{
    if (due && !*told)
        g_string_append_c(hop->tunnel->output, note);
    *told |= due;
}

void hf_hop_send(hf_hop *hop)
{
    hop->sent = hop->sent || (hf_tunnel_pour(hop->tunnel, &hop->unsent[0]) &&
                              hf_tunnel_pour(hop->tunnel, &hop->unsent[1]));
    if (hop->sent) {
        tell(hop, HF_NOTE_HURRY, hop->hurried, &hop->told_hurry);
        tell(hop, HF_NOTE_HUNG_UP, hop->hung_up, &hop->told_hang_up);
        hf_tunnel_flush(hop->tunnel);
    }
}

static bool fail_at_node(const hf_hop *hop, hf_code code, const char *reason, hf_err *err)
{
    const hf_node *node = hf_cluster_node(hop->tunnel->all->cluster, hop->tunnel->node);
    return hf_fail(err, code, "%s%s: %s", node ? "the node " : "another node",
                   node ? node->url : "", reason);
}

/* The owner runs nothing before it has the request's last byte. */
static bool fail_for_want_of_input(const hf_hop *hop, hf_err *err)
{
    if (!hf_tunnel_is_lost(hop->tunnel)) {
        err->code = HF_E_AGAIN;
        return false;
    }
    return fail_at_node(hop, hop->sent ? HF_E_OUTCOME_UNKNOWN : HF_E_UNAVAILABLE,
                        hf_tunnel_loss(hop->tunnel), err);
}

static bool read_part_header(hf_hop *hop, hf_err *err)
{
    hf_part_header header;
    hf_bytes input = hf_tunnel_input(hop->tunnel);
    if (input.size < sizeof header)
        return fail_for_want_of_input(hop, err);
    memcpy(&header, input.data, sizeof header);
    hf_tunnel_consume(hop->tunnel, sizeof header);
    hop->flags = header.flags;
    hop->unread = hf_load_u64(header.size);
    hop->ended = hop->flags & HF_PART_DECLINED;
    return !hop->ended || fail_at_node(hop, HF_E_UNAVAILABLE, "it has declined the call", err);
}

bool hf_hop_read(hf_hop *hop, hf_bytes *piece, hf_err *err)
{
    hf_hop_send(hop);
    if (hop->unread == 0 && !read_part_header(hop, err))
        return false;
    hf_bytes input = hf_tunnel_input(hop->tunnel);
    if (input.size < MIN(hop->unread, hop->answered ? 1 : FIRST_PIECE_BYTES))
        return fail_for_want_of_input(hop, err);
    *piece = (hf_bytes){input.data, MIN(input.size, hop->unread)};
    hf_tunnel_consume(hop->tunnel, piece->size);
    hop->unread -= piece->size;
    hop->answered = true;
    hop->ended = hop->unread == 0 && (hop->flags & HF_PART_LAST);
    return true;
}

void hf_hop_end(hf_hop *hop, hf_reply_fate fate)
{
    hf_tunnel *tunnel = g_steal_pointer(&hop->tunnel);
    if (!tunnel)
        return;
    if (!hop->sent) {
        hf_tunnel_close(tunnel);
        return;
    }
    if (!hop->ended || (hop->flags & HF_PART_NEEDS_LISTENER))
        g_string_append_c(tunnel->output, (char)(HF_NOTE_FATE + fate));
    /* A node that has declined may be stopping, and would read no more. */
    if (hop->ended && hop->answered)
        hf_tunnel_keep(tunnel);
    else
        hf_tunnel_leave(tunnel);
}
