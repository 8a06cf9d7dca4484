#include "cluster/tunnel_pursuit.h"

enum { FIRST_PAUSE_MS = 5, LONGEST_PAUSE_MS = 200 };

/* If so, err becomes HF_E_AGAIN; otherwise the last word. */
static bool may_wait(hf_pursuit *pursuit, hf_err *err)
{
    bool patient = (int64_t)uv_now(pursuit->tunnels->loop) < pursuit->until_ms;
    if (!patient)
        hf_err_prefix(err, "nothing was done, since no owner of tenant '%s' was found in time",
                      hf_tenant_name(pursuit->tenant));
    err->code = patient ? HF_E_AGAIN : HF_E_UNAVAILABLE;
    return patient;
}

/* A timer, not the news, says when to try again: a node that is back may make none, and a crowd of
 * calls that each asked for news would never let the database rest. */
void hf_pursuit_set_back(hf_pursuit *pursuit, hf_err *err)
{
    if (!may_wait(pursuit, err))
        return;
    if (pursuit->pause_ms < LONGEST_PAUSE_MS)
        hf_cluster_refresh(pursuit->tunnels->cluster);
    pursuit->pause_ms = CLAMP(2 * pursuit->pause_ms, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
    hf_task_after(pursuit->tunnels->runtime, pursuit->wake, pursuit->pause_ms);
}

static bool finish_dial(hf_pursuit *pursuit, hf_tunnel **tunnel, hf_err *err)
{
    *tunnel = hf_dial_result(pursuit->dial, err);
    if (!*tunnel && err->code == HF_E_AGAIN)
        return false;
    hf_pursuit_clear(pursuit);
    if (!*tunnel && err->code != HF_E_QUOTA)
        hf_pursuit_set_back(pursuit, err);
    return *tunnel != NULL;
}

bool hf_pursue(hf_pursuit *pursuit, hf_tunnel **tunnel, hf_err *err)
{
    hf_tunnels *all = pursuit->tunnels;
    const hf_node *owner = NULL;
    *tunnel = NULL;
    if (pursuit->until_ms == 0)
        pursuit->until_ms = (int64_t)uv_now(all->loop) + hf_cluster_patience_ms(all->cluster);
    if (pursuit->dial)
        return finish_dial(pursuit, tunnel, err);
    if (!hf_cluster_locate(all->cluster, pursuit->tenant, &owner, err)) {
        if (err->code == HF_E_AGAIN && may_wait(pursuit, err))
            hf_cluster_await_news(all->cluster, pursuit->wake);
        return false;
    }
    if (!owner || (pursuit->cargo == HF_CARRIES_HTTP &&
                   (*tunnel = hf_tunnel_reuse(all, owner->id, pursuit->wake))))
        return true;
    pursuit->dial = hf_dial_start(all, owner, pursuit->cargo, pursuit->peer, pursuit->wake);
    return finish_dial(pursuit, tunnel, err);
}

void hf_pursuit_clear(hf_pursuit *pursuit)
{
    g_clear_pointer(&pursuit->dial, hf_dial_free);
}
