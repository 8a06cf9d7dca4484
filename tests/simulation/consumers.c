/* Clients that take messages: with leases that run out, and in JMS sessions. */
#include "simulation/run.h"

#include <inttypes.h>

static place choose_source(run *self)
{
    static const place sources[] = {ORDERS, ORDERS, ORDERS, BOUNDED, SUBSCRIBED, PARKED};
    return sources[below(self, G_N_ELEMENTS(sources))];
}

static modelled *check_delivery(run *self, const hf_queued *queued, unsigned session,
                                bool selective)
{
    model *world = &self->checker.model;
    checker_follow(&self->checker, self->tenant);
    modelled *delivered = checker_identify(&self->checker, queued);
    if (!model_is_deliverable(world, delivered, session) || (selective && delivered->is.key != 'a'))
        broken_promise("%s is delivered out of turn", describe(&delivered->is));
    bool has_own_order = selective || !model_is_deliverable(world, delivered, 0);
    for (const modelled *other = world->now.messages;
         other < world->now.messages + world->now.count; other++) {
        if (!has_own_order && other->is.place == delivered->is.place &&
            model_is_ahead(other, delivered) && model_must_be_offered(world, other))
            broken_promise("message %" PRIu64 " has overtaken %" PRIu64, queued->id, other->is.id);
    }
    delivered->untouched = false;
    if (telling)
        g_print("%" PRId64 ": id %" PRIu64 " goes to session %u\n", world->now_ms, queued->id,
                session);
    totals.deliveries++;
    return delivered;
}

static void on_leased(hf_receiver *receiver, const hf_queued *queued, hf_receipt receipt)
{
    native_client *client = HF_OWNER(receiver, native_client, receiver);
    modelled *delivered = check_delivery(client->run, queued, 0, client->selective);
    delivered->is.lease = receipt.lease;
    delivered->is.due_ms = client->run->world->wall_ms + LEASE_MS + 1;
}

static void check_failure(run *self, const hf_err *failure)
{
    if (failure && failure->code != HF_E_UNAVAILABLE)
        senders_check_refusal(self, failure, false);
}

static void on_received(hf_receiver *receiver, const hf_err *failure)
{
    native_client *client = HF_OWNER(receiver, native_client, receiver);
    client->waiting = false;
    check_failure(client->run, failure);
}

void consumers_start_receive(run *self, native_client *client, place from, int64_t wait_ms)
{
    hf_err err;
    hf_receive_cancel(&client->receiver);
    bool selective = wait_ms > 0 && one_in(self, 4);
    g_autoptr(hf_selector) selector =
        selective ? hf_selector_parse(HF_LITERAL("JMSXGroupID = 'a'"), &err) : NULL;
    *client = (native_client){self,
                              {.selector = selector,
                               .max_messages = 1 + below(self, 4),
                               .wait_ms = wait_ms,
                               .deliver = on_leased,
                               .finished = on_received},
                              .waiting = true,
                              .selective = selective,
                              .from = from};
    if (!hf_receive(workload_queue(self, from), &client->receiver, &err))
        broken_promise("a receive is refused: %s", err.message);
}

void consumers_receive(run *self)
{
    consumers_start_receive(self, &self->receivers[below(self, RECEIVERS)],
                            one_in(self, 10) ? STORE : choose_source(self),
                            one_in(self, 2) ? 0 : 20000);
}

/* One of the deliveries that this session, or 0 for none, has yet to give a verdict on. */
static modelled *choose_delivery(run *self, unsigned session)
{
    state *now = &self->checker.model.now;
    size_t first = below(self, MAX_MESSAGES);
    for (size_t i = 0; i < now->count; i++) {
        modelled *each = &now->messages[(first + i) % now->count];
        if (each->is.lease && each->session == session && !each->taken && !each->verdict)
            return each;
    }
    return NULL;
}

static verdict choose_verdict(run *self)
{
    static const verdict verdicts[] = {ACKNOWLEDGED, ACKNOWLEDGED, ACKNOWLEDGED,   FAILED,
                                       FAILED,       RELEASED,     FAILED_FOR_GOOD};
    return verdicts[below(self, G_N_ELEMENTS(verdicts))];
}

static hf_verdict in_the_cores_terms(verdict said)
{
    hf_outcome outcome = said == RELEASED ? HF_RELEASE : HF_NACK;
    return (hf_verdict){said == ACKNOWLEDGED ? HF_ACK : outcome, HF_LITERAL("no"),
                        .permanent = said == FAILED_FOR_GOOD};
}

static void check_carried_out(run *self, uint64_t id)
{
    const modelled *after = model_find(&self->checker.model.now, id);
    if (after && after->verdict)
        broken_promise("the verdict on message %" PRIu64 " was confirmed, but not carried out", id);
}

void consumers_settle_message(run *self, modelled *leased, verdict said)
{
    hf_receipt receipts[] = {{leased->is.id, leased->is.lease}, self->stale};
    bool stale[G_N_ELEMENTS(receipts)];
    hf_verdict given = in_the_cores_terms(said);
    hf_err err;
    if (!hf_settle(workload_queue(self, leased->is.place), &given, receipts,
                   self->stale.id == leased->is.id ? 1 : 2, stale, &err)) {
        senders_check_refusal(self, &err, false);
        return;
    }
    leased->verdict = said;
    checker_follow(&self->checker, self->tenant);
    check_carried_out(self, receipts[0].id);
    self->stale = receipts[0];
}

void consumers_settle(run *self)
{
    modelled *leased = choose_delivery(self, 0);
    if (leased)
        consumers_settle_message(self, leased, choose_verdict(self));
}

static void on_delivered(void *context, const hf_queued *queued, hf_receipt receipt)
{
    jms_client *client = context;
    run *self = client->run;
    const state *now = &self->checker.model.now;
    modelled *delivered = check_delivery(self, queued, client->number, false);
    size_t held = 0;
    bool beside_suspect = delivered->is.suspect;
    for (const modelled *each = now->messages; each < now->messages + now->count; each++) {
        bool holds = each->session == client->number && !each->verdict;
        held += holds;
        beside_suspect |= holds && each->alone;
    }
    if (held == 0)
        client->idle_us = self->world->monotonic_us;
    else if (beside_suspect && self->world->monotonic_us - client->idle_us < LEASE_MS * 1000)
        broken_promise("message %" PRIu64 " and a suspect are out together", queued->id);
    delivered->is.lease = receipt.lease;
    delivered->session = client->number;
    delivered->alone = delivered->is.suspect && held == 0;
}

static void on_request_finished(void *context, G_GNUC_UNUSED size_t delivered,
                                const hf_err *failure)
{
    jms_client *client = context;
    client->waiting = false;
    check_failure(client->run, failure);
}

/* It also keeps a message in a temporary queue, which no recovery may trip over. */
static void open_session(jms_client *client)
{
    run *self = client->run;
    hf_err err;
    client->connection = hf_connection_open(self->tenant, NULL, NULL, &err);
    client->session = hf_session_open(client->connection, HF_ACK_EACH, &err);
    client->transaction = hf_transaction_begin(client->session, &err);
    client->from = choose_source(self);
    hf_consumer_conf conf = {{HF_QUEUE, hf_text(self->checker.model.places[client->from].name)},
                             .deliver = on_delivered,
                             .finished = on_request_finished,
                             .context = client};
    client->consumer = hf_consumer_open(client->session, &conf, &err);
    hf_connection_set_started(client->connection, true);
    hf_queue *temporary = hf_temporary_create(client->connection, HF_QUEUE, &err);
    if (!temporary || !hf_send(temporary, &(hf_outgoing){0}, 1, &err))
        senders_check_refusal(self, &err, false);
}

static void end_transaction(jms_client *client, verdict said)
{
    state *now = &client->run->checker.model.now;
    for (modelled *each = now->messages; each < now->messages + now->count; each++) {
        if (each->session == client->number && each->taken) {
            each->verdict = said;
            each->taken = false;
        }
    }
    g_array_set_size(client->staged, 0);
}

void consumers_disconnect(jms_client *client, hf_departure departure)
{
    state *now = &client->run->checker.model.now;
    if (!client->connection)
        return;
    hf_connection_close(g_steal_pointer(&client->connection), departure);
    client->waiting = false;
    end_transaction(client, departure == HF_CLOSED ? ROLLED_BACK : NO_VERDICT);
    for (modelled *each = now->messages; each < now->messages + now->count; each++) {
        verdict if_vanished = each->alone ? ABANDONED_ALONE : ABANDONED;
        if (each->session == client->number && !each->verdict)
            each->verdict = departure == HF_VANISHED ? if_vanished : RELEASED;
    }
}

static void commit(jms_client *client)
{
    run *self = client->run;
    const state *now = &self->checker.model.now;
    bool overfills = senders_overfill(self, client->staged);
    hf_err err;
    if (!hf_transaction_commit(client->transaction, &err)) {
        senders_check_refusal(self, &err, overfills);
        if (err.code != HF_E_AGAIN)
            end_transaction(client, ROLLED_BACK);
        return;
    }
    if (overfills)
        broken_promise("a commit has put more in a full queue");
    state before = *now;
    g_array_append_vals(self->checker.expected, client->staged->data, client->staged->len);
    end_transaction(client, ACKNOWLEDGED);
    checker_follow(&self->checker, self->tenant);
    for (const modelled *each = before.messages; each < before.messages + before.count; each++) {
        if (each->session == client->number && each->taken)
            check_carried_out(self, each->is.id);
    }
    totals.commits++;
}

static void settle_in_session(jms_client *client)
{
    modelled *delivered = choose_delivery(client->run, client->number);
    if (!delivered)
        return;
    hf_receipt receipt = {delivered->is.id, delivered->is.lease};
    if ((delivered->taken = !one_in(client->run, 3))) {
        hf_transaction_take(client->transaction, receipt);
        return;
    }
    delivered->verdict = choose_verdict(client->run);
    hf_verdict given = in_the_cores_terms(delivered->verdict);
    hf_session_settle(client->session, receipt, &given);
}

void consumers_act_in_session(run *self)
{
    jms_client *client = &self->sessions[below(self, SESSIONS)];
    uint32_t percent = below(self, 100);
    if (!client->connection) {
        open_session(client);
    } else if (percent < 25) {
        hf_consumer_cancel(client->consumer);
        hf_consumer_request(client->consumer, 1 + below(self, 4), HF_WAIT_FOR_EVER);
        client->waiting = true;
    } else if (percent < 55) {
        settle_in_session(client);
    } else if (percent < 72) {
        senders_stage(client);
    } else if (percent < 88) {
        commit(client);
    } else if (percent < 93) {
        hf_transaction_rollback(client->transaction);
        end_transaction(client, ROLLED_BACK);
    } else {
        consumers_disconnect(client, one_in(self, 3) ? HF_CLOSED : HF_VANISHED);
    }
}
