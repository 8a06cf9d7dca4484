#include "simulation/checker.h"

#include "core/state.h"

#include <inttypes.h>

enum { MAX_CHANGES_IN_A_TURN = 4 };

typedef struct {
    facts messages[MAX_MESSAGES];
    size_t count;
    uint64_t expired;
} observation;

void broken_promise(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_printerr("broken promise: %s\n", g_strdup_vprintf(format, arguments));
    va_end(arguments);
    g_abort();
}

bool telling;

static void tell_change(const checker *self, const facts *from, const facts *to)
{
    if (!telling)
        return;
    g_autofree char *before = describe(from);
    g_autofree char *after = describe(to);
    if (!g_str_equal(before, after))
        g_print("%" PRId64 ": %s\n  becomes %s\n", self->model.now_ms, before, after);
}

void checker_init(checker *self)
{
    *self = (checker){.history = g_array_new(false, false, sizeof(state)),
                      .expected = g_array_new(false, false, sizeof(modelled)),
                      .used_ids = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    g_array_append_val(self->history, self->model.now);
}

void checker_clear(checker *self)
{
    g_array_unref(self->history);
    g_array_unref(self->expected);
    g_hash_table_unref(self->used_ids);
}

char *describe(const facts *of)
{
    if (!of || of->place == NOWHERE)
        return g_strdup("nothing");
    return g_strdup_printf("{id %" PRIu64 " in %d at %" PRIu64 " from %d at %" PRIu64
                           " lease %" PRIu64 " due %" PRId64 " expires %" PRId64
                           " retries %u crashes %u priority %d key %d redelivered %d suspect %d}",
                           of->id, of->place, of->position, of->origin, of->origin_position,
                           of->lease, of->due_ms, of->expires_ms, of->retries, of->crashes,
                           of->priority, of->key, of->redelivered, of->suspect);
}

static place place_named(const model *world, const char *name)
{
    for (place where = ORDERS; name && where < PLACE_COUNT; where++) {
        if (g_str_equal(world->places[where].name, name))
            return where;
    }
    return NOWHERE;
}

/* Reads the index itself, since asking would let the world move on. */
static void observe(const model *world, hf_tenant *tenant, observation *seen)
{
    seen->count = 0;
    seen->expired = 0;
    for (place where = ORDERS; where < PLACE_COUNT; where++) {
        const hf_queue *queue = hf_tenant_look_up(tenant, where == STORE ? HF_STORE : HF_QUEUE,
                                                  hf_text(world->places[where].name));
        if (!queue)
            broken_promise("'%s' is lost", world->places[where].name);
        seen->expired += queue->tally.expired;
        for (hf_state in = 0; in < HF_STATE_COUNT; in++) {
            for (hf_set_iterator at = hf_set_after(&queue->in_state[in], (hf_rank){0}); at.handle;
                 hf_set_advance(&at)) {
                hf_message_record record =
                    hf_entry_record(tenant, hf_entry_at(&tenant->index, at.handle)).message;
                if (seen->count == MAX_MESSAGES)
                    broken_promise("there are more messages than were sent");
                seen->messages[seen->count++] =
                    (facts){record.id,
                            record.position,
                            record.origin_position,
                            record.lease,
                            record.due_ms,
                            record.expires_ms,
                            record.retries,
                            record.crashes,
                            where,
                            record.origin_id ? place_named(world, record.origin.data) : NOWHERE,
                            record.priority,
                            *(record.key.size > 0 ? record.key.data : ""),
                            record.redelivered,
                            record.suspect};
            }
        }
    }
}

/* Takes it out of the observation. It is NOWHERE if it is not there. */
static facts take(observation *seen, uint64_t id)
{
    for (size_t i = 0; i < seen->count; i++) {
        facts found = seen->messages[i];
        if (found.id == id) {
            seen->messages[i] = seen->messages[--seen->count];
            return found;
        }
    }
    return (facts){0};
}

static bool agree(const checker *self, const facts *wanted, const facts *seen)
{
    if (wanted->place == NOWHERE || seen->place == NOWHERE)
        return wanted->place == seen->place;
    return wanted->place == seen->place && wanted->origin == seen->origin &&
           (wanted->position == AT_THE_END ? seen->position > self->last_position
                                           : wanted->position == seen->position) &&
           wanted->origin_position == seen->origin_position && wanted->lease == seen->lease &&
           wanted->due_ms == seen->due_ms && wanted->expires_ms == seen->expires_ms &&
           wanted->retries == seen->retries && wanted->crashes == seen->crashes &&
           wanted->priority == seen->priority && wanted->key == seen->key &&
           wanted->redelivered == seen->redelivered && wanted->suspect == seen->suspect;
}

/* Searches for changes that lead from *from to what was seen, and leaves the result there. */
/* NOLINTNEXTLINE(misc-no-recursion): changes bounds the depth. */
static bool explain(const checker *self, modelled *from, const facts *seen, int changes)
{
    if (agree(self, &from->is, seen))
        return true;
    modelled next[MAX_SUCCESSORS];
    size_t count = changes > 0 ? model_successors(&self->model, from, next) : 0;
    for (size_t i = 0; i < count; i++) {
        if (explain(self, &next[i], seen, changes - 1)) {
            *from = next[i];
            from->untouched = false;
            return true;
        }
    }
    return false;
}

static int by_position(const void *a, const void *b)
{
    uint64_t first = ((const facts *)a)->position;
    uint64_t second = ((const facts *)b)->position;
    return (first > second) - (first < second);
}

static void check_order_of_move(checker *self, uint64_t from, uint64_t to)
{
    if (from < self->moved_from || to < self->moved_to)
        broken_promise("a move has changed the order of its messages");
    self->moved_from = from;
    self->moved_to = to;
}

static void follow_known(checker *self, observation *seen)
{
    state *now = &self->model.now;
    size_t kept = 0;
    if (self->model.bulk == MOVING)
        qsort(now->messages, now->count, sizeof *now->messages, by_position);
    for (size_t i = 0; i < now->count; i++) {
        modelled *known = &now->messages[i];
        facts before = known->is;
        facts found = take(seen, before.id);
        if (!explain(self, known, &found, MAX_CHANGES_IN_A_TURN))
            broken_promise("at %" PRId64 ", with verdict %d and bulk %d, %s has become %s",
                           self->model.now_ms, known->verdict, known->selected * self->model.bulk,
                           describe(&before), describe(&found));
        tell_change(self, &before, &found);
        now->expired += known->expired;
        if (found.place == NOWHERE)
            continue;
        if (known->moved)
            check_order_of_move(self, before.position, found.position);
        known->moved = false;
        known->is = found;
        now->messages[kept++] = *known;
    }
    now->count = kept;
}

/* Each must be the first that is expected in its place. */
static void follow_new(checker *self, observation *seen)
{
    GArray *expected = self->expected;
    state *now = &self->model.now;
    qsort(seen->messages, seen->count, sizeof *seen->messages, by_position);
    for (const facts *found = seen->messages; found < seen->messages + seen->count; found++) {
        guint i = 0;
        while (i < expected->len && g_array_index(expected, modelled, i).is.place != found->place)
            i++;
        modelled *wanted = i < expected->len ? &g_array_index(expected, modelled, i) : NULL;
        if (wanted && wanted->is.due_ms <= self->model.now_ms) /* A transaction outlasted it. */
            wanted->is.due_ms = 0;
        if (!wanted || !agree(self, &wanted->is, found))
            broken_promise("%s has appeared in place of %s", describe(found),
                           describe(wanted ? &wanted->is : NULL));
        if (g_hash_table_contains(self->used_ids, &found->id))
            broken_promise("the id of %s has been used before", describe(found));
        tell_change(self, NULL, found);
        wanted->is = *found;
        now->messages[now->count++] = *wanted;
        g_array_remove_index(expected, i);
    }
    if (expected->len > 0)
        broken_promise("%s was not stored", describe(&g_array_index(expected, modelled, 0).is));
}

static void note_positions(checker *self)
{
    for (size_t i = 0; i < self->model.now.count; i++)
        self->last_position = MAX(self->last_position, self->model.now.messages[i].is.position);
}

void checker_follow(checker *self, hf_tenant *tenant)
{
    observation seen;
    observe(&self->model, tenant, &seen);
    follow_known(self, &seen);
    follow_new(self, &seen);
    note_positions(self);
    if (seen.expired != self->model.now.expired)
        broken_promise("%" PRIu64 " messages have expired, and %" PRIu64 " are counted",
                       self->model.now.expired, seen.expired);
}

static bool is_same_state(const checker *self, const state *a, const state *b)
{
    bool same = a->count == b->count && a->expired == b->expired;
    for (size_t i = 0; same && i < a->count; i++)
        same = a->messages[i].is.id == b->messages[i].is.id &&
               agree(self, &a->messages[i].is, &b->messages[i].is);
    return same;
}

uint64_t checker_note(checker *self, hf_tenant *tenant)
{
    GArray *history = self->history;
    const state *now = &self->model.now;
    checker_follow(self, tenant);
    if (!is_same_state(self, &g_array_index(history, state, history->len - 1), now)) {
        g_array_append_vals(history, now, 1);
        for (size_t i = 0; i < now->count; i++)
            self->digest =
                self->digest * 31 + now->messages[i].is.position + now->messages[i].is.lease;
    }
    return self->first_version + history->len - 1;
}

void checker_confirm(checker *self, uint64_t version)
{
    if (version <= self->first_version)
        return;
    guint older = (guint)(version - self->first_version);
    for (guint i = 1; i <= older; i++) {
        const state *confirmed = &g_array_index(self->history, state, i);
        for (const modelled *each = confirmed->messages;
             each < confirmed->messages + confirmed->count; each++) {
            if (!g_hash_table_contains(self->used_ids, &each->is.id))
                g_hash_table_add(self->used_ids, g_memdup2(&each->is.id, sizeof each->is.id));
        }
    }
    g_array_remove_range(self->history, 0, older);
    self->first_version = version;
}

/* A session's lease ends with it. A delay that has passed takes no record, so it is the clock's to
 * say, and that may have been set back. */
static bool is_recovery_of(const checker *self, facts before, const facts *seen)
{
    if (before.lease && !before.due_ms) {
        before.lease = 0;
        before.redelivered = true;
    } else if (!before.lease &&
               (before.due_ms == 0 ? seen->due_ms <= self->model.latest_ms
                                   : seen->due_ms == 0 && before.due_ms <= self->model.latest_ms)) {
        before.due_ms = seen->due_ms;
    }
    return agree(self, &before, seen);
}

static bool adopt(checker *self, const state *past, observation seen)
{
    state recovered = {.count = past->count, .expired = past->expired};
    if (past->count != seen.count || past->expired != seen.expired)
        return false;
    for (size_t i = 0; i < past->count; i++) {
        const modelled *before = &past->messages[i];
        facts found = take(&seen, before->is.id);
        if (!is_recovery_of(self, before->is, &found))
            return false;
        recovered.messages[i] = (modelled){found, before->body, .entry_key = before->entry_key};
    }
    self->model.now = recovered;
    for (size_t i = 0; i < past->count; i++)
        tell_change(self, NULL, &recovered.messages[i].is);
    return true;
}

void checker_recovered(checker *self, hf_tenant *tenant)
{
    GArray *history = self->history;
    observation seen;
    observe(&self->model, tenant, &seen);
    guint index = 0;
    while (index < history->len && !adopt(self, &g_array_index(history, state, index), seen))
        index++;
    if (index == history->len)
        broken_promise("a recovery has left %zu messages, in none of the %u states since the last "
                       "that was confirmed, which had %zu",
                       seen.count, history->len, g_array_index(history, state, 0).count);

    /* What a client may now see must last. */
    g_array_set_size(history, index + 1);
    g_array_append_val(history, self->model.now);
    checker_confirm(self, self->first_version + history->len - 1);
    self->last_position = 0;
    note_positions(self);
}

char *body_numbered(uint32_t number)
{
    size_t size = number % 23 == 0 ? 70000 : 12 + number * 577 % 3000;
    char *body = g_strnfill(size, (char)('a' + number % 26));
    body[g_snprintf(body, size, "%u", number)] = '.';
    return body;
}

modelled *checker_identify(checker *self, const hf_queued *queued)
{
    modelled *known = model_find(&self->model.now, queued->id);
    if (!known || known->is.place != place_named(&self->model, queued->queue))
        broken_promise("message %" PRIu64 " is shown in '%s', where it is not", queued->id,
                       queued->queue);
    g_autofree char *body = body_numbered(known->body);
    if (queued->damaged || !hf_bytes_equal(queued->message.body, hf_text(body)))
        broken_promise("the body of %s has changed", describe(&known->is));
    if (queued->redelivered != known->is.redelivered || queued->retries != known->is.retries)
        broken_promise("%s is shown with other marks", describe(&known->is));
    hf_bytes attempts = queued->attempts;
    for (hf_attempt attempt; hf_attempts_next(&attempts, &attempt);) {
        if (attempt.at_ms == 0)
            broken_promise("an attempt of %s cannot be read", describe(&known->is));
    }
    return known;
}
