/* tunnel.h: buffered connections between nodes. Loop thread only.
 *
 * A tunnel begins as an upgrade on a node's ordinary HTTP or HTTPS port: see tunnel_dial.h and
 * tunnel_answer.h. It has one holder at a time, whose task runs when there is input, room for
 * output, or a loss. It is lost, among other ways, when the node at its far end is gone. */
#pragma once

#include "cluster/cluster.h"
#include "http/acceptor.h"
#include "http/stream.h"

/* Reading pauses at this much input, and a holder adds no output to this much. */
enum { HF_TUNNEL_BUFFER_BYTES = 64 * 1024 };

/* All the tunnels of a node. Embed it, zeroed, and fill in the first group. */
typedef struct {
    uv_loop_t *loop;
    hf_runtime *runtime;
    hf_cluster *cluster;
    hf_seats *seats; /* An answered tunnel takes one. As many again may be dialled. */

    GQueue members, idle;
    GHashTable *idle_by_node;
    size_t dialled;
    size_t unfreed; /* Tunnels and name look-ups that libuv has yet to let go of. */
    hf_tls *tls;    /* For dialling; made when first needed. */
    hf_task sweep;
    int64_t next_warning_ms;
    hf_read_space space;
} hf_tunnels;

/* Logs what went wrong between nodes, unless something else was logged lately. */
void hf_tunnels_warn(hf_tunnels *all, const hf_err *trouble);
void hf_tunnels_drop_idle(hf_tunnels *all);
/* Only once unfreed is 0, as it is soon after the last holder and idle tunnel have gone. */
void hf_tunnels_clear(hf_tunnels *all);

typedef struct {
    /* The holder's. */
    hf_task *wake;
    int64_t node; /* At the far end; 0 while that is unknown. */
    GString *output;

    hf_tunnels *all;
    hf_stream stream;
    GString *input;
    size_t input_start;
    bool dialled, abandoned;
    GList member, idle, idle_for_node;
    int64_t due_ms; /* With no holder: when it is closed. */
    hf_task tend;   /* Stands in for a holder. */
} hf_tunnel;

/* Takes socket. NULL if the system cannot watch it. */
hf_tunnel *hf_tunnel_open(hf_tunnels *all, hf_socket socket, bool dialled, hf_task *wake);
/* Whether another may be dialled. It closes an idle one to make room. */
bool hf_tunnels_make_room(hf_tunnels *all);
/* An idle one to that node, or NULL. */
hf_tunnel *hf_tunnel_reuse(hf_tunnels *all, int64_t node, hf_task *wake);

/* Borrowed until control returns to the loop, even when it has been consumed. */
static inline hf_bytes hf_tunnel_input(const hf_tunnel *tunnel)
{
    return hf_after(hf_bytes_of(tunnel->input), tunnel->input_start);
}

void hf_tunnel_consume(hf_tunnel *tunnel, size_t size);

/* No more input will come. */
static inline bool hf_tunnel_is_lost(const hf_tunnel *tunnel)
{
    return tunnel->stream.drained;
}

/* Why, for a message. */
const char *hf_tunnel_loss(const hf_tunnel *tunnel);

/* These two return whether the kernel has it all. */

/* Writes output. */
bool hf_tunnel_flush(hf_tunnel *tunnel);
/* Writes output and then *rest, from which it takes what it has written or buffered. */
bool hf_tunnel_pour(hf_tunnel *tunnel, hf_bytes *rest);

/* Each of these ends the holder's hold. */

/* Keeps a dialled one, on which nothing is outstanding, for a while. */
void hf_tunnel_keep(hf_tunnel *tunnel);
/* Closes it once the far end has had the output. */
void hf_tunnel_leave(hf_tunnel *tunnel);
void hf_tunnel_close(hf_tunnel *tunnel);
/* Only while nothing is buffered. */
hf_socket hf_tunnel_release(hf_tunnel *tunnel);
