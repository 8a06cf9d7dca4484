/* Ending a lease by handing the message on inside the tenant, in one batch. */
#include "core/content.h"
#include "core/ids.h"
#include "core/plan.h"
#include "core/transfer.h"

bool hf_forward(hf_tenant *tenant, hf_receipt receipt, hf_queue *target, uint8_t hops, hf_err *err)
{
    if (!hf_tenant_check(tenant, err))
        return false;
    const hf_entry *entry = hf_leased_entry(tenant, receipt);
    if (!entry)
        return true;
    bool replaying = !target;
    if (replaying && !(target = hf_replay_target(tenant, entry, err)))
        return false;
    if (target == hf_entry_queue(tenant, entry))
        return hf_fail(err, HF_E_INVALID, "the message is in '%s' already", target->name);
    return hf_move_entry(tenant, entry, target, replaying, hops, 0, err);
}

/* A copy, since storing it would move what was read. The caller frees it. */
static hf_outgoing *load(hf_tenant *tenant, const hf_entry *entry, hf_err *err)
{
    hf_queued queued;
    int64_t budget = 0;
    if (hf_content_load(tenant, entry, HF_WITH_BODY, &queued, &budget, err) != HF_INTACT)
        return NULL;
    hf_binary_id space;
    hf_outgoing outgoing = {.message = queued.message};
    outgoing.message.message_id = hf_message_id(&queued, &space);
    if (queued.expires_ms != 0 && queued.queue_kind != HF_STORE)
        outgoing.ttl_ms =
            CLAMP(queued.expires_ms - hf_now_ms(tenant->runtime), 1, HF_MAX_DURATION_MS);
    return hf_outgoing_copy(&outgoing);
}

bool hf_forward_to_topic(hf_tenant *tenant, hf_receipt receipt, hf_bytes topic, uint8_t hops,
                         hf_err *err)
{
    if (!hf_tenant_check(tenant, err))
        return false;
    const hf_entry *entry = hf_leased_entry(tenant, receipt);
    if (!entry)
        return true;
    hf_plan *plan = hf_plan_begin(tenant, (hf_publisher){0});
    hf_queue *destination = hf_plan_destination(plan, (hf_destination){HF_TOPIC, topic}, err);
    g_autofree hf_outgoing *outgoing = destination ? load(tenant, entry, err) : NULL;
    if (outgoing)
        outgoing->hops = hops;
    if (!outgoing || !hf_plan_add(plan, destination, outgoing, err) ||
        !hf_plan_reserve(plan, hf_lease_bytes_to_end(tenant, receipt) + HF_QUEUE_RECORD_BYTES, err))
        return false;
    hf_plan_store(plan);
    hf_lease_end(tenant, receipt);
    return true;
}
