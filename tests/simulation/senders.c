/* Clients that add messages. Each tells the checker what it expects to appear. */
#include "core/store.h"
#include "core/topic.h"
#include "simulation/run.h"

#include <inttypes.h>

enum { MAX_BATCH = 3, MOST_COPIES = 2 };

/* body is the caller's to free. */
static hf_outgoing new_message(run *self, modelled *expected, char **body)
{
    static const char *const keys[] = {"", "a", "a", "b"};
    const char *key = keys[below(self, G_N_ELEMENTS(keys))];
    int64_t now_ms = self->world->wall_ms;
    *body = body_numbered(++self->bodies);
    hf_outgoing outgoing = {.message = {.kind = HF_BODY_TEXT,
                                        .priority = (uint8_t)(3 + below(self, 3)),
                                        .key = hf_text(key),
                                        .body = hf_text(*body)},
                            .delay_ms = one_in(self, 8) ? 3000 : 0,
                            .ttl_ms = one_in(self, 8) ? 9000 : 0};
    *expected = (modelled){{.position = AT_THE_END,
                            .due_ms = outgoing.delay_ms ? now_ms + outgoing.delay_ms + 1 : 0,
                            .expires_ms = outgoing.ttl_ms ? now_ms + outgoing.ttl_ms : 0,
                            .priority = outgoing.message.priority,
                            .key = *key},
                           .body = self->bodies};
    return outgoing;
}

/* NOWHERE stands for the topic. One subscription takes all, and the other the urgent ones. */
static void add_copies(GArray *messages, modelled sent, place to)
{
    sent.is.place = to == NOWHERE ? SUBSCRIBED : to;
    g_array_append_val(messages, sent);
    sent.is.place = ORDERS;
    if (to == NOWHERE && sent.is.priority > HF_DEFAULT_PRIORITY)
        g_array_append_val(messages, sent);
}

static place choose_target(run *self)
{
    static const place targets[] = {ORDERS, ORDERS, BOUNDED, NOWHERE, NOWHERE};
    return targets[below(self, G_N_ELEMENTS(targets))];
}

static bool model_has_room(const run *self, size_t count)
{
    for (size_t i = 0; i < SESSIONS; i++)
        count += self->sessions[i].staged->len;
    return self->checker.model.now.count + count * MOST_COPIES <= MAX_MESSAGES;
}

bool senders_overfill(const run *self, const GArray *messages)
{
    const model *world = &self->checker.model;
    size_t added = 0;
    for (guint i = 0; i < messages->len; i++)
        added += g_array_index(messages, modelled, i).is.place == BOUNDED;
    return added > 0 && model_depth(world, BOUNDED) + added > world->places[BOUNDED].max_depth;
}

void senders_check_refusal(run *self, const hf_err *err, bool overfills)
{
    totals.refusals_for_space += err->code == HF_E_DISK_FULL;
    if (err->code != HF_E_AGAIN && !(err->code == HF_E_QUEUE_FULL && overfills) &&
        !(err->code == HF_E_DISK_FULL && self->checker.model.disk_may_be_full))
        broken_promise("a refusal has no cause: %s", err->message);
}

static void check_duplicate(run *self, keyed_send *before, const hf_outgoing *outgoing)
{
    bool must = before->until_ms > self->checker.model.latest_ms && !before->in_doubt;
    bool may = before->until_ms > self->world->wall_ms || before->in_doubt;
    if (outgoing->duplicate ? !may || (!before->in_doubt && outgoing->id != before->id) : must)
        broken_promise("the repeat of message %" PRIu64 " is %s duplicate", before->id,
                       outgoing->duplicate ? "wrongly a" : "no");
    if (!outgoing->duplicate)
        *before = (keyed_send){outgoing->id, self->world->wall_ms + DEDUP_WINDOW_MS,
                               .version = checker_note(&self->checker, self->tenant)};
}

void senders_send(run *self)
{
    static const char *const idempotency_keys[IDEMPOTENCY_KEYS] = {"x", "y", "z"};
    GArray *expected = self->checker.expected;
    place to = choose_target(self);
    size_t count = 1 + below(self, MAX_BATCH);
    if (!model_has_room(self, count))
        return;
    hf_outgoing batch[MAX_BATCH];
    g_autoptr(GPtrArray) bodies = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(bodies, (gint)count);
    for (size_t i = 0; i < count; i++) {
        modelled sent;
        batch[i] = new_message(self, &sent, (char **)&bodies->pdata[i]);
        add_copies(expected, sent, to);
    }
    size_t key = below(self, IDEMPOTENCY_KEYS);
    bool keyed = to == ORDERS && count == 1;
    batch->idempotency_key = hf_text(keyed ? idempotency_keys[key] : NULL);

    hf_err err;
    bool overfills = senders_overfill(self, expected);
    bool sent = to == NOWHERE ? hf_publish(self->tenant, HF_LITERAL("t/1"), batch, count, &err)
                              : hf_send(workload_queue(self, to), batch, count, &err);
    if (!sent || batch->duplicate)
        g_array_set_size(expected, 0);
    if (!sent)
        senders_check_refusal(self, &err, overfills);
    else if (overfills)
        broken_promise("a full queue has taken more");
    else if (keyed)
        check_duplicate(self, &self->keyed[key], batch);
}

void senders_write_entry(run *self)
{
    state *now = &self->checker.model.now;
    if (!model_has_room(self, 1))
        return;
    g_autofree char *body = NULL;
    modelled written;
    char key = (char)('k' + below(self, 2));
    hf_store_writing writing = {
        {&key, 1}, .overwrite = true, .outgoing = new_message(self, &written, &body)};
    hf_err err;
    if (!hf_store_write(self->tenant, hf_text(self->checker.model.places[STORE].name), &writing,
                        NULL, &err)) {
        senders_check_refusal(self, &err, false);
        return;
    }
    for (modelled *old = now->messages; old < now->messages + now->count; old++) {
        if (old->entry_key == key && writing.replaced)
            old->verdict = ACKNOWLEDGED;
    }
    written.entry_key = key;
    if (written.is.expires_ms == 0)
        written.is.expires_ms = self->world->wall_ms + STORE_KEEPS_MS;
    add_copies(self->checker.expected, written, STORE);
}

void senders_stage(jms_client *client)
{
    run *self = client->run;
    const model *world = &self->checker.model;
    if (!model_has_room(self, 1))
        return;
    g_autofree char *body = NULL;
    modelled sent;
    hf_outgoing outgoing = new_message(self, &sent, &body);
    place to = choose_target(self);
    hf_destination destination = to == NOWHERE
                                     ? (hf_destination){HF_TOPIC, HF_LITERAL("t/2")}
                                     : (hf_destination){HF_QUEUE, hf_text(world->places[to].name)};
    hf_err err;
    if (hf_transaction_send(client->transaction, destination, &outgoing, &err))
        add_copies(client->staged, sent, to);
    else
        senders_check_refusal(self, &err, model_depth(world, to) >= world->places[to].max_depth);
}
