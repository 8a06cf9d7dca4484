/* overview.c: the totals of a tenant's queues or stores, and a page of them in some order. One
 * pass, in slices, adds them up and keeps only the best so far. */
#include "api/native/handlers.h"

#include "api/handler.h"
#include "api/native/request.h"
#include "api/native/writer.h"
#include "core/queue.h"

enum { DESTINATIONS_PER_SLICE = 500 };

typedef enum { BY_ATTENTION, BY_NAME, BY_DEPTH, BY_AGE, BY_DEAD_LETTERS } ordering;

/* From the most pressing. */
typedef enum { HELD, DEAD_LETTERS, OVERDUE, PAUSED, BACKING_OFF, CALM } concern;

/* Rows sort by their keys, as text: a rank in hex, and the name. A key is also a cursor. */
enum { KEY_SIZE = HF_HEX64_LENGTH + HF_MAX_NAME_LENGTH + 1, CONCERN_SHIFT = 56 };

typedef struct {
    char key[KEY_SIZE];
    hf_queue_stats stats;
    bool send_enabled, deliver_enabled;
} row;

typedef struct {
    hf_task task;
    hf_call *call;
    hf_kind kind;
    ordering order;
    char *search, *cursor;
    size_t limit;
    char examined[HF_MAX_NAME_LENGTH + 1];
    size_t count;
    hf_queue_stats totals;
    GTree *best; /* Keys to rows: up to one more than the limit. */
} survey;

static concern concern_of(const row *found)
{
    const hf_queue_stats *stats = &found->stats;
    if (stats->held > 0)
        return HELD;
    if (stats->dead_letters > 0)
        return DEAD_LETTERS;
    if (stats->overdue > 0)
        return OVERDUE;
    if (!found->send_enabled || !found->deliver_enabled)
        return PAUSED;
    return stats->in_state[HF_DELAYED] > 0 ? BACKING_OFF : CALM;
}

static uint64_t rank_of(const row *found, ordering order)
{
    uint64_t shallowness = (UINT64_C(1) << CONCERN_SHIFT) - 1 - found->stats.depth;
    if (order == BY_ATTENTION)
        return (uint64_t)concern_of(found) << CONCERN_SHIFT | shallowness;
    if (order == BY_AGE)
        return found->stats.depth > 0 ? (uint64_t)found->stats.oldest_ms : UINT64_MAX;
    if (order == BY_DEAD_LETTERS)
        return UINT64_MAX - found->stats.dead_letters;
    return order == BY_DEPTH ? shallowness : 0;
}

static void add_up(hf_queue_stats *totals, const hf_queue_stats *stats)
{
    if (stats->depth > 0 && (totals->depth == 0 || stats->oldest_ms < totals->oldest_ms))
        totals->oldest_ms = stats->oldest_ms;
    totals->depth += stats->depth;
    for (hf_state state = 0; state < HF_STATE_COUNT; state++)
        totals->in_state[state] += stats->in_state[state];
    totals->overdue += stats->overdue;
    totals->held += stats->held;
    totals->dead_letters += stats->dead_letters;
    totals->traffic.arrived += stats->traffic.arrived;
    totals->traffic.delivered += stats->traffic.delivered;
    totals->traffic.completed += stats->traffic.completed;
    totals->traffic.failed += stats->traffic.failed;
}

static bool is_among_best(const survey *self, const char *key)
{
    return strcmp(key, self->cursor) > 0 &&
           ((size_t)g_tree_nnodes(self->best) <= self->limit ||
            strcmp(key, g_tree_node_key(g_tree_node_last(self->best))) < 0);
}

static void consider(survey *self, const hf_queue *queue)
{
    const hf_policy *policy = hf_queue_policy(queue);
    row found = {.stats = hf_queue_get_stats(queue),
                 .send_enabled = policy->send_enabled,
                 .deliver_enabled = policy->deliver_enabled};
    self->count++;
    add_up(&self->totals, &found.stats);
    hf_format_hex64(rank_of(&found, self->order), found.key);
    g_strlcat(found.key, hf_queue_name(queue), sizeof found.key);
    if (!is_among_best(self, found.key))
        return;
    if ((size_t)g_tree_nnodes(self->best) > self->limit)
        g_tree_remove(self->best, g_tree_node_key(g_tree_node_last(self->best)));
    row *kept = g_memdup2(&found, sizeof found);
    g_tree_insert(self->best, kept->key, kept);
}

static void write_counts(GString *out, const hf_queue_stats *stats)
{
    hf_write_depths(out, stats);
    hf_write_integer(out, "deadLetters", (int64_t)stats->dead_letters);
    hf_write_traffic(out, &stats->traffic);
}

static void answer(const survey *self)
{
    g_autoptr(GString) out = g_string_new("{");
    hf_write_integer(out, "at", hf_call_now_ms(self->call));
    hf_write_integer(out, "count", (int64_t)self->count);
    hf_write_open(out, "totals", '{');
    write_counts(out, &self->totals);
    hf_write_close(out, '}');

    hf_write_open(out, "destinations", '[');
    const row *last = NULL;
    GTreeNode *node = g_tree_node_first(self->best);
    for (size_t i = 0; node && i < self->limit; i++, node = g_tree_node_next(node)) {
        last = g_tree_node_value(node);
        hf_write_open(out, NULL, '{');
        hf_write_string(out, "name", hf_text(last->key + HF_HEX64_LENGTH));
        hf_write_bool(out, "sendEnabled", last->send_enabled);
        hf_write_bool(out, "deliverEnabled", last->deliver_enabled);
        write_counts(out, &last->stats);
        hf_write_close(out, '}');
    }
    hf_write_page_end(out, node && last ? last->key : NULL);
    hf_write_reply(self->call, 200, out);
}

static void run_slice(hf_task *task)
{
    survey *self = HF_OWNER(task, survey, task);
    hf_tenant *tenant = hf_call_tenant(self->call);
    hf_err err;
    if (!hf_tenant_check(tenant, &err)) {
        hf_refuse(self->call, &err);
        return;
    }
    for (int i = 0; i < DESTINATIONS_PER_SLICE; i++) {
        const hf_queue *queue = hf_tenant_next(tenant, self->kind, self->examined);
        if (!queue) {
            answer(self);
            return;
        }
        g_strlcpy(self->examined, hf_queue_name(queue), sizeof self->examined);
        if (strcasestr(self->examined, self->search) &&
            hf_user_reaches(hf_call_user(self->call), hf_text(self->examined)))
            consider(self, queue);
    }
    hf_task_yield(hf_call_runtime(self->call), task);
}

static void ended(void *state, G_GNUC_UNUSED hf_reply_fate fate)
{
    survey *self = state;
    hf_task_cancel(&self->task);
    g_free(self->search);
    g_free(self->cursor);
    g_tree_unref(self->best);
    g_free(self);
}

/* The index among choices of the parameter's value; 0 if it is not given. */
static bool read_choice(const hf_call *call, const char *parameter, const char *const *choices,
                        int *index, hf_err *err)
{
    hf_bytes given = hf_native_query(call, parameter);
    *index = given.data ? hf_choice_of(given, choices) : 0;
    if (*index >= 0)
        return true;
    g_autofree char *names = g_strjoinv(", ", (char **)choices);
    return hf_fail(err, HF_E_INVALID, "'%s' takes one of %s, not '%.*s'", parameter, names,
                   HF_SHOW(given));
}

bool hf_native_get_overview(hf_call *call, hf_err *err)
{
    static const hf_call_hooks hooks = {.ended = ended};
    int kind = 0;
    int order = 0;
    if (!read_choice(call, "kind", HF_NAMES("queue", "store"), &kind, err) ||
        !read_choice(call, "sort", HF_NAMES("attention", "name", "depth", "age", "deadLetters"),
                     &order, err))
        return false;
    survey *self = g_new(survey, 1);
    *self = (survey){.task.run = run_slice,
                     .call = call,
                     .kind = (hf_kind)kind,
                     .order = (ordering)order,
                     .search = hf_native_query_text(call, "search", err),
                     .cursor = hf_native_query_text(call, "cursor", err),
                     .best = hf_name_tree_new(NULL, g_free)};
    hf_call_attach(call, &hooks, self);
    if (!self->search || !self->cursor || !hf_native_read_limit(call, &self->limit, err))
        return false;
    run_slice(&self->task);
    return true;
}
