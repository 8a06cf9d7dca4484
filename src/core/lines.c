#include "core/lines.h"

#include "base/text.h"
#include "core/state.h"

/* With its place in the tree and its first chunk. */
enum { LINE_BYTES = 256 };

typedef struct {
    hf_queue *queue;
    hf_set members; /* By arrival. */
    hf_set holds;   /* Dead letters, by id. */
    uint32_t leased;
    hf_handle open; /* The member that is ready. */
    bool touched;
    struct {
        hf_claims *by; /* Or NULL. */
        uint32_t count;
        uint64_t position; /* Of the last that was taken. */
        GQueue *list;
        GList link;
    } claim;
    char key[]; /* Empty for the whole queue. */
} line;

static void list_claim(line *self, GQueue *list)
{
    if (self->claim.list)
        g_queue_unlink(self->claim.list, &self->claim.link);
    self->claim.link.data = self;
    if ((self->claim.list = list))
        g_queue_push_tail_link(list, &self->claim.link);
}

static void drop_claim(line *self)
{
    list_claim(self, NULL);
    memset(&self->claim, 0, sizeof self->claim);
}

static void free_line(void *data)
{
    line *self = data;
    drop_claim(self);
    self->queue->tenant->commons->memory.used -= LINE_BYTES + strlen(self->key);
    hf_set_clear(&self->members);
    hf_set_clear(&self->holds);
    g_free(self);
}

void hf_lines_clear(hf_queue *queue)
{
    g_clear_pointer(&queue->lines, g_tree_unref);
    hf_set_clear(&queue->holds);
}

static line *find_line(const hf_queue *queue, hf_ordering ordering, hf_bytes key)
{
    char text[HF_MAX_HEADER_BYTES + 1];
    hf_copy_text(text, sizeof text, ordering == HF_BY_KEY ? key : (hf_bytes){0});
    return queue->lines ? g_tree_lookup(queue->lines, text) : NULL;
}

/* Makes the line if need be, and has hf_lines_advance look at it. */
static line *touch_line(hf_queue *queue, hf_ordering ordering, hf_bytes key)
{
    hf_tenant *tenant = queue->tenant;
    line *found = find_line(queue, ordering, key);
    if (!found) {
        hf_bytes text = ordering == HF_BY_KEY ? key : (hf_bytes){0};
        found = g_malloc0(sizeof *found + text.size + 1);
        found->queue = queue;
        found->members.order = &tenant->index.by_arrival;
        found->holds.order = &tenant->index.by_id;
        hf_copy_text(found->key, text.size + 1, text);
        if (!queue->lines)
            queue->lines = hf_name_tree_new(NULL, free_line);
        g_tree_insert(queue->lines, found->key, found);
        tenant->commons->memory.used += LINE_BYTES + text.size;
    }
    if (!found->touched)
        g_ptr_array_add(tenant->touched_lines, found);
    found->touched = true;
    return found;
}

static hf_ordering ordering_of(const hf_queue *queue, hf_bytes key)
{
    return queue->policy.order == HF_BY_KEY && key.size == 0 ? HF_UNORDERED : queue->policy.order;
}

/* A dead letter's queue of origin, if that still exists. */
static hf_queue *origin_of(const hf_tenant *tenant, const hf_message_record *message)
{
    return message->origin_id ? g_hash_table_lookup(tenant->queues_by_id, &message->origin_id)
                              : NULL;
}

void hf_lines_join(hf_tenant *tenant, hf_handle handle)
{
    hf_entry *entry = hf_entry_at(&tenant->index, handle);
    hf_queue *queue = hf_entry_queue(tenant, entry);
    if (queue->policy.order == HF_UNORDERED && !entry->annex)
        return;
    hf_message_record message = hf_entry_record(tenant, entry).message;
    if ((entry->lined = ordering_of(queue, message.key))) {
        line *own = touch_line(queue, entry->lined, message.key);
        hf_set_add(&own->members, handle);
        own->leased += entry->state == HF_LEASED;
        if (entry->position <= own->claim.position) /* A replay has put it back ahead. */
            drop_claim(own);
        if (entry->state == HF_READY)
            entry->state = HF_BLOCKED;
    }
    hf_queue *origin = origin_of(tenant, &message);
    bool holds = origin && origin->policy.on_dead_letter == HF_HOLD;
    entry->holding = holds ? ordering_of(origin, message.key) : HF_UNORDERED;
    if (holds && entry->holding != HF_UNORDERED) {
        hf_set_add(&touch_line(origin, entry->holding, message.key)->holds, handle);
        hf_set_add(&origin->holds, handle);
        hf_review_soon(origin);
    }
}

void hf_lines_leave(hf_tenant *tenant, hf_handle handle)
{
    hf_entry *entry = hf_entry_at(&tenant->index, handle);
    if (!entry->lined && !entry->holding)
        return;
    hf_message_record message = hf_entry_record(tenant, entry).message;
    if (entry->lined) {
        line *own = touch_line(hf_entry_queue(tenant, entry), entry->lined, message.key);
        hf_set_remove(&own->members, handle);
        own->leased -= entry->state == HF_LEASED;
        if (entry->state == HF_LEASED && entry->position <= own->claim.position)
            drop_claim(own);
        if (own->open == handle)
            own->open = 0;
        if (entry->state == HF_BLOCKED)
            entry->state = HF_READY;
    }
    hf_queue *origin = entry->holding ? origin_of(tenant, &message) : NULL;
    if (origin) {
        hf_set_remove(&touch_line(origin, entry->holding, message.key)->holds, handle);
        hf_set_remove(&origin->holds, handle);
        hf_review_soon(origin);
    }
    entry->lined = entry->holding = HF_UNORDERED;
}

static const hf_entry *after_claimed(const line *self)
{
    hf_handle next = hf_set_after(&self->members, (hf_rank){0, self->claim.position}).handle;
    return next ? hf_entry_at(&self->queue->tenant->index, next) : NULL;
}

static void advance_claim(line *self)
{
    const hf_entry *next = after_claimed(self);
    bool open = self->claim.count == self->leased && self->holds.count == 0 && next &&
                next->state == HF_BLOCKED;
    list_claim(self, open ? &self->claim.by->open : &self->claim.by->shut);
    if (open)
        hf_dispatch_wake(self->queue);
}

void hf_lines_claim(hf_tenant *tenant, const hf_entry *entry, hf_claims *claims)
{
    line *own = entry->lined ? find_line(hf_entry_queue(tenant, entry), entry->lined,
                                         hf_entry_record(tenant, entry).message.key)
                             : NULL;
    /* It is not next if one ahead of it has been rolled back since its delivery. */
    if (!own || (own->claim.by && own->claim.by != claims) || after_claimed(own) != entry)
        return;
    own->claim.by = claims;
    own->claim.count++;
    own->claim.position = entry->position;
    advance_claim(own);
}

void hf_claims_clear(hf_claims *claims)
{
    while (claims->open.head)
        drop_claim(claims->open.head->data);
    while (claims->shut.head)
        drop_claim(claims->shut.head->data);
}

const hf_entry *hf_lines_next_claimed(const GList *link, const hf_queue *queue)
{
    const line *self = link->data;
    return self->queue == queue ? after_claimed(self) : NULL;
}

static void advance(hf_tenant *tenant, line *self)
{
    if (self->claim.by)
        advance_claim(self);
    bool held = self->holds.count > 0;
    hf_handle first = self->leased == 0 && !held ? hf_set_first(&self->members) : 0;
    if (first && hf_entry_at(&tenant->index, first)->state == HF_DELAYED)
        first = 0;
    if (first != self->open) {
        if (self->open)
            hf_index_set_blocked(tenant, self->open, true);
        if (first)
            hf_index_set_blocked(tenant, first, false);
        self->open = first;
    }
    self->touched = false;
    if (self->members.count == 0 && !held)
        g_tree_remove(self->queue->lines, self->key);
}

void hf_lines_advance(hf_tenant *tenant)
{
    GPtrArray *touched = tenant->touched_lines;
    while (touched->len > 0)
        advance(tenant, g_ptr_array_steal_index_fast(touched, touched->len - 1));
}

uint64_t hf_lines_blocker(const hf_tenant *tenant, const hf_entry *entry, bool *held)
{
    const line *own = find_line(hf_entry_queue(tenant, entry), entry->lined,
                                hf_entry_record(tenant, entry).message.key);
    *held = own->holds.count > 0;
    hf_handle blocker = hf_set_first(*held ? &own->holds : &own->members);
    uint64_t id = hf_entry_at(&tenant->index, blocker)->id;
    return id != entry->id ? id : 0; /* It is first, and a later one is still leased. */
}

void hf_lines_start_regrouping(hf_queue *queue)
{
    hf_tenant *tenant = queue->tenant;
    queue->regrouping = tenant->regrouping = true;
    tenant->regrouped = (hf_rank){0};
    if (tenant->serving)
        hf_task_soon(tenant->runtime, &tenant->regroup);
}

static bool is_concerned(const hf_tenant *tenant, const hf_entry *entry)
{
    if (hf_entry_queue(tenant, entry)->regrouping)
        return true;
    if (!entry->annex)
        return false;
    hf_message_record message = hf_entry_record(tenant, entry).message;
    const hf_queue *origin = origin_of(tenant, &message);
    return origin && origin->regrouping;
}

/* Goes through the whole tenant, since dead letters that hold a line may be anywhere in it. */
void hf_lines_regroup(hf_task *task)
{
    hf_tenant *tenant = HF_OWNER(task, hf_tenant, regroup);
    if (!tenant->regrouping)
        return;
    hf_set_iterator at = hf_set_after(&tenant->index.all, tenant->regrouped);
    for (int64_t budget = HF_SLICE; at.handle; hf_set_advance(&at), budget -= HF_COST_GLANCE) {
        if (budget <= 0) {
            hf_task_yield(tenant->runtime, task);
            return;
        }
        const hf_entry *entry = hf_entry_at(&tenant->index, at.handle);
        tenant->regrouped = (hf_rank){0, entry->id};
        if (is_concerned(tenant, entry)) {
            hf_index_refile(tenant, at.handle);
            budget -= HF_COST_CHANGE;
        }
    }
    tenant->regrouping = false;
    for (guint slot = 0; slot < tenant->queue_slots->len; slot++) {
        hf_queue *queue = tenant->queue_slots->pdata[slot];
        if (queue && queue->regrouping) {
            queue->regrouping = false;
            hf_dispatch_wake(queue);
        }
    }
}
