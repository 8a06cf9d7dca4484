#include "base/text.h"
#include "core/content.h"
#include "core/lines.h"
#include "core/places.h"
#include "core/state.h"
#include "core/subscriptions.h"

static bool apply(hf_tenant *tenant, const hf_record *record, hf_err *err)
{
    hf_handle handle = 0;
    switch (record->kind) {
    case HF_RECORD_MESSAGE:
        hf_index_put(tenant, hf_queue_with_id(tenant, record->message.queue_id), &record->message);
        break;
    case HF_RECORD_REMOVAL:
        /* The message is unknown if compaction has dropped the records before this one. */
        if ((handle = hf_index_find(&tenant->index, record->message.id)))
            hf_index_erase(tenant, handle);
        break;
    case HF_RECORD_QUEUE:
        return hf_queue_apply(tenant, &record->queue, err);
    case HF_RECORD_TALLY:
        hf_queue_with_id(tenant, record->queue.id)->tally = record->queue.tally;
        break;
    case HF_RECORD_QUEUE_REMOVAL:
        hf_queue_apply_removal(hf_queue_with_id(tenant, record->queue.id));
        break;
    case HF_RECORD_DEDUP:
        hf_dedup_apply(&tenant->dedup, tenant->journal, &record->dedup);
        hf_deadlines_expect(tenant, record->dedup.until_ms);
        break;
    case HF_RECORD_DEFINITION:
        return hf_catalog_apply(tenant->definitions, tenant->journal, record->definition.key,
                                record->definition.text, err);
    case HF_RECORD_KIND_LIMIT:
        g_assert_not_reached();
    }
    return true;
}

void hf_tenant_write(hf_tenant *tenant, const hf_record *record)
{
    hf_record_put(hf_journal_records(tenant->journal), record);
    hf_err err;
    if (!apply(tenant, record, &err))
        g_error("a new record does not apply: %s", err.message);
}

void hf_tenant_write_removal(hf_tenant *tenant, uint64_t id)
{
    hf_tenant_write(tenant, &(hf_record){.kind = HF_RECORD_REMOVAL, .message.id = id});
}

/* The journal sets disk space aside by these sizes. */
static bool check_blobs(const hf_journal *journal, const hf_message_record *message, hf_err *err)
{
    bool possible = hf_journal_has_replayed(journal, message->content);
    for (size_t i = 0; i < hf_attempt_count(message->attempts); i++)
        possible &= hf_journal_has_replayed(journal, hf_attempt_reference(message->attempts, i));
    return possible || hf_fail(err, HF_E_DAMAGED, "a record refers to bytes that come after it");
}

static bool replay(hf_journal_owner *owner, hf_bytes records, hf_err *err)
{
    hf_tenant *tenant = HF_OWNER(owner, hf_tenant, owner);
    for (hf_reader in = {.rest = records}; in.rest.size > 0;) {
        hf_record record;
        if (!hf_record_get(&in, &record, err) ||
            (record.kind == HF_RECORD_MESSAGE &&
             !check_blobs(tenant->journal, &record.message, err)))
            return false;
        /* A lease with no deadline ended with the connection that held it. */
        if (record.kind == HF_RECORD_MESSAGE && record.message.lease && !record.message.due_ms) {
            record.message.lease = 0;
            record.message.redelivered = true;
        }
        if (!apply(tenant, &record, err))
            return false;
    }
    return true;
}

static bool verify(hf_journal_owner *owner, hf_err *err)
{
    hf_tenant *tenant = HF_OWNER(owner, hf_tenant, owner);
    const GPtrArray *slots = tenant->queue_slots;
    for (guint i = 0; i < slots->len; i++) {
        const hf_queue *queue = slots->pdata[i];
        if (queue && !queue->name && !queue->removed)
            return hf_fail(err, HF_E_DAMAGED, "the record that defines a queue is missing");
    }
    hf_temporary_discard_recovered(tenant);
    return hf_subscriptions_load(tenant, err);
}

static void shed(hf_journal_owner *owner)
{
    hf_tenant *tenant = HF_OWNER(owner, hf_tenant, owner);
    int64_t now_ms = hf_now_ms(tenant->runtime);
    for (int64_t until_ms; (until_ms = hf_dedup_deadline_ms(&tenant->dedup)) && until_ms <= now_ms;)
        hf_dedup_forget_oldest(&tenant->dedup, tenant->journal);
}

static void init_state(hf_tenant *tenant)
{
    for (hf_kind kind = 0; kind < HF_KIND_COUNT; kind++)
        tenant->named[kind] = hf_name_tree_new(NULL, NULL);
    memset(tenant->temporaries, 0, sizeof tenant->temporaries);
    tenant->definitions = hf_catalog_new();
    tenant->subscriptions = hf_subscriptions_new();
    tenant->regrouping = false;
    tenant->queues_by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, hf_queue_free);
    tenant->recent_queue = NULL;
    tenant->queue_slots = g_ptr_array_new();
    tenant->free_slots = g_array_new(false, false, sizeof(uint32_t));
    hf_index_init(&tenant->index, &tenant->commons->memory);
    hf_dedup_init(&tenant->dedup, &tenant->commons->memory);
}

static void clear_state(hf_tenant *tenant)
{
    g_queue_clear(&tenant->removed_queues);
    g_queue_clear(&tenant->discarded);
    hf_subscriptions_free(tenant->subscriptions);
    for (hf_kind kind = 0; kind < HF_KIND_COUNT; kind++)
        g_tree_unref(tenant->named[kind]);
    hf_catalog_free(tenant->definitions);
    g_hash_table_unref(tenant->queues_by_id);
    g_ptr_array_unref(tenant->queue_slots);
    g_array_unref(tenant->free_slots);
    hf_index_clear(&tenant->index);
    hf_dedup_clear(&tenant->dedup);
}

static void forget(hf_journal_owner *owner)
{
    clear_state(HF_OWNER(owner, hf_tenant, owner));
    init_state(HF_OWNER(owner, hf_tenant, owner));
}

static void tell_observer(hf_tenant *tenant)
{
    hf_observer *observer = tenant->commons->observer;
    if (observer)
        observer->tenant_changed(observer, tenant);
}

static void notice(hf_journal_owner *owner)
{
    hf_tenant *tenant = HF_OWNER(owner, hf_tenant, owner);
    hf_task_soon(tenant->runtime, &tenant->review);
}

static void resume(hf_journal_owner *owner)
{
    hf_tenant *tenant = HF_OWNER(owner, hf_tenant, owner);
    tenant->serving = true;
    hf_task_soon(tenant->runtime, &tenant->settle);
    hf_deadlines_start(tenant);
    hf_task_soon(tenant->runtime, &tenant->sweep);
    hf_task_soon(tenant->runtime, &tenant->regroup);
    hf_task_soon(tenant->runtime, &tenant->bury);
    hf_review_all(tenant);
    tell_observer(tenant);
}

static void suspend(hf_journal_owner *owner, const hf_err *reason)
{
    hf_tenant *tenant = HF_OWNER(owner, hf_tenant, owner);
    tenant->serving = false;
    hf_connections_break(tenant, reason);
    for (guint slot = 0; slot < tenant->queue_slots->len; slot++) {
        if (tenant->queue_slots->pdata[slot])
            hf_queue_interrupt(tenant->queue_slots->pdata[slot], reason);
    }
    hf_browse_interrupt(&tenant->searches, reason);
    hf_task_cancel(&tenant->settle);
    hf_task_cancel(&tenant->deadline);
    hf_task_cancel(&tenant->sweep);
    hf_task_cancel(&tenant->regroup);
    hf_task_cancel(&tenant->bury);
    tell_observer(tenant);
}

hf_tenant *hf_tenant_new(const char *name, hf_journal_conf conf, hf_commons *commons)
{
    hf_tenant *tenant = g_rc_box_new(hf_tenant);
    *tenant =
        (hf_tenant){.owner = {forget, replay, verify, shed, resume, suspend, notice, hf_relocate},
                    .runtime = conf.runtime,
                    .commons = commons,
                    .name = g_strdup(name),
                    .sweep.run = hf_queue_sweep,
                    .deadline.run = hf_deadlines_run,
                    .unattended = hf_unattended_new(),
                    .settle.run = hf_settle_waiting,
                    .regroup.run = hf_lines_regroup,
                    .bury.run = hf_temporary_write_removals,
                    .plan = hf_plan_new(tenant),
                    .touched_lines = g_ptr_array_new(),
                    .alerts = hf_name_tree_new(g_free, (GDestroyNotify)g_array_unref),
                    .review.run = hf_review_run};
    hf_workspace_init(&tenant->workspace);
    hf_connections_init(&tenant->connections);
    init_state(tenant);
    conf.owner = &tenant->owner;
    tenant->journal = hf_journal_new(&conf);
    return tenant;
}

static void destroy(void *data)
{
    hf_tenant *tenant = data;
    clear_state(tenant);
    hf_task_cancel(&tenant->shortage.probe);
    hf_task_cancel(&tenant->shortage.forget);
    hf_journal_free(tenant->journal);
    g_array_unref(tenant->unattended);
    hf_task_cancel(&tenant->review);
    g_tree_unref(tenant->alerts);
    g_ptr_array_unref(tenant->touched_lines);
    hf_workspace_clear(&tenant->workspace);
    hf_connections_clear(&tenant->connections);
    hf_departures_clear(&tenant->departures);
    hf_plan_free(tenant->plan);
    g_free(tenant->name);
}

hf_tenant *hf_tenant_ref(hf_tenant *tenant)
{
    return g_rc_box_acquire(tenant);
}

void hf_tenant_unref(hf_tenant *tenant)
{
    if (tenant)
        g_rc_box_release_full(tenant, destroy);
}

const char *hf_tenant_name(const hf_tenant *tenant)
{
    return tenant->name;
}

hf_journal *hf_tenant_journal(const hf_tenant *tenant)
{
    return tenant->journal;
}

bool hf_tenant_check(const hf_tenant *tenant, hf_err *err)
{
    if (tenant->unlisted)
        return hf_fail(err, HF_E_NO_TENANT, "tenant '%s' has been deleted", tenant->name);
    return hf_journal_check(tenant->journal, err);
}

void hf_tenant_await(hf_tenant *tenant, hf_waiter *waiter)
{
    hf_journal_await(tenant->journal, waiter);
}

uint64_t hf_tenant_position(const hf_tenant *tenant)
{
    return hf_journal_last_id(tenant->journal) + 1;
}
