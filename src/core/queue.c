#include "base/text.h"
#include "core/state.h"

void hf_queue_free(void *queue)
{
    hf_queue *self = queue;
    for (hf_state state = 0; state < HF_STATE_COUNT; state++)
        hf_set_clear(&self->in_state[state]);
    g_free(self->name);
    g_free(self);
}

static uint32_t take_slot(hf_tenant *tenant)
{
    GArray *free_slots = tenant->free_slots;
    if (free_slots->len == 0) {
        HF_ASSERT(tenant->queue_slots->len < 1U << HF_QUEUE_SLOT_BITS);
        g_ptr_array_add(tenant->queue_slots, NULL);
        return tenant->queue_slots->len - 1;
    }
    uint32_t slot = g_array_index(free_slots, uint32_t, free_slots->len - 1);
    g_array_set_size(free_slots, free_slots->len - 1);
    return slot;
}

hf_queue *hf_queue_with_id(hf_tenant *tenant, uint64_t id)
{
    hf_queue *queue = g_hash_table_lookup(tenant->queues_by_id, &id);
    if (queue)
        return queue;
    queue = g_new(hf_queue, 1);
    *queue = (hf_queue){.tenant = tenant, .id = id, .slot = take_slot(tenant)};
    for (hf_state state = 0; state < HF_STATE_COUNT; state++)
        queue->in_state[state].order = &tenant->index.by_delivery;
    tenant->queue_slots->pdata[queue->slot] = queue;
    g_hash_table_insert(tenant->queues_by_id, &queue->id, queue);
    return queue;
}

bool hf_queue_apply(hf_tenant *tenant, const hf_queue_record *record, hf_err *err)
{
    hf_queue *queue = hf_queue_with_id(tenant, record->id);
    if (!queue->name) {
        queue->name = g_strndup(record->name.data, record->name.size);
        g_tree_replace(tenant->queues, queue->name, queue);
    }
    queue->tally = record->tally;
    queue->policy = hf_policy_default(queue->name);
    g_autoptr(json_object) policy = hf_json_parse_object(record->policy, err);
    if (!policy || !hf_policy_update(&queue->policy, policy, err))
        return hf_fail(err, HF_E_DAMAGED,
                       "the policy of queue '%s' is malformed, or from a newer Holdfast: %s",
                       queue->name, err->message);

    hf_journal_release(tenant->journal, queue->record_position, queue->record_bytes);
    queue->record_position = hf_journal_position(tenant->journal);
    queue->record_bytes = HF_RECORD_NUMBER_BYTES + record->name.size + record->policy.size;
    hf_journal_retain(tenant->journal, queue->record_position, queue->record_bytes);
    return true;
}

/* Erases its messages while the budget lasts, and then the queue itself. */
static bool sweep_queue(hf_queue *queue, int64_t *budget)
{
    hf_tenant *tenant = queue->tenant;
    for (hf_state state = 0; state < HF_STATE_COUNT; state++) {
        for (hf_handle handle; (handle = hf_set_first(&queue->in_state[state]));) {
            if ((*budget -= HF_COST_CHANGE) < 0)
                return false;
            hf_index_erase(tenant, handle);
        }
    }
    tenant->queue_slots->pdata[queue->slot] = NULL;
    g_array_append_val(tenant->free_slots, queue->slot);
    g_hash_table_remove(tenant->queues_by_id, &queue->id);
    return true;
}

static bool sweep_removed(hf_tenant *tenant, int64_t budget)
{
    while (tenant->removed_queues.head) {
        if (!sweep_queue(tenant->removed_queues.head->data, &budget))
            return false;
        g_queue_pop_head(&tenant->removed_queues);
    }
    return true;
}

void hf_queue_sweep(hf_task *task)
{
    hf_tenant *tenant = HF_OWNER(task, hf_tenant, sweep);
    if (!sweep_removed(tenant, HF_SLICE))
        hf_task_yield(tenant->runtime, task);
}

void hf_queue_apply_removal(hf_queue *queue)
{
    hf_tenant *tenant = queue->tenant;
    if (queue->name)
        g_tree_remove(tenant->queues, queue->name);
    hf_journal_release(tenant->journal, queue->record_position, queue->record_bytes);
    queue->removed = true;
    g_queue_push_tail(&tenant->removed_queues, queue);
    if (tenant->serving)
        hf_task_soon(tenant->runtime, &tenant->sweep);
    else
        sweep_removed(tenant, INT64_MAX);
}

hf_queue *hf_queue_write(hf_tenant *tenant, uint64_t id, const char *name, const hf_policy *policy)
{
    hf_queue *queue = hf_queue_with_id(tenant, id);
    g_autoptr(json_object) json = hf_policy_to_json(policy);
    hf_tenant_write(tenant,
                    &(hf_record){.kind = HF_RECORD_QUEUE,
                                 .queue = {id, queue->tally, hf_text(name), hf_json_text(json)}});
    return queue;
}

void hf_queue_write_tally(hf_queue *queue, hf_tally tally)
{
    hf_tenant_write(queue->tenant, &(hf_record){.kind = HF_RECORD_TALLY,
                                                .queue = {.id = queue->id, .tally = tally}});
}

void hf_queue_interrupt(hf_queue *queue, const hf_err *reason)
{
    hf_dispatch_interrupt(queue, reason);
    hf_browse_interrupt(queue, reason);
}

static hf_queue *change(hf_queue *queue, const hf_policy *policy, hf_err *err)
{
    /* Pausing a queue or lifting its limits must work on a full disk. */
    if (!hf_tenant_reserve(queue->tenant, HF_CLAIM_DRAIN, HF_QUEUE_RECORD_BYTES, err))
        return NULL;
    hf_queue_write(queue->tenant, queue->id, queue->name, policy);
    hf_err refusal;
    if (!hf_queue_check_delivery(queue, &refusal))
        hf_dispatch_interrupt(queue, &refusal);
    return queue;
}

static hf_queue *create(hf_tenant *tenant, const char *name, const hf_policy *policy, hf_err *err)
{
    if (g_hash_table_size(tenant->queues_by_id) >= HF_MAX_QUEUES) {
        hf_err_set(err, HF_E_CONFLICT, "tenant '%s' has %d queues, which is the limit; delete some",
                   tenant->name, HF_MAX_QUEUES);
        return NULL;
    }
    if (!hf_tenant_reserve(tenant, HF_CLAIM_GROW, HF_QUEUE_RECORD_BYTES, err))
        return NULL;
    hf_policy defaults = hf_policy_default(name);
    return hf_queue_write(tenant, hf_journal_next_id(tenant->journal), name,
                          policy ? policy : &defaults);
}

hf_queue *hf_queue_define(hf_tenant *tenant, hf_bytes name, const hf_policy *policy, bool *created,
                          hf_err *err)
{
    if (!hf_tenant_check(tenant, err) || !hf_check_name(name, "the queue's name", err))
        return NULL;
    g_autofree char *text = g_strndup(name.data, name.size);
    if (policy && g_str_equal(policy->dead_letter_queue, text)) {
        hf_err_set(err, HF_E_INVALID, "queue '%s' cannot be its own dead-letter queue", text);
        return NULL;
    }
    hf_queue *queue = g_tree_lookup(tenant->queues, text);
    *created = !queue;
    if (!queue)
        return create(tenant, text, policy, err);
    return policy ? change(queue, policy, err) : queue;
}

bool hf_queue_delete(hf_queue *queue, bool with_messages, hf_err *err)
{
    size_t depth = hf_queue_depth(queue);
    if (depth > 0 && !with_messages)
        return hf_fail(err, HF_E_CONFLICT,
                       "queue '%s' still holds %zu message%s; receive them, or force the deletion",
                       queue->name, depth, depth == 1 ? "" : "s");
    if (!hf_tenant_reserve(queue->tenant, HF_CLAIM_DRAIN, HF_RECORD_NUMBER_BYTES, err))
        return false;
    hf_err reason;
    hf_err_set(&reason, HF_E_NO_QUEUE, "queue '%s' has been deleted", queue->name);
    hf_queue_interrupt(queue, &reason);
    hf_tenant_write(queue->tenant,
                    &(hf_record){.kind = HF_RECORD_QUEUE_REMOVAL, .queue.id = queue->id});
    return true;
}

bool hf_queue_check_delivery(const hf_queue *queue, hf_err *err)
{
    return queue->policy.deliver_enabled ||
           hf_fail(err, HF_E_DELIVER_DISABLED,
                   "queue '%s' is not delivering; set its deliverEnabled to true", queue->name);
}

const char *hf_queue_name(const hf_queue *queue)
{
    return queue->name;
}

const hf_policy *hf_queue_policy(const hf_queue *queue)
{
    return &queue->policy;
}

size_t hf_queue_depth(const hf_queue *queue)
{
    size_t depth = 0;
    for (hf_state state = 0; state < HF_STATE_COUNT; state++)
        depth += queue->in_state[state].count;
    return depth;
}

hf_queue_stats hf_queue_get_stats(const hf_queue *queue)
{
    hf_queue_stats stats = {.depth = hf_queue_depth(queue),
                            .bytes = queue->bytes,
                            .receivers = hf_dispatch_receiver_count(queue),
                            .expired = queue->tally.expired,
                            .dead_lettered = queue->tally.dead_lettered};
    for (hf_state state = 0; state < HF_STATE_COUNT; state++)
        stats.in_state[state] = queue->in_state[state].count;
    return stats;
}
