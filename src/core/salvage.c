#include "core/salvage.h"

#include "base/text.h"
#include "core/content.h"
#include "core/match.h"
#include "core/registry_owner.h"
#include "core/subscriptions.h"

#include <inttypes.h>

static hf_content_state load(hf_tenant *tenant, hf_handle handle, hf_queued *queued, hf_err *cause)
{
    int64_t unlimited = 0;
    return hf_content_load(tenant, hf_entry_at(&tenant->index, handle), HF_WITH_BODY, queued,
                           &unlimited, cause);
}

/* What its sender would know it by. */
static char *describe_headers(const hf_message *message)
{
    GString *text = g_string_new(NULL);
    if (message->message_id.size > 0)
        g_string_append_printf(text, ", message id '%.*s'", HF_SHOW(message->message_id));
    if (message->correlation_id.size > 0)
        g_string_append_printf(text, ", correlation id '%.*s'", HF_SHOW(message->correlation_id));
    return g_string_free(text, false);
}

static bool is_audit_entry(const hf_message *message)
{
    static const char *const names[] = {"user", "action", "count"};
    size_t seen = 0;
    hf_bytes properties = message->properties;
    hf_bytes name;
    for (hf_value value;
         seen < G_N_ELEMENTS(names) && hf_properties_next(&properties, &name, &value);)
        seen += hf_bytes_equal(name, hf_text(names[seen]));
    return seen == G_N_ELEMENTS(names) && message->content_type.size == 0;
}

/* Destinations whose records contradict each other. */

static hf_queue *define(hf_tenant *tenant, uint64_t id, hf_kind kind, const char *name)
{
    hf_queue *queue = hf_queue_with_id(tenant, id);
    hf_queue_record record = {id, queue->tally, hf_text(name), HF_LITERAL("{}"), (uint8_t)kind};
    hf_err err;
    HF_ASSERT(hf_queue_apply(tenant, &record, &err));
    return queue;
}

static hf_queue *ensure_queue(hf_tenant *tenant, const char *name)
{
    hf_queue *queue = hf_tenant_look_up(tenant, HF_QUEUE, hf_text(name));
    return queue ? queue : define(tenant, hf_journal_next_id(tenant->journal), HF_QUEUE, name);
}

static hf_handle any_message(const hf_queue *queue)
{
    hf_handle handle = 0;
    for (hf_state state = 0; state < HF_STATE_COUNT && !handle; state++)
        handle = hf_set_first(&queue->in_state[state]);
    return handle;
}

/* The log that queue was, by the first of its messages that can be read; or NULL. */
static const char *log_of(const hf_queue *queue)
{
    for (hf_state state = 0; state < HF_STATE_COUNT; state++) {
        for (hf_set_iterator at = hf_set_after(&queue->in_state[state], (hf_rank){0}); at.handle;
             hf_set_advance(&at)) {
            hf_queued queued;
            hf_err cause;
            hf_content_state content = load(queue->tenant, at.handle, &queued, &cause);
            if (queued.ending)
                return HF_HISTORY_LOG;
            if (content != HF_ENVELOPE_DAMAGED)
                return is_audit_entry(&queued.message) ? HF_AUDIT_LOG : NULL;
        }
    }
    return NULL;
}

static void name_anew(hf_salvage *self, hf_queue *queue, hf_handle message)
{
    hf_tenant *tenant = self->tenant;
    const char *log = log_of(queue);
    if (log && !hf_tenant_look_up(tenant, HF_LOG, hf_text(log))) {
        define(tenant, queue->id, HF_LOG, log);
        hf_found(self->found.damage, "the %s log has lost its definition, but no more", log);
        return;
    }
    hf_record record = hf_entry_record(tenant, hf_entry_at(&tenant->index, message));
    hf_kind kind = record.message.entry_key.size > 0 ? HF_STORE : HF_QUEUE;
    g_autofree char *name = g_strdup_printf("recovered-%" PRIu64, queue->id);
    define(tenant, queue->id, kind, name);
    hf_found(self->found.damage,
             "a %s with %zu message%s has lost its name and its policy; a repair calls it '%s'",
             hf_kind_name(kind), hf_queue_depth(queue), hf_plural(hf_queue_depth(queue)), name);
}

static void settle_queue(hf_salvage *self, hf_queue *queue)
{
    hf_handle message = any_message(queue);
    if (!queue->name && message) {
        name_anew(self, queue, message);
    } else if (!queue->name) {
        hf_found(self->found.damage, "an empty destination has lost its name and its policy");
        hf_queue_apply_removal(queue);
    } else if (g_tree_lookup(self->tenant->named[queue->policy.kind], queue->name) != queue) {
        hf_found(self->found.damage,
                 "%s '%s' was deleted and made again; a repair leaves out the %zu message%s of the "
                 "deleted one",
                 hf_kind_name(queue->policy.kind), queue->name, hf_queue_depth(queue),
                 hf_plural(hf_queue_depth(queue)));
        queue->listed = false; /* Its name is the other's. */
        hf_queue_apply_removal(queue);
    }
}

static void settle_queues(hf_salvage *self)
{
    const GPtrArray *slots = self->tenant->queue_slots;
    for (guint i = 0; i < slots->len; i++) {
        if (slots->pdata[i])
            settle_queue(self, slots->pdata[i]);
    }
    g_autoptr(GPtrArray) missing = hf_subscriptions_missing_queues(self->tenant);
    for (guint i = 0; i < missing->len; i++)
        hf_found(self->found.damage,
                 "queue '%s' of a subscription is lost; a repair makes it anew, empty",
                 ensure_queue(self->tenant, missing->pdata[i])->name);
}

/* An entry whose key a later one has taken was replaced, by a record that is lost. */
static void drop_replaced_entries(hf_salvage *self)
{
    hf_tenant *tenant = self->tenant;
    for (hf_set_iterator at = hf_set_after(&tenant->index.all, (hf_rank){0}); at.handle;) {
        const hf_entry *entry = hf_entry_at(&tenant->index, at.handle);
        hf_record record = hf_entry_record(tenant, entry);
        hf_bytes key = record.message.entry_key;
        hf_queue *store = hf_entry_queue(tenant, entry);
        hf_handle holder = hf_store_lookup(store, key);
        if (key.size == 0 || holder == at.handle) {
            hf_set_advance(&at);
            continue;
        }
        hf_found(self->found.damage,
                 "entry '%.*s' of store '%s' was replaced; a repair leaves out the old one, id "
                 "%" PRIu64,
                 HF_SHOW(key), store->name, entry->id);
        hf_index_erase(tenant, at.handle);
        if (holder) /* Erasing has taken the key from it too. */
            hf_index_refile(tenant, holder);
        at = hf_set_after(&tenant->index.all, (hf_rank){0, record.message.id});
    }
}

/* Messages whose records are lost, but whose blobs are not. */

/* A blob that any record speaks of is no stray: it is in its place, or has left by right. */
static void claim_strays(hf_inspection *inspection, hf_bytes records)
{
    hf_record record;
    hf_err malformed;
    for (hf_reader in = {.rest = records}; g_tree_nnodes(inspection->strays) > 0 &&
                                           in.rest.size > 0 &&
                                           hf_record_get(&in, &record, &malformed);) {
        if (record.kind == HF_RECORD_MESSAGE)
            g_tree_remove(inspection->strays, &record.message.content);
    }
}

static void rescue(hf_salvage *self, hf_queue *queue, hf_blob blob)
{
    hf_tenant *tenant = self->tenant;
    uint64_t id = hf_journal_next_id(tenant->journal);
    hf_message_record record = {.id = id,
                                .queue_id = queue->id,
                                .position = id,
                                .priority = HF_DEFAULT_PRIORITY,
                                .content = blob,
                                .redelivered = true};
    hf_index_put(tenant, queue, &record);
    hf_handle handle = hf_index_find(&tenant->index, id);
    hf_queued queued;
    hf_err cause;
    hf_content_state state = load(tenant, handle, &queued, &cause);
    /* The blob of a failed attempt has no envelope. */
    if (state == HF_ENVELOPE_DAMAGED || is_audit_entry(&queued.message)) {
        hf_index_erase(tenant, handle);
        return;
    }
    g_autofree char *headers = describe_headers(&queued.message);
    hf_found(self->found.damage,
             "the message at offset %016" PRIx64 "%s has lost its place; a repair puts it in "
             "queue '" HF_LOST_AND_FOUND "'",
             blob.offset, headers);
    record.fingerprint = hf_fingerprint(queued.message.correlation_id);
    record.key = queued.message.key;
    hf_index_put(tenant, queue, &record);
}

static void rescue_strays(hf_salvage *self)
{
    bool existed = hf_tenant_look_up(self->tenant, HF_QUEUE, HF_LITERAL(HF_LOST_AND_FOUND));
    hf_queue *queue = ensure_queue(self->tenant, HF_LOST_AND_FOUND);
    for (GTreeNode *node = g_tree_node_first(self->found.strays); node;
         node = g_tree_node_next(node)) {
        hf_blob blob = *(hf_blob *)g_tree_node_key(node);
        blob.size = MIN(blob.size, (1U << HF_CONTENT_SIZE_BITS) - 1);
        rescue(self, queue, blob);
    }
    if (!existed && hf_queue_depth(queue) == 0)
        hf_queue_apply_removal(queue);
}

/* Contents. */

static void report(hf_salvage *self, const hf_queued *queued, const char *what, const hf_err *cause)
{
    g_autofree char *headers = describe_headers(&queued->message);
    g_autofree char *key = queued->entry_key.size == 0
                               ? g_strdup("")
                               : g_strdup_printf(", key '%.*s'", HF_SHOW(queued->entry_key));
    hf_found(self->found.damage, "message %" PRIu64 " of %s '%s'%s%s has lost %s: %s", queued->id,
             hf_kind_name(queued->queue_kind), queued->queue, key, headers, what, cause->message);
}

static void verify_message(hf_salvage *self, hf_handle handle, size_t *repaired)
{
    hf_tenant *tenant = self->tenant;
    hf_message_record record = hf_entry_record(tenant, hf_entry_at(&tenant->index, handle)).message;
    hf_err cause;
    hf_err attempt_cause = {0};
    for (size_t i = 0; i < hf_attempt_count(record.attempts); i++) {
        hf_blob_parts parts;
        hf_journal_read(self->journal, hf_attempt_reference(record.attempts, i), false, &parts,
                        &attempt_cause);
    }
    hf_queued queued;
    hf_content_state state = load(tenant, handle, &queued, &cause);
    if (state != HF_INTACT)
        g_hash_table_insert(self->spoiled, GUINT_TO_POINTER(handle), GUINT_TO_POINTER(state));
    /* Only a repair writes a head whose body is cut off. */
    if (state == HF_BODY_DAMAGED && tenant->workspace.envelope_bytes == record.content.size)
        ++*repaired;
    else if (state != HF_INTACT)
        report(self, &queued, state == HF_BODY_DAMAGED ? "its body" : "its headers and its body",
               &cause);
    if (attempt_cause.code != HF_OK)
        report(self, &queued, "the error of a failed attempt", &attempt_cause);
}

static void verify_messages(hf_salvage *self)
{
    size_t repaired = 0;
    for (hf_set_iterator at = hf_set_after(&self->tenant->index.all, (hf_rank){0}); at.handle;
         hf_set_advance(&at))
        verify_message(self, at.handle, &repaired);
    if (repaired > 0)
        hf_found(self->found.notes, "%zu message%s had no body left at an earlier repair", repaired,
                 hf_plural(repaired));
}

static void count(hf_salvage *self)
{
    const GPtrArray *slots = self->tenant->queue_slots;
    for (guint i = 0; i < slots->len; i++) {
        const hf_queue *queue = slots->pdata[i];
        if (queue && queue->listed && queue->policy.kind != HF_LOG) {
            self->destinations++;
            self->messages += hf_queue_depth(queue);
        }
    }
}

static hf_salvage *salvage_new(void)
{
    hf_salvage *self = g_new0(hf_salvage, 1);
    hf_inspection_init(&self->found);
    self->spoiled = g_hash_table_new(NULL, NULL);
    return self;
}

hf_salvage *hf_salvage_tenant(hf_journal_conf conf, hf_err *err)
{
    g_autoptr(hf_salvage) self = salvage_new();
    self->tenant = hf_tenant_new(conf.name, conf, &self->commons);
    self->journal = self->tenant->journal;
    self->found.preview = claim_strays;
    if (!hf_journal_inspect(self->journal, &self->found, err))
        return NULL;
    settle_queues(self);
    if (self->found.has_gaps) {
        drop_replaced_entries(self);
        rescue_strays(self);
    }
    hf_err objection;
    if (!self->tenant->owner.verify(&self->tenant->owner, &objection))
        hf_found(self->found.damage, "%s", objection.message);
    verify_messages(self);
    count(self);
    return hf_storage_check_reach(conf.storage, err) ? g_steal_pointer(&self) : NULL;
}

hf_salvage *hf_salvage_system(hf_journal_conf conf, hf_err *err)
{
    g_autoptr(hf_salvage) self = salvage_new();
    self->registry = hf_registry_new(conf, NULL, NULL);
    self->journal = hf_registry_journal(self->registry);
    if (!hf_journal_inspect(self->journal, &self->found, err))
        return NULL;
    if (self->found.has_gaps)
        hf_found(self->found.damage,
                 "users may be missing, and a deleted user, an old password or a revoked token may "
                 "be back: go through the users after a repair");
    return hf_storage_check_reach(conf.storage, err) ? g_steal_pointer(&self) : NULL;
}

void hf_salvage_free(hf_salvage *salvage)
{
    if (!salvage)
        return;
    hf_tenant_unref(salvage->tenant);
    if (salvage->registry)
        hf_registry_free(salvage->registry);
    hf_inspection_clear(&salvage->found);
    g_hash_table_unref(salvage->spoiled);
    g_free(salvage);
}
