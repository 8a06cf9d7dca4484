#include "cluster/forward_call.h"

#include "cluster/forward_hop.h"
#include "cluster/tunnel_pursuit.h"

/* Of a streamed reply: the tunnel's input, which a last read may double, and a copy for the client.
 */
enum { MAX_HELD_BYTES = 4 * HF_TUNNEL_BUFFER_BYTES };

typedef struct {
    hf_call *call;
    hf_task task;
    hf_pursuit pursuit;
    hf_hop hop;
    bool decided; /* The call has been answered, or given back. */
    hf_reply_source source;
} forwarded;

static void hurry(void *state)
{
    forwarded *self = state;
    self->hop.hurried = true;
    if (self->hop.tunnel)
        hf_hop_send(&self->hop);
}

static void on_hung_up(void *state)
{
    forwarded *self = state;
    self->hop.hung_up = true;
    if (self->hop.tunnel)
        hf_hop_send(&self->hop);
}

static void ended(void *state, hf_reply_fate fate)
{
    forwarded *self = state;
    hf_hop_end(&self->hop, fate);
    hf_pursuit_clear(&self->pursuit);
    hf_task_cancel(&self->task);
    g_free(self);
}

static bool pull(hf_reply_source *source, hf_bytes *piece, hf_task *wake, hf_err *err)
{
    forwarded *self = HF_OWNER(source, forwarded, source);
    self->hop.tunnel->wake = wake;
    *piece = (hf_bytes){0};
    return self->hop.ended || hf_hop_read(&self->hop, piece, err);
}

static void relay(forwarded *self, hf_bytes start)
{
    static const hf_call_hooks handing_over = {.ended = ended, .needs_listener = true};
    hf_hop *hop = &self->hop;
    if (hop->flags & HF_PART_NEEDS_LISTENER)
        hf_call_change_hooks(self->call, &handing_over);
    if (start.size > 0)
        hf_reply_relay(self->call, start, hop->ended ? NULL : &self->source,
                       hop->flags & HF_PART_ENDS_BY_CLOSING);
}

/* Returns whether it has decided the call. */
static bool try_owner(forwarded *self, hf_err *err)
{
    hf_hop *hop = &self->hop;
    if (!hop->tunnel) {
        const hf_pursuit *pursuit = &self->pursuit;
        if (hf_call_route(self->call)->serverwide &&
            hf_cluster_is_abandoned(pursuit->tunnels->cluster, pursuit->tenant))
            return hf_fail(err, HF_E_UNAVAILABLE, "the tenant has no owner");
        hf_tunnel *tunnel = NULL;
        if (!hf_pursue(&self->pursuit, &tunnel, err))
            return false;
        if (!tunnel) {
            hf_call_give_back(self->call, false);
            return true;
        }
        hf_raw_request request = hf_call_raw_request(self->call);
        hf_hop_begin(hop, tunnel, &request);
    }
    hf_bytes start;
    if (hf_hop_read(hop, &start, err)) {
        relay(self, start);
        return true;
    }
    if (err->code != HF_E_AGAIN)
        hf_hop_end(hop, HF_REPLY_UNSENT);
    if (err->code == HF_E_UNAVAILABLE)
        hf_pursuit_set_back(&self->pursuit, err);
    return false;
}

static void advance(hf_task *task)
{
    forwarded *self = HF_OWNER(task, forwarded, task);
    hf_err err;
    if (self->decided || (self->decided = try_owner(self, &err)) || err.code == HF_E_AGAIN)
        return;
    self->decided = true;
    if (err.code == HF_E_OUTCOME_UNKNOWN && hf_call_method(self->call) != HF_GET)
        hf_err_prefix(&err, "the outcome of this request is unknown, because its tenant's owner "
                            "did not reply");
    else
        err.code = HF_E_UNAVAILABLE;
    if (err.code == HF_E_UNAVAILABLE && hf_call_route(self->call)->serverwide)
        hf_call_give_back(self->call, true);
    else
        hf_refuse(self->call, &err);
}

void hf_forward_call(hf_tunnels *tunnels, hf_call *call, const hf_tenant *tenant)
{
    static const hf_call_hooks hooks = {.hurry = hurry, .hung_up = on_hung_up, .ended = ended};
    forwarded *self = g_new(forwarded, 1);
    *self = (forwarded){.call = call,
                        .task.run = advance,
                        .pursuit = {tunnels, tenant, HF_CARRIES_HTTP, .wake = &self->task},
                        .source = {HF_UNKNOWN_SIZE, MAX_HELD_BYTES, pull}};
    hf_call_attach(call, &hooks, self);
    hf_task_soon(tunnels->runtime, &self->task);
}
