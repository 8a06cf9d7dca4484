/* One task for each tenant ends delays, leases, lifetimes and dedup windows, in order of time. */
#include "core/failure.h"
#include "core/logs.h"
#include "core/state.h"

/* Deadlines are on the wall clock and timers are not, so sleep is cut short to notice a step of the
 * clock: to a share of the time that remains, within these bounds. */
enum { SLEEP_SHARE = 64, SHORT_SLEEP_MS = 1000, LONGEST_SLEEP_MS = 60000 };

/* As a deadline, so early that nothing will put the task off. */
enum { CATCHING_UP = 1 };

static const char lease_lapsed[] = "the lease ended with no ack or nack";

void hf_deadlines_start(hf_tenant *tenant)
{
    tenant->deadline_ms = CATCHING_UP;
    hf_task_soon(tenant->runtime, &tenant->deadline);
}

void hf_deadlines_expect(hf_tenant *tenant, int64_t deadline_ms)
{
    if (!tenant->serving || (tenant->deadline_ms != 0 && tenant->deadline_ms <= deadline_ms))
        return;
    tenant->deadline_ms = deadline_ms;
    int64_t remaining_ms = deadline_ms - hf_now_ms(tenant->runtime);
    int64_t sleep_ms = CLAMP(remaining_ms / SLEEP_SHARE, SHORT_SLEEP_MS, LONGEST_SLEEP_MS);
    hf_task_after(tenant->runtime, &tenant->deadline, MIN(remaining_ms, sleep_ms));
}

void hf_expire(hf_tenant *tenant, const hf_entry *entry)
{
    hf_queue *queue = hf_entry_queue(tenant, entry);
    hf_end_message(tenant, entry, HF_EXPIRED);
    if (queue->policy.kind == HF_LOG)
        return;
    hf_tally tally = queue->tally;
    tally.expired++;
    hf_queue_write_tally(queue, tally);
}

/* False if it has to wait for the journal. */
static bool pass_deadline(hf_tenant *tenant, hf_handle handle, int64_t now_ms)
{
    const hf_entry *entry = hf_entry_at(&tenant->index, handle);
    if (hf_entry_queue(tenant, entry)->removed) {
        hf_index_erase(tenant, handle);
        return true;
    }
    if (entry->state == HF_DELAYED && !hf_entry_has_expired(entry, now_ms)) {
        hf_index_end_delay(tenant, handle);
        return true;
    }
    hf_err err;
    size_t bytes = hf_failure_bytes(tenant, entry, sizeof lease_lapsed) +
                   hf_ending_bytes(tenant, entry) + HF_QUEUE_RECORD_BYTES;
    if (!hf_tenant_reserve(tenant, HF_CLAIM_DRAIN, bytes, &err))
        return false;
    if (entry->state == HF_LEASED)
        hf_fail_silently(tenant, entry, hf_text(lease_lapsed), false);
    else
        hf_expire(tenant, entry);
    return true;
}

static int64_t first_deadline_ms(const hf_index *index)
{
    hf_handle first = hf_set_first(&index->deadlines);
    return first ? hf_entry_deadline_ms(hf_entry_at(index, first)) : 0;
}

static bool has_passed(int64_t deadline_ms, int64_t now_ms)
{
    return deadline_ms != 0 && deadline_ms <= now_ms;
}

void hf_deadlines_run(hf_task *task)
{
    hf_tenant *tenant = HF_OWNER(task, hf_tenant, deadline);
    int64_t now_ms = hf_now_ms(tenant->runtime);
    tenant->deadline_ms = CATCHING_UP;
    for (int64_t budget = HF_SLICE; budget > 0; budget -= HF_COST_CHANGE) {
        int64_t message_ms = first_deadline_ms(&tenant->index);
        int64_t dedup_ms = hf_dedup_deadline_ms(&tenant->dedup);
        if (has_passed(message_ms, now_ms)) {
            if (pass_deadline(tenant, hf_set_first(&tenant->index.deadlines), now_ms))
                continue;
            hf_tenant_retry_later(tenant, task);
            return;
        }
        if (has_passed(dedup_ms, now_ms)) {
            hf_dedup_forget_oldest(&tenant->dedup, tenant->journal);
            continue;
        }
        tenant->deadline_ms = 0;
        if (message_ms != 0)
            hf_deadlines_expect(tenant, message_ms);
        if (dedup_ms != 0)
            hf_deadlines_expect(tenant, dedup_ms);
        return;
    }
    hf_task_yield(tenant->runtime, task);
}
