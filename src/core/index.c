#include "core/index.h"

#include "core/state.h"

static hf_rank id_rank(const void *item)
{
    return (hf_rank){0, ((const hf_entry *)item)->id};
}

static hf_rank delivery_rank(const void *item)
{
    return hf_entry_rank(item);
}

static hf_rank deadline_rank(const void *item)
{
    return (hf_rank){(uint64_t)hf_entry_deadline_ms(item), ((const hf_entry *)item)->id};
}

int64_t hf_entry_deadline_ms(const hf_entry *entry)
{
    int64_t due_ms = (int64_t)entry->due_ms;
    int64_t expires_ms = (int64_t)entry->expires_ms;
    if (entry->state == HF_LEASED || expires_ms == 0)
        return due_ms;
    return due_ms == 0 ? expires_ms : MIN(due_ms, expires_ms);
}

void hf_index_init(hf_index *index, hf_memory *memory)
{
    *index = (hf_index){.by_id = {&index->entries, id_rank},
                        .by_delivery = {&index->entries, delivery_rank},
                        .by_deadline = {&index->entries, deadline_rank},
                        .all.order = &index->by_id,
                        .deadlines.order = &index->by_deadline};
    hf_slab_init(&index->entries, sizeof(hf_entry), 3, memory);
    hf_slab_init(&index->annexes, sizeof(hf_annex), 0, memory);
}

static size_t text_size(const hf_annex *annex)
{
    return (size_t)annex->key_size + annex->attempts_size + annex->origin_size;
}

static void free_annex(hf_index *index, hf_handle handle)
{
    if (!handle)
        return;
    hf_annex *annex = hf_slab_at(&index->annexes, handle);
    if (annex->text)
        index->annexes.memory->used -= text_size(annex);
    g_free(annex->text);
    hf_slab_give_back(&index->annexes, handle);
}

void hf_index_clear(hf_index *index)
{
    for (hf_set_iterator at = hf_set_after(&index->all, (hf_rank){0}); at.handle;
         hf_set_advance(&at))
        free_annex(index, hf_entry_at(index, at.handle)->annex);
    hf_set_clear(&index->all);
    hf_set_clear(&index->deadlines);
    hf_slab_clear(&index->entries);
    hf_slab_clear(&index->annexes);
}

static char *copy(char *to, hf_bytes bytes)
{
    return bytes.size > 0 ? mempcpy(to, bytes.data, bytes.size) : to;
}

/* 0 if the message needs none. */
static hf_handle make_annex(hf_index *index, const hf_message_record *message)
{
    hf_annex annex = {.lease = message->lease,
                      .origin_id = message->origin_id,
                      .origin_position = message->origin_position,
                      .retries = message->retries,
                      .crashes = message->crashes,
                      .key_size = (uint16_t)message->key.size,
                      .attempts_size = (uint16_t)message->attempts.size,
                      .origin_size = (uint16_t)message->origin.size,
                      .redelivered = message->redelivered,
                      .suspect = message->suspect};
    if (text_size(&annex) > 0) {
        annex.text = g_malloc(text_size(&annex) + 1);
        *copy(copy(copy(annex.text, message->key), message->attempts), message->origin) = '\0';
        index->annexes.memory->used += text_size(&annex);
    } else if (!annex.lease && !annex.redelivered && !annex.retries && !annex.crashes) {
        return 0;
    }
    hf_handle handle = hf_slab_take(&index->annexes);
    *(hf_annex *)hf_slab_at(&index->annexes, handle) = annex;
    return handle;
}

hf_queue *hf_entry_queue(const hf_tenant *tenant, const hf_entry *entry)
{
    return tenant->queue_slots->pdata[entry->queue_slot];
}

static void add_annex_fields(const hf_annex *annex, hf_message_record *message)
{
    hf_reader text = {.rest = {annex->text, text_size(annex)}};
    message->lease = annex->lease;
    message->redelivered = annex->redelivered;
    message->suspect = annex->suspect;
    message->retries = annex->retries;
    message->crashes = annex->crashes;
    message->key = hf_get_raw(&text, annex->key_size);
    message->attempts = hf_get_raw(&text, annex->attempts_size);
    message->origin = hf_get_raw(&text, annex->origin_size);
    message->origin_id = annex->origin_id;
    message->origin_position = annex->origin_position;
}

hf_record hf_entry_record(const hf_tenant *tenant, const hf_entry *entry)
{
    hf_record record = {.kind = HF_RECORD_MESSAGE,
                        .message = {.id = entry->id,
                                    .queue_id = hf_entry_queue(tenant, entry)->id,
                                    .position = entry->position,
                                    .priority = entry->priority,
                                    .content = {entry->content_offset, entry->content_size},
                                    .fingerprint = entry->fingerprint,
                                    .due_ms = (int64_t)entry->due_ms,
                                    .expires_ms = (int64_t)entry->expires_ms}};
    if (entry->annex)
        add_annex_fields(hf_slab_at(&tenant->index.annexes, entry->annex), &record.message);
    return record;
}

size_t hf_message_record_bytes(const hf_message_record *message)
{
    return HF_RECORD_NUMBER_BYTES + message->key.size + message->attempts.size +
           message->origin.size;
}

/* Retains or releases what the message has in the journal. Its record is no older than its blobs.
 */
static void account(hf_journal *journal, const hf_message_record *message,
                    void (*change)(hf_journal *journal, uint64_t offset, size_t bytes))
{
    size_t usual_record_bytes = hf_message_record_bytes(message) - HF_RECORD_NUMBER_BYTES / 2;
    change(journal, message->content.offset, message->content.size + usual_record_bytes);
    for (size_t i = 0; i < hf_attempt_count(message->attempts); i++) {
        hf_blob attempt = hf_attempt_reference(message->attempts, i);
        change(journal, attempt.offset, attempt.size);
    }
}

static void join(hf_tenant *tenant, hf_handle handle)
{
    const hf_entry *entry = hf_entry_at(&tenant->index, handle);
    hf_queue *queue = hf_entry_queue(tenant, entry);
    hf_set_add(&queue->in_state[entry->state], handle);
    queue->bytes += entry->content_size;
    int64_t deadline_ms = hf_entry_deadline_ms(entry);
    if (deadline_ms != 0) {
        hf_set_add(&tenant->index.deadlines, handle);
        hf_deadlines_expect(tenant, deadline_ms);
    }
    if (entry->state == HF_READY)
        hf_dispatch_notice(queue, hf_entry_rank(entry));
}

static void leave(hf_tenant *tenant, hf_handle handle)
{
    const hf_entry *entry = hf_entry_at(&tenant->index, handle);
    hf_queue *queue = hf_entry_queue(tenant, entry);
    hf_set_remove(&queue->in_state[entry->state], handle);
    queue->bytes -= entry->content_size;
    if (hf_entry_deadline_ms(entry) != 0)
        hf_set_remove(&tenant->index.deadlines, handle);
}

static bool in_same_place(const hf_entry *a, const hf_entry *b)
{
    return a->queue_slot == b->queue_slot && a->state == b->state &&
           hf_rank_equal(hf_entry_rank(a), hf_entry_rank(b)) &&
           a->content_size == b->content_size && hf_entry_deadline_ms(a) == hf_entry_deadline_ms(b);
}

static hf_entry make_entry(hf_tenant *tenant, const hf_queue *queue,
                           const hf_message_record *message)
{
    hf_state state = HF_READY;
    if (message->lease)
        state = HF_LEASED;
    else if (message->due_ms != 0 && message->due_ms > hf_now_ms(tenant->runtime))
        state = HF_DELAYED;
    return (hf_entry){.id = message->id,
                      .position = message->position,
                      .content_offset = message->content.offset,
                      .due_ms = state == HF_READY ? 0 : (uint64_t)message->due_ms,
                      .queue_slot = queue->slot,
                      .expires_ms = (uint64_t)message->expires_ms,
                      .fingerprint = message->fingerprint,
                      .content_size = message->content.size,
                      .priority = message->priority,
                      .annex = make_annex(&tenant->index, message),
                      .state = state};
}

static void let_go(hf_tenant *tenant, const hf_entry *entry)
{
    hf_record record = hf_entry_record(tenant, entry);
    account(tenant->journal, &record.message, hf_journal_release);
    free_annex(&tenant->index, entry->annex);
}

void hf_index_put(hf_tenant *tenant, hf_queue *queue, const hf_message_record *message)
{
    hf_index *index = &tenant->index;
    hf_entry made = make_entry(tenant, queue, message);
    account(tenant->journal, message, hf_journal_retain);

    hf_handle handle = hf_index_find(index, message->id);
    if (!handle) {
        handle = hf_slab_take(&index->entries);
        *hf_entry_at(index, handle) = made;
        hf_set_add(&index->all, handle);
        join(tenant, handle);
        return;
    }
    hf_entry *entry = hf_entry_at(index, handle);
    bool moves = !in_same_place(entry, &made);
    if (moves)
        leave(tenant, handle);
    let_go(tenant, entry); /* Last: message may borrow from the old annex. */
    *entry = made;
    if (moves)
        join(tenant, handle);
}

void hf_index_erase(hf_tenant *tenant, hf_handle handle)
{
    leave(tenant, handle);
    let_go(tenant, hf_entry_at(&tenant->index, handle));
    hf_set_remove(&tenant->index.all, handle);
    hf_slab_give_back(&tenant->index.entries, handle);
}

void hf_index_end_delay(hf_tenant *tenant, hf_handle handle)
{
    hf_entry *entry = hf_entry_at(&tenant->index, handle);
    leave(tenant, handle);
    entry->state = HF_READY;
    entry->due_ms = 0;
    join(tenant, handle);
}
