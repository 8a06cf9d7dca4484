#include "core/queue.h"

#include "core/lines.h"
#include "core/state.h"

#include <inttypes.h>

void hf_queue_free(void *queue)
{
    hf_queue *self = queue;
    hf_index_forget_queue(self);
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
    if (tenant->recent_queue && tenant->recent_queue->id == id)
        return tenant->recent_queue;
    hf_queue *queue = g_hash_table_lookup(tenant->queues_by_id, &id);
    if (queue)
        return tenant->recent_queue = queue;
    queue = g_new(hf_queue, 1);
    *queue = (hf_queue){
        .tenant = tenant, .id = id, .slot = take_slot(tenant), .holds.order = &tenant->index.by_id};
    for (hf_state state = 0; state < HF_STATE_COUNT; state++)
        queue->in_state[state].order = &tenant->index.by_delivery;
    tenant->queue_slots->pdata[queue->slot] = queue;
    g_hash_table_insert(tenant->queues_by_id, &queue->id, queue);
    return queue;
}

bool hf_queue_apply(hf_tenant *tenant, const hf_queue_record *record, hf_err *err)
{
    hf_queue *queue = hf_queue_with_id(tenant, record->id);
    if (queue->name && queue->policy.kind != record->kind)
        return hf_fail(err, HF_E_DAMAGED, "a record changes the kind of %s '%s'",
                       hf_kind_name(queue->policy.kind), queue->name);
    if (!queue->name) {
        queue->name = g_strndup(record->name.data, record->name.size);
        g_tree_replace(tenant->named[record->kind], queue->name, queue);
        queue->listed = true;
        queue->temporary = record->kind != HF_STORE && hf_is_temporary(record->name);
        tenant->temporaries[record->kind] += queue->temporary;
    }
    queue->tally = record->tally;
    hf_policy before = queue->policy;
    queue->policy = hf_policy_default(record->kind, queue->name);
    g_autoptr(json_object) policy = hf_json_parse_object(record->policy, err);
    if (!policy || !hf_policy_update(&queue->policy, policy, err))
        return hf_fail(err, HF_E_DAMAGED,
                       "the policy of queue '%s' is malformed, or from a newer Holdfast: %s",
                       queue->name, err->message);

    bool reordered = before.order != queue->policy.order ||
                     before.on_dead_letter != queue->policy.on_dead_letter;
    if (reordered && (hf_queue_depth(queue) > 0 || queue->tally.dead_lettered > 0))
        hf_lines_start_regrouping(queue);
    hf_review_soon(queue);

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
    /* Erasing a message can change the state of the next in its line. */
    for (hf_state state = 0; hf_queue_depth(queue) > 0; state = (state + 1) % HF_STATE_COUNT) {
        for (hf_handle handle; (handle = hf_set_first(&queue->in_state[state]));) {
            if ((*budget -= HF_COST_CHANGE) < 0)
                return false;
            hf_index_erase(tenant, handle);
        }
    }
    tenant->queue_slots->pdata[queue->slot] = NULL;
    g_array_append_val(tenant->free_slots, queue->slot);
    tenant->recent_queue = NULL;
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
    if (!sweep_removed(tenant, hf_pace_begin(&tenant->sweep_pace, tenant)))
        hf_task_yield(tenant->runtime, task);
    hf_pace_end(&tenant->sweep_pace, tenant);
}

void hf_queue_unlist(hf_queue *queue)
{
    if (!queue->listed)
        return;
    queue->listed = false;
    queue->tenant->temporaries[queue->policy.kind] -= queue->temporary;
    g_tree_remove(queue->tenant->named[queue->policy.kind], queue->name);
}

void hf_queue_withdraw(hf_queue *queue)
{
    hf_err reason;
    hf_err_set(&reason, hf_kind_missing(queue->policy.kind), "%s '%s' has been deleted",
               hf_kind_name(queue->policy.kind), queue->name);
    hf_queue_interrupt(queue, &reason);
    hf_review_forget(queue);
    hf_queue_unlist(queue);
}

void hf_queue_write_removal(hf_queue *queue)
{
    if (hf_is_rehearsing(queue->tenant)) {
        hf_rehearse_removal(queue);
        return;
    }
    hf_queue_withdraw(queue);
    hf_tenant_write(queue->tenant,
                    &(hf_record){.kind = HF_RECORD_QUEUE_REMOVAL, .queue.id = queue->id});
}

void hf_queue_apply_removal(hf_queue *queue)
{
    hf_tenant *tenant = queue->tenant;
    hf_queue_unlist(queue);
    hf_journal_release(tenant->journal, queue->record_position, queue->record_bytes);
    queue->removed = true;
    g_queue_push_tail(&tenant->removed_queues, queue);
    if (tenant->serving)
        hf_task_soon(tenant->runtime, &tenant->sweep);
    else
        sweep_removed(tenant, INT64_MAX);
}

hf_record hf_queue_record_of(const hf_queue *queue, const char *name, const hf_policy *policy,
                             GString *space)
{
    hf_policy_write(space, NULL, policy, NULL);
    return (hf_record){.kind = HF_RECORD_QUEUE,
                       .queue = {queue->id, queue->tally, hf_text(name), hf_bytes_of(space),
                                 (uint8_t)policy->kind}};
}

void hf_queue_write_policy(hf_queue *queue, const char *name, const hf_policy *policy)
{
    g_autoptr(GString) space = g_string_sized_new(HF_KIB / 2);
    hf_record record = hf_queue_record_of(queue, name, policy, space);
    hf_tenant_write(queue->tenant, &record);
}

hf_queue *hf_queue_ensure(hf_tenant *tenant, const char *name, const hf_policy *policy)
{
    hf_queue *queue = g_tree_lookup(tenant->named[policy->kind], name);
    if (!queue && hf_is_rehearsing(tenant))
        return hf_rehearse_creation(tenant, name, policy);
    if (!queue) {
        queue = hf_queue_with_id(tenant, hf_journal_next_id(tenant->journal));
        hf_queue_write_policy(queue, name, policy);
    }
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
    hf_browse_interrupt(&queue->browsers, reason);
    hf_task_wake_all(queue->tenant->runtime, &queue->paused);
    hf_task_cancel(&queue->review);
}

bool hf_queue_check_room(const hf_queue *queue, size_t count, hf_err *err)
{
    const hf_policy *policy = &queue->policy;
    if (!policy->send_enabled)
        return hf_fail(err, HF_E_SEND_DISABLED,
                       "%s '%s' is not taking messages; set its sendEnabled to true",
                       hf_kind_name(policy->kind), queue->name);
    if (count > 0 && policy->max_depth != HF_UNLIMITED &&
        hf_queue_depth(queue) + count > (size_t)policy->max_depth)
        return hf_fail(err, HF_E_QUEUE_FULL,
                       "%s '%s' holds %zu of at most %" PRId64
                       " messages; receive some, or raise its maxDepth",
                       hf_kind_name(policy->kind), queue->name, hf_queue_depth(queue),
                       policy->max_depth);
    if (count > 0 && policy->max_bytes != HF_UNLIMITED &&
        queue->bytes >= (uint64_t)policy->max_bytes)
        return hf_fail(err, HF_E_QUEUE_FULL,
                       "%s '%s' holds %" PRIu64 " of at most %" PRId64
                       " bytes; receive some messages, or raise its maxBytes",
                       hf_kind_name(policy->kind), queue->name, queue->bytes, policy->max_bytes);
    return true;
}

bool hf_queue_check_delivery(const hf_queue *queue, hf_err *err)
{
    return queue->policy.deliver_enabled ||
           hf_fail(err, HF_E_DELIVER_DISABLED,
                   "%s '%s' is not delivering; set its deliverEnabled to true",
                   hf_kind_name(queue->policy.kind), queue->name);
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
