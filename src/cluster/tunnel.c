#include "cluster/tunnel.h"

#include "base/log.h"
#include "http/buffer.h"

enum {
    SWEEP_MS = 250,
    IDLE_MS = 10000,
    LEAVING_MS = 2000,
    WARNING_INTERVAL_MS = 10000,
    MAX_TURN_BYTES = 1024 * 1024, /* Before other connections get their share. */
};

typedef struct {
    int64_t node;
    GQueue tunnels; /* Oldest first. */
} pool;

static int64_t now_ms(const hf_tunnels *all)
{
    return (int64_t)uv_now(all->loop);
}

/* Reading and writing. */

static void regulate(hf_tunnel *tunnel)
{
    hf_stream_pause(&tunnel->stream, hf_tunnel_input(tunnel).size >= HF_TUNNEL_BUFFER_BYTES);
}

static void on_changed(hf_stream *stream)
{
    hf_tunnel *tunnel = HF_OWNER(stream, hf_tunnel, stream);
    hf_task_soon(tunnel->all->runtime, tunnel->wake);
}

static void drop_consumed(hf_tunnel *tunnel)
{
    g_string_erase(tunnel->input, 0, (gssize)tunnel->input_start);
    tunnel->input_start = 0;
}

static void on_received(hf_stream *stream, hf_bytes bytes)
{
    hf_tunnel *tunnel = HF_OWNER(stream, hf_tunnel, stream);
    drop_consumed(tunnel);
    hf_append(tunnel->input, bytes);
    regulate(tunnel);
    on_changed(stream);
}

void hf_tunnel_consume(hf_tunnel *tunnel, size_t size)
{
    tunnel->input_start += size;
    regulate(tunnel);
}

const char *hf_tunnel_loss(const hf_tunnel *tunnel)
{
    return tunnel->abandoned            ? "it is no longer in the cluster"
           : tunnel->stream.handshaking ? "the connection or its TLS handshake failed"
           : tunnel->stream.failed      ? "the connection failed"
                                        : "it closed the connection";
}

bool hf_tunnel_flush(hf_tunnel *tunnel)
{
    GString *output = tunnel->output;
    size_t sent = 0;
    for (size_t size = 1; size > 0 && sent < output->len; sent += size)
        size = hf_stream_write(&tunnel->stream, hf_after(hf_bytes_of(output), sent));
    g_string_erase(output, 0, (gssize)sent);
    return output->len == 0;
}

bool hf_tunnel_pour(hf_tunnel *tunnel, hf_bytes *rest)
{
    for (size_t poured = 0; poured < MAX_TURN_BYTES;) {
        size_t room = HF_TUNNEL_BUFFER_BYTES - MIN(tunnel->output->len, HF_TUNNEL_BUFFER_BYTES);
        hf_bytes piece = {rest->data, MIN(rest->size, room)};
        hf_append(tunnel->output, piece);
        *rest = hf_after(*rest, piece.size);
        poured += piece.size;
        if (!hf_tunnel_flush(tunnel))
            return false;
        if (rest->size == 0)
            return true;
    }
    hf_task_yield(tunnel->all->runtime, tunnel->wake);
    return false;
}

/* Without a holder. */

static pool *pool_of(const hf_tunnels *all, int64_t node)
{
    return all->idle_by_node ? g_hash_table_lookup(all->idle_by_node, &node) : NULL;
}

static void leave_pool(hf_tunnel *tunnel)
{
    hf_tunnels *all = tunnel->all;
    g_queue_unlink(&pool_of(all, tunnel->node)->tunnels, &tunnel->idle_for_node);
    g_queue_unlink(&all->idle, &tunnel->idle);
    tunnel->idle.data = NULL;
}

static void take_over(hf_tunnel *tunnel, void (*tend)(hf_task *), int64_t for_ms)
{
    tunnel->tend.run = tend;
    tunnel->wake = &tunnel->tend;
    tunnel->due_ms = now_ms(tunnel->all) + for_ms;
}

/* The far end speaks unasked only to say that it is stopping. */
static bool is_usable(hf_tunnel *tunnel)
{
    return hf_tunnel_flush(tunnel) && !tunnel->stream.hung_up && hf_tunnel_input(tunnel).size == 0;
}

static void tend_idle(hf_task *task)
{
    hf_tunnel *tunnel = HF_OWNER(task, hf_tunnel, tend);
    if (!is_usable(tunnel))
        hf_tunnel_close(tunnel);
}

void hf_tunnel_keep(hf_tunnel *tunnel)
{
    hf_tunnels *all = tunnel->all;
    if (!is_usable(tunnel)) {
        hf_tunnel_leave(tunnel);
        return;
    }
    if (!all->idle_by_node)
        all->idle_by_node = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    pool *kept = pool_of(all, tunnel->node);
    if (!kept) {
        kept = g_new0(pool, 1);
        kept->node = tunnel->node;
        g_hash_table_insert(all->idle_by_node, &kept->node, kept);
    }
    take_over(tunnel, tend_idle, IDLE_MS);
    tunnel->idle.data = tunnel->idle_for_node.data = tunnel;
    g_queue_push_tail_link(&all->idle, &tunnel->idle);
    g_queue_push_tail_link(&kept->tunnels, &tunnel->idle_for_node);
}

/* The newest, so that those of a past burst expire. */
hf_tunnel *hf_tunnel_reuse(hf_tunnels *all, int64_t node, hf_task *wake)
{
    pool *kept = pool_of(all, node);
    for (hf_tunnel *tunnel; kept && (tunnel = g_queue_peek_tail(&kept->tunnels));) {
        if (is_usable(tunnel)) {
            leave_pool(tunnel);
            hf_task_cancel(&tunnel->tend);
            tunnel->wake = wake;
            return tunnel;
        }
        hf_tunnel_close(tunnel);
    }
    return NULL;
}

/* Closing with unread input would reset the connection, which can destroy output on its way. */
static void tend_leaving(hf_task *task)
{
    hf_tunnel *tunnel = HF_OWNER(task, hf_tunnel, tend);
    hf_stream *stream = &tunnel->stream;
    hf_tunnel_consume(tunnel, hf_tunnel_input(tunnel).size);
    if (hf_tunnel_flush(tunnel) && !stream->finished)
        hf_stream_finish(stream);
    if (stream->failed || (stream->drained && stream->finished))
        hf_tunnel_close(tunnel);
}

void hf_tunnel_leave(hf_tunnel *tunnel)
{
    take_over(tunnel, tend_leaving, LEAVING_MS);
    tend_leaving(&tunnel->tend);
}

static void inspect(hf_tunnel *tunnel)
{
    hf_tunnels *all = tunnel->all;
    const hf_node *node = hf_cluster_node(all->cluster, tunnel->node);
    if ((tunnel->wake == &tunnel->tend && now_ms(all) >= tunnel->due_ms) ||
        (tunnel->idle.data && (!node || node->leaving))) {
        hf_tunnel_close(tunnel);
    } else if (tunnel->node && !node && !tunnel->stream.failed) {
        tunnel->abandoned = true;
        hf_stream_abort(&tunnel->stream);
        on_changed(&tunnel->stream);
    } else if (hf_tunnel_input(tunnel).size == 0 && tunnel->output->len == 0) {
        tunnel->input_start = 0;
        hf_buffer_recycle(&tunnel->input);
        hf_buffer_recycle(&tunnel->output);
    }
}

static gboolean is_empty_pool(G_GNUC_UNUSED void *node, void *kept, G_GNUC_UNUSED void *unused)
{
    return g_queue_is_empty(&((pool *)kept)->tunnels);
}

static void sweep(hf_task *task)
{
    hf_tunnels *all = HF_OWNER(task, hf_tunnels, sweep);
    for (GList *link = all->members.head, *next; link; link = next) {
        next = link->next;
        inspect(link->data);
    }
    if (all->idle_by_node)
        g_hash_table_foreach_remove(all->idle_by_node, is_empty_pool, NULL);
    if (all->members.head)
        hf_task_after(all->runtime, task, SWEEP_MS);
}

/* Beginning and ending. */

static size_t *count_of(const hf_tunnel *tunnel)
{
    return tunnel->dialled ? &tunnel->all->dialled : &tunnel->all->seats->taken;
}

static void on_closed(hf_stream *stream)
{
    hf_tunnel *tunnel = HF_OWNER(stream, hf_tunnel, stream);
    tunnel->all->unfreed--;
    g_string_free(tunnel->input, true);
    g_string_free(tunnel->output, true);
    g_free(tunnel);
}

hf_tunnel *hf_tunnel_open(hf_tunnels *all, hf_socket socket, bool dialled, hf_task *wake)
{
    static const hf_stream_events events = {on_received, on_changed, on_closed};
    hf_tunnel *tunnel = g_new(hf_tunnel, 1);
    *tunnel = (hf_tunnel){.wake = wake,
                          .all = all,
                          .stream = {.events = &events, .space = &all->space},
                          .dialled = dialled,
                          .member.data = tunnel};
    if (!hf_stream_open(&tunnel->stream, all->loop, socket)) {
        g_free(tunnel);
        return NULL;
    }
    tunnel->input = g_string_new(NULL);
    tunnel->output = g_string_new(NULL);
    ++*count_of(tunnel);
    all->unfreed++;
    g_queue_push_tail_link(&all->members, &tunnel->member);
    all->sweep.run = sweep;
    if (!hf_task_is_scheduled(&all->sweep))
        hf_task_after(all->runtime, &all->sweep, SWEEP_MS);
    return tunnel;
}

bool hf_tunnels_make_room(hf_tunnels *all)
{
    if (all->dialled >= all->seats->max && all->idle.head)
        hf_tunnel_close(all->idle.head->data);
    return all->dialled < all->seats->max;
}

void hf_tunnel_close(hf_tunnel *tunnel)
{
    if (tunnel->idle.data)
        leave_pool(tunnel);
    --*count_of(tunnel);
    g_queue_unlink(&tunnel->all->members, &tunnel->member);
    hf_task_cancel(&tunnel->tend);
    hf_stream_close(&tunnel->stream);
}

hf_socket hf_tunnel_release(hf_tunnel *tunnel)
{
    hf_socket socket = hf_stream_release(&tunnel->stream);
    hf_tunnel_close(tunnel);
    return socket;
}

void hf_tunnels_warn(hf_tunnels *all, const hf_err *trouble)
{
    if (now_ms(all) < all->next_warning_ms)
        return;
    all->next_warning_ms = now_ms(all) + WARNING_INTERVAL_MS;
    hf_log(HF_LOG_WARNING, "%s", trouble->message);
}

void hf_tunnels_drop_idle(hf_tunnels *all)
{
    while (all->idle.head)
        hf_tunnel_close(all->idle.head->data);
}

void hf_tunnels_clear(hf_tunnels *all)
{
    hf_task_cancel(&all->sweep);
    g_clear_pointer(&all->idle_by_node, g_hash_table_unref);
    hf_tls_free(all->tls);
}
