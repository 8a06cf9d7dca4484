#include "core/walk.h"

#include "core/state.h"

static bool goes_back(const hf_walk *walk)
{
    return walk->browser->sequence == HF_NEWEST_FIRST;
}

hf_cursor hf_walk_place(const hf_walk *walk, const hf_entry *entry)
{
    if (!walk->browser->queue)
        return (hf_cursor){0, entry->id};
    return walk->browser->sequence == HF_AS_DELIVERED ? hf_entry_rank(entry)
                                                      : (hf_cursor){0, entry->position};
}

static bool comes_before(const hf_walk *walk, hf_cursor a, hf_cursor b)
{
    return goes_back(walk) ? hf_rank_before(b, a) : hf_rank_before(a, b);
}

static hf_cursor start_of(const hf_walk *walk)
{
    hf_cursor cursor = walk->browser->cursor;
    return goes_back(walk) && cursor.minor == 0 ? (hf_cursor){0, UINT64_MAX} : cursor;
}

static bool wants_state(const hf_walk *walk, hf_state state)
{
    unsigned states = walk->browser->filter.states;
    return states == 0 || states & 1U << state;
}

/* A message that moves stays in its tenant, so a search goes by its id. */
static bool was_there(const hf_browser *browser, const hf_entry *entry)
{
    if (!browser->queue)
        return entry->id <= browser->horizon;
    return entry->position <= browser->horizon &&
           !(browser->latecomers && g_hash_table_contains(browser->latecomers, &entry->id));
}

bool hf_walk_covers(hf_walk *walk, const hf_entry *entry)
{
    const hf_browser *browser = walk->browser;
    if (!wants_state(walk, entry->state) || !was_there(browser, entry))
        return false;
    if (browser->queue)
        return entry->queue_slot == browser->queue->slot;
    const hf_queue *queue = hf_entry_queue(walk->tenant, entry);
    if (queue != walk->judged_queue)
        walk->covers_judged = queue->listed && queue->policy.kind != HF_LOG &&
                              hf_actor_reaches(browser->actor, hf_text(queue->name));
    walk->judged_queue = queue;
    return walk->covers_judged;
}

static void add_lane(hf_walk *walk, const hf_set *set, hf_rank from, uint64_t major)
{
    hf_set_iterator at = goes_back(walk) ? hf_set_before(set, from) : hf_set_after(set, from);
    if (at.handle)
        walk->lanes[walk->lane_count++] = (struct hf_lane_head){at, major};
}

#define ANY_PRIORITY UINT64_MAX

void hf_walk_resume(hf_walk *walk)
{
    const hf_queue *queue = walk->browser->queue;
    hf_cursor start = start_of(walk);
    walk->lane_count = 0;
    if (walk->listed)
        return;
    if (!queue) {
        add_lane(walk, &walk->tenant->index.all, start, ANY_PRIORITY);
        return;
    }
    for (hf_state state = 0; state < HF_STATE_COUNT; state++) {
        const hf_set *set = &queue->in_state[state];
        if (set->count == 0 || !wants_state(walk, state))
            continue;
        if (walk->browser->sequence == HF_AS_DELIVERED) {
            add_lane(walk, set, start, ANY_PRIORITY);
            continue;
        }
        for (unsigned priority = 0; priority < HF_PRIORITY_COUNT; priority++) {
            uint64_t major = hf_priority_start(priority).major;
            if (queue->by_priority[priority] > 0)
                add_lane(walk, set, (hf_rank){major, start.minor}, major);
        }
    }
}

static int last_first(const void *a, const void *b, void *context)
{
    const hf_walk *walk = context;
    hf_cursor first = hf_walk_place(walk, hf_entry_at(&walk->tenant->index, *(const hf_handle *)a));
    hf_cursor second =
        hf_walk_place(walk, hf_entry_at(&walk->tenant->index, *(const hf_handle *)b));
    return comes_before(walk, first, second) - comes_before(walk, second, first);
}

void hf_walk_begin(hf_walk *walk, const hf_tenant *tenant, const hf_browser *browser,
                   const uint64_t *ids, size_t id_count)
{
    walk->tenant = tenant;
    walk->browser = browser;
    walk->judged_queue = NULL;
    walk->listed = ids ? g_array_new(false, false, sizeof(hf_handle)) : NULL;
    hf_walk_resume(walk);
    for (size_t i = 0; ids && i < id_count; i++) {
        hf_handle handle = hf_index_find(&tenant->index, ids[i]);
        const hf_entry *entry = handle ? hf_entry_at(&tenant->index, handle) : NULL;
        if (entry && hf_walk_covers(walk, entry) &&
            comes_before(walk, start_of(walk), hf_walk_place(walk, entry)))
            g_array_append_val(walk->listed, handle);
    }
    if (ids)
        g_array_sort_with_data(walk->listed, last_first, walk);
}

void hf_walk_end(hf_walk *walk)
{
    g_clear_pointer(&walk->listed, g_array_unref);
}

static const hf_entry *next_listed(hf_walk *walk)
{
    GArray *listed = walk->listed;
    if (listed->len == 0)
        return NULL;
    hf_handle handle = g_array_index(listed, hf_handle, listed->len - 1);
    while (listed->len > 0 && g_array_index(listed, hf_handle, listed->len - 1) == handle)
        g_array_set_size(listed, listed->len - 1); /* An id may be named twice. */
    return hf_entry_at(&walk->tenant->index, handle);
}

const hf_entry *hf_walk_next(hf_walk *walk)
{
    if (walk->listed)
        return next_listed(walk);
    const hf_entry *next = NULL;
    struct hf_lane_head *from = NULL;
    for (struct hf_lane_head *lane = walk->lanes; lane < walk->lanes + walk->lane_count; lane++) {
        const hf_entry *head =
            lane->at.handle ? hf_entry_at(&walk->tenant->index, lane->at.handle) : NULL;
        if (!head || (lane->major != ANY_PRIORITY && lane->major != hf_entry_rank(head).major))
            continue;
        if (!next || comes_before(walk, hf_walk_place(walk, head), hf_walk_place(walk, next))) {
            next = head;
            from = lane;
        }
    }
    if (from && goes_back(walk))
        hf_set_retreat(&from->at);
    else if (from)
        hf_set_advance(&from->at);
    return next;
}
