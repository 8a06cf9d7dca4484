#include "core/import.h"

#include "core/plan.h"
#include "core/state.h"
#include "core/store.h"

/* In a name space of its own, apart from the keys of single messages. */
static hf_dedup_record digest_of(const hf_queue *destination, const hf_import_part *part)
{
    return hf_dedup_digest(~destination->id, part->key);
}

static bool is_stored_already(const hf_queue *destination, const hf_import_part *part)
{
    const hf_tenant *tenant = destination->tenant;
    hf_dedup_record digest = digest_of(destination, part);
    return part->key.size > 0 &&
           hf_dedup_find(&tenant->dedup, &digest, hf_now_ms(tenant->runtime)) != 0;
}

static void remember(hf_queue *destination, const hf_import_part *part)
{
    hf_tenant *tenant = destination->tenant;
    hf_record record = {.kind = HF_RECORD_DEDUP, .dedup = digest_of(destination, part)};
    record.dedup.message_id = hf_journal_next_id(tenant->journal);
    record.dedup.until_ms = hf_now_ms(tenant->runtime) + HF_IMPORT_MEMORY_MS;
    if (part->key.size > 0)
        hf_tenant_write(tenant, &record);
}

static void count_stored(const hf_queue *destination, hf_import_part *part)
{
    part->stored = part->least_bytes = 0;
    for (size_t i = 0; i < part->count; i++) {
        if (part->messages[i].duplicate)
            continue;
        part->stored++;
        part->least_bytes += destination->policy.compress ? 0 : part->messages[i].message.body.size;
    }
}

static bool check_room(const hf_queue *destination, hf_import_part *part, hf_err *err)
{
    count_stored(destination, part);
    hf_queue ahead = *destination;
    ahead.bytes += part->assumed_bytes;
    size_t count = part->assumed_count + part->stored;
    return part->stored == 0 || hf_queue_check_room(&ahead, count, err) ||
           hf_wrap(err, "cannot add %zu", count);
}

static bool import_messages(hf_queue *queue, hf_import_part *part, hf_err *err)
{
    hf_plan *plan = hf_plan_begin(queue->tenant, (hf_publisher){0});
    for (part->faulty = 0; part->faulty < part->count; part->faulty++)
        if (!hf_plan_add(plan, queue, &part->messages[part->faulty], err))
            return false;
    if (!check_room(queue, part, err))
        return false;
    if (part->dry_run)
        return true;
    if (!hf_plan_reserve(plan, HF_RECORD_NUMBER_BYTES, err))
        return false;
    hf_plan_store(plan);
    count_stored(queue, part); /* Now also without those that repeat one of the same part. */
    remember(queue, part);
    return true;
}

static hf_store_writing writing_of(const hf_import_part *part, size_t index)
{
    return (hf_store_writing){.key = part->entry_keys[index], .outgoing = part->messages[index]};
}

static bool check_entries(const hf_queue *store, hf_import_part *part, size_t *bytes, hf_err *err)
{
    g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (part->faulty = 0; part->faulty < part->count; part->faulty++) {
        hf_store_writing writing = writing_of(part, part->faulty);
        if (!hf_store_check_writing(store, &writing, bytes, err))
            return false;
        if (!g_hash_table_add(keys, g_strndup(writing.key.data, writing.key.size)))
            return hf_fail(err, HF_E_INVALID, "the key '%.*s' is given twice",
                           HF_SHOW(writing.key));
    }
    return true;
}

static bool import_entries(const hf_queue *found, hf_import_part *part, hf_err *err)
{
    size_t bytes = HF_QUEUE_RECORD_BYTES + HF_RECORD_NUMBER_BYTES;
    if (!check_entries(found, part, &bytes, err) || !check_room(found, part, err))
        return false;
    if (part->dry_run)
        return true;
    if (!hf_tenant_reserve(found->tenant, HF_CLAIM_GROW, bytes, err))
        return false;
    hf_queue *store = hf_queue_ensure(found->tenant, found->name, &found->policy);
    for (size_t i = 0; i < part->count; i++) {
        hf_store_writing writing = writing_of(part, i);
        hf_store_write_checked(store, &writing);
    }
    remember(store, part);
    return true;
}

static bool import_to_new_store(hf_tenant *tenant, hf_import_part *part, hf_err *err)
{
    if (!hf_check_destination_name(HF_STORE, part->to.name, err) ||
        !hf_tenant_check_room(tenant, err))
        return false;
    g_autofree char *name = g_strndup(part->to.name.data, part->to.name.size);
    hf_queue unmade = {.tenant = tenant, .name = name, .policy = hf_policy_default(HF_STORE, name)};
    return import_entries(&unmade, part, err);
}

bool hf_import(hf_tenant *tenant, hf_import_part *part, hf_err *err)
{
    part->faulty = part->count;
    part->stored = part->least_bytes = 0;
    hf_queue *destination = hf_tenant_find(tenant, part->to.kind, part->to.name, err);
    if (!destination)
        return err->code == HF_E_NO_STORE && import_to_new_store(tenant, part, err);
    if (is_stored_already(destination, part))
        return true;
    return part->to.kind == HF_STORE ? import_entries(destination, part, err)
                                     : import_messages(destination, part, err);
}
