#include "core/index.h"

#include "base/text.h"
#include "core/lines.h"
#include "core/state.h"

enum { ENTRY_KEY_BYTES = 64 }; /* What a key costs in its store's tree, beside its text. */

static hf_rank id_rank(const void *item)
{
    return (hf_rank){0, ((const hf_entry *)item)->id};
}

static hf_rank arrival_rank(const void *item)
{
    return (hf_rank){0, ((const hf_entry *)item)->position};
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
                        .by_arrival = {&index->entries, arrival_rank},
                        .by_delivery = {&index->entries, delivery_rank},
                        .by_deadline = {&index->entries, deadline_rank},
                        .all.order = &index->by_id,
                        .deadlines.order = &index->by_deadline};
    hf_slab_init(&index->entries, sizeof(hf_entry), 3, memory);
    hf_slab_init(&index->annexes, sizeof(hf_annex), 0, memory);
    hf_shares_init(&index->shares, memory);
}

static size_t text_size(const hf_annex *annex)
{
    return (size_t)annex->key_size + annex->attempts_size + annex->entry_key_size +
           annex->origin_size;
}

static size_t record_text_size(const hf_message_record *message)
{
    return message->key.size + message->attempts.size + message->entry_key.size +
           message->origin.size;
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
    hf_shares_clear(&index->shares);
}

static char *copy(char *to, hf_bytes bytes)
{
    return bytes.size > 0 ? mempcpy(to, bytes.data, bytes.size) : to;
}

/* 0 if the message needs none. */
static hf_handle make_annex(hf_index *index, const hf_message_record *message)
{
    size_t size = record_text_size(message);
    if (size == 0 && !message->lease && !message->redelivered && !message->retries &&
        !message->crashes && !message->envelope_bytes && !message->hops)
        return 0;
    char *text = NULL;
    if (size > 0) {
        text = g_malloc(size + 1);
        char *at = copy(copy(text, message->key), message->attempts);
        *copy(copy(at, message->entry_key), message->origin) = '\0';
        index->annexes.memory->used += size;
    }
    hf_handle handle = hf_slab_take(&index->annexes);
    hf_annex *annex = hf_slab_at(&index->annexes, handle);
    *annex = (hf_annex){.lease = message->lease,
                        .origin_id = message->origin_id,
                        .origin_position = message->origin_position,
                        .retries = message->retries,
                        .crashes = message->crashes,
                        .text = text,
                        .key_size = (uint16_t)message->key.size,
                        .attempts_size = (uint16_t)message->attempts.size,
                        .entry_key_size = (uint16_t)message->entry_key.size,
                        .origin_size = (uint16_t)message->origin.size,
                        .envelope_bytes = message->envelope_bytes,
                        .ending = message->ending,
                        .hops = message->hops,
                        .unreadable = message->unreadable,
                        .redelivered = message->redelivered,
                        .suspect = message->suspect};
    return handle;
}

hf_queue *hf_entry_queue(const hf_tenant *tenant, const hf_entry *entry)
{
    return tenant->queue_slots->pdata[entry->queue_slot];
}

typedef struct {
    hf_bytes key, attempts, entry_key, origin;
} annex_texts;

static inline annex_texts texts_of(const hf_annex *annex)
{
    hf_reader text = {.rest = {annex->text, text_size(annex)}};
    hf_bytes key = hf_get_raw(&text, annex->key_size);
    hf_bytes attempts = hf_get_raw(&text, annex->attempts_size);
    hf_bytes entry_key = hf_get_raw(&text, annex->entry_key_size);
    return (annex_texts){key, attempts, entry_key, text.rest};
}

static const hf_annex *annex_of(const hf_tenant *tenant, const hf_entry *entry)
{
    static const hf_annex none;
    return entry->annex ? hf_slab_at(&tenant->index.annexes, entry->annex) : &none;
}

/* One expression, so that it is built in the caller's place: a copy would double its cost. */
hf_record hf_entry_record(const hf_tenant *tenant, const hf_entry *entry)
{
    const hf_annex *annex = annex_of(tenant, entry);
    annex_texts texts = texts_of(annex);
    return (hf_record){.kind = HF_RECORD_MESSAGE,
                       .message = {.id = entry->id,
                                   .queue_id = hf_entry_queue(tenant, entry)->id,
                                   .position = entry->position,
                                   .priority = entry->priority,
                                   .content = {entry->content_offset, entry->content_size},
                                   .shared = entry->shared,
                                   .fingerprint = entry->fingerprint,
                                   .due_ms = (int64_t)entry->due_ms,
                                   .expires_ms = (int64_t)entry->expires_ms,
                                   .lease = annex->lease,
                                   .redelivered = annex->redelivered,
                                   .suspect = annex->suspect,
                                   .retries = annex->retries,
                                   .crashes = annex->crashes,
                                   .envelope_bytes = annex->envelope_bytes,
                                   .ending = annex->ending,
                                   .hops = annex->hops,
                                   .unreadable = annex->unreadable,
                                   .origin_id = annex->origin_id,
                                   .origin_position = annex->origin_position,
                                   .key = texts.key,
                                   .attempts = texts.attempts,
                                   .entry_key = texts.entry_key,
                                   .origin = texts.origin}};
}

size_t hf_message_record_bytes(const hf_message_record *message)
{
    return HF_RECORD_NUMBER_BYTES + record_text_size(message);
}

/* Retains or releases what the message has in the journal. Its record is no older than its blobs,
 * since copying any of them writes the record again. */
static void account(hf_tenant *tenant, const hf_entry *entry, bool with_content,
                    void (*change)(hf_journal *journal, uint64_t offset, size_t bytes))
{
    const hf_annex *annex = annex_of(tenant, entry);
    size_t usual_record_bytes = HF_RECORD_NUMBER_BYTES / 2 + text_size(annex);
    change(tenant->journal, entry->content_offset,
           (with_content ? entry->content_size : 0) + usual_record_bytes);
    hf_bytes attempts = texts_of(annex).attempts;
    for (size_t i = 0; i < hf_attempt_count(attempts); i++) {
        hf_blob attempt = hf_attempt_reference(attempts, i);
        change(tenant->journal, attempt.offset, attempt.size + usual_record_bytes);
    }
}

static void count_dead_letter(hf_queue *place, const char *origin, int change)
{
    if (!place->dead_letters)
        place->dead_letters = hf_name_tree_new(g_free, NULL);
    size_t count = GPOINTER_TO_SIZE(g_tree_lookup(place->dead_letters, origin)) + (size_t)change;
    if (count > 0)
        g_tree_insert(place->dead_letters, g_strdup(origin), GSIZE_TO_POINTER(count));
    else
        g_tree_remove(place->dead_letters, origin);
}

static void list_entry_key(hf_queue *store, hf_bytes key, hf_handle handle, int change)
{
    char *text = g_strndup(key.data, key.size);
    if (!store->entries)
        store->entries = hf_name_tree_new(g_free, NULL);
    store->tenant->commons->memory.used += (size_t)change * (ENTRY_KEY_BYTES + key.size);
    if (change > 0) {
        g_tree_insert(store->entries, text, GUINT_TO_POINTER(handle));
        return;
    }
    g_tree_remove(store->entries, text);
    g_free(text);
}

/* Adds the entry to its queue's figures, with a change of 1, or takes it out with -1. */
static void count_in_queue(hf_tenant *tenant, hf_handle handle, int change)
{
    const hf_entry *entry = hf_entry_at(&tenant->index, handle);
    hf_queue *queue = hf_entry_queue(tenant, entry);
    queue->bytes += (uint64_t)change * entry->content_size;
    queue->by_priority[entry->priority] += (size_t)change;
    hf_review_soon(queue);
    if (!entry->annex)
        return;
    const hf_annex *annex = hf_slab_at(&tenant->index.annexes, entry->annex);
    annex_texts texts = texts_of(annex);
    queue->unreadable += (size_t)change * annex->unreadable;
    if (annex->origin_id)
        count_dead_letter(queue, texts.origin.data, change);
    if (texts.entry_key.size > 0)
        list_entry_key(queue, texts.entry_key, handle, change);
}

static void enter_state(hf_tenant *tenant, hf_handle handle)
{
    const hf_entry *entry = hf_entry_at(&tenant->index, handle);
    hf_queue *queue = hf_entry_queue(tenant, entry);
    hf_set_add(&queue->in_state[entry->state], handle);
    if (entry->state == HF_READY)
        hf_dispatch_notice(queue, hf_entry_rank(entry));
}

static void leave_state(hf_tenant *tenant, hf_handle handle)
{
    const hf_entry *entry = hf_entry_at(&tenant->index, handle);
    hf_set_remove(&hf_entry_queue(tenant, entry)->in_state[entry->state], handle);
}

void hf_index_set_blocked(hf_tenant *tenant, hf_handle handle, bool blocked)
{
    leave_state(tenant, handle);
    hf_entry_at(&tenant->index, handle)->state = blocked ? HF_BLOCKED : HF_READY;
    enter_state(tenant, handle);
}

static void join(hf_tenant *tenant, hf_handle handle)
{
    count_in_queue(tenant, handle, 1);
    hf_lines_join(tenant, handle);
    enter_state(tenant, handle);
    int64_t deadline_ms = hf_entry_deadline_ms(hf_entry_at(&tenant->index, handle));
    if (deadline_ms != 0) {
        hf_set_add(&tenant->index.deadlines, handle);
        hf_deadlines_expect(tenant, deadline_ms);
    }
    hf_lines_advance(tenant);
}

/* Unless the entry joins again, hf_lines_advance must follow. */
static void leave(hf_tenant *tenant, hf_handle handle)
{
    if (hf_entry_deadline_ms(hf_entry_at(&tenant->index, handle)) != 0)
        hf_set_remove(&tenant->index.deadlines, handle);
    leave_state(tenant, handle);
    hf_lines_leave(tenant, handle);
    count_in_queue(tenant, handle, -1);
}

static bool stays_in_place(const hf_entry *entry, const hf_entry *made)
{
    return entry->queue_slot == made->queue_slot &&
           (entry->state == HF_BLOCKED ? HF_READY : entry->state) == made->state &&
           hf_rank_equal(hf_entry_rank(entry), hf_entry_rank(made)) &&
           entry->content_size == made->content_size && entry->due_ms == made->due_ms &&
           entry->expires_ms == made->expires_ms;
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
                      .shared = message->shared,
                      .annex = make_annex(&tenant->index, message),
                      .state = state};
}

static void let_go(hf_tenant *tenant, const hf_entry *entry)
{
    hf_blob content = {entry->content_offset, entry->content_size};
    account(tenant, entry, !entry->shared || hf_shares_remove(&tenant->index.shares, content),
            hf_journal_release);
    free_annex(&tenant->index, entry->annex);
}

void hf_index_put(hf_tenant *tenant, hf_queue *queue, const hf_message_record *message)
{
    hf_index *index = &tenant->index;
    hf_entry made = make_entry(tenant, queue, message);
    account(tenant, &made, !message->shared || hf_shares_add(&index->shares, message->content),
            hf_journal_retain);

    hf_handle handle = hf_index_find(index, message->id);
    queue->traffic.arrived +=
        tenant->serving && (!handle || hf_entry_at(index, handle)->queue_slot != queue->slot);
    if (!handle) {
        handle = hf_slab_take(&index->entries);
        *hf_entry_at(index, handle) = made;
        hf_set_add(&index->all, handle);
        join(tenant, handle);
        return;
    }
    hf_entry *entry = hf_entry_at(index, handle);
    bool moves = !stays_in_place(entry, &made);
    if (moves) {
        leave(tenant, handle);
    } else {
        made.state = entry->state;
        made.lined = entry->lined;
        made.holding = entry->holding;
    }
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
    hf_lines_advance(tenant);
}

void hf_index_end_delay(hf_tenant *tenant, hf_handle handle)
{
    hf_entry *entry = hf_entry_at(&tenant->index, handle);
    leave(tenant, handle);
    entry->state = HF_READY;
    entry->due_ms = 0;
    join(tenant, handle);
}

void hf_index_refile(hf_tenant *tenant, hf_handle handle)
{
    leave(tenant, handle);
    join(tenant, handle);
}

void hf_index_forget_queue(hf_queue *queue)
{
    for (GTreeNode *node = queue->entries ? g_tree_node_first(queue->entries) : NULL; node;
         node = g_tree_node_next(node))
        queue->tenant->commons->memory.used -= ENTRY_KEY_BYTES + strlen(g_tree_node_key(node));
    g_clear_pointer(&queue->entries, g_tree_unref);
    g_clear_pointer(&queue->dead_letters, g_tree_unref);
    for (hf_state state = 0; state < HF_STATE_COUNT; state++)
        hf_set_clear(&queue->in_state[state]);
    hf_lines_clear(queue);
}
