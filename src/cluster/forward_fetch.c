#include "cluster/forward_fetch.h"

#include "cluster/forward_hop.h"
#include "cluster/tunnel_dial.h"

struct hf_fetch {
    hf_raw_request request;
    GString *head;
    hf_dial *dial;
    hf_hop hop;
    int status;
};

hf_fetch *hf_fetch_start(hf_tunnels *tunnels, const hf_node *node, const hf_call *call,
                         const char *target, const char *headers, hf_task *wake)
{
    hf_fetch *self = g_new0(hf_fetch, 1);
    hf_bytes token = hf_call_token(call);
    /* HTTP/1.0, so that the body comes without chunks. */
    self->head = g_string_new(NULL);
    g_string_printf(self->head, "GET %s HTTP/1.0\r\n%sAuthorization: %s", target,
                    headers ? headers : "", token.data ? "Bearer " : "");
    hf_append(self->head, token.data ? token : hf_call_header(call, "Authorization"));
    g_string_append(self->head, "\r\n\r\n");
    self->request = (hf_raw_request){.head = hf_bytes_of(self->head),
                                     .peer = hf_call_peer(call),
                                     .secure = hf_call_is_secure(call)};

    hf_tunnel *idle = hf_tunnel_reuse(tunnels, node->id, wake);
    if (idle) {
        hf_hop_begin(&self->hop, idle, &self->request);
        hf_task_soon(tunnels->runtime, wake);
    } else {
        self->dial = hf_dial_start(tunnels, node, HF_CARRIES_HTTP, NULL, wake);
    }
    return self;
}

static bool take_head(hf_fetch *self, hf_bytes *piece, hf_err *err)
{
    const char *end = memmem(piece->data, piece->size, "\r\n\r\n", 4);
    if (!end)
        return hf_fail(err, HF_E_UNAVAILABLE, "another node's reply has too long a head");
    self->status = (int)g_ascii_strtoll(piece->data + strlen("HTTP/1.1 "), NULL, 10);
    *piece = hf_after(*piece, (size_t)(end + 4 - piece->data));
    return true;
}

static bool read_piece(hf_fetch *fetch, hf_bytes *piece, hf_err *err)
{
    if (!fetch->hop.tunnel) {
        hf_tunnel *tunnel = hf_dial_result(fetch->dial, err);
        if (!tunnel)
            return false;
        hf_hop_begin(&fetch->hop, tunnel, &fetch->request);
    }
    for (*piece = (hf_bytes){0}; piece->size == 0 && !(fetch->hop.ended && fetch->status);) {
        if (!hf_hop_read(&fetch->hop, piece, err) ||
            (!fetch->status && !take_head(fetch, piece, err)))
            return false;
    }
    return true;
}

bool hf_fetch_read(hf_fetch *fetch, hf_bytes *piece, hf_err *err)
{
    if (read_piece(fetch, piece, err))
        return true;
    if (err->code != HF_E_AGAIN)
        err->code = HF_E_UNAVAILABLE;
    return false;
}

int hf_fetch_status(const hf_fetch *fetch)
{
    return fetch->status;
}

void hf_fetch_free(hf_fetch *fetch)
{
    if (!fetch)
        return;
    hf_hop_end(&fetch->hop, HF_REPLY_UNSENT);
    g_clear_pointer(&fetch->dial, hf_dial_free);
    sodium_memzero(fetch->head->str, fetch->head->len);
    g_string_free(fetch->head, true);
    g_free(fetch);
}
