/* outcome.c: from a consumer's outcomes to the core's verdicts. */
#include "api/amqp/say.h"
#include "base/text.h"

/* A disposition of the peer's, read once for all of its range. */
typedef struct {
    hf_amqp_state state;
    bool settled;
    char *rejection; /* The error that it gives, or NULL. */
} judgement;

static void finish(hf_amqp_delivery *delivery, const hf_verdict *verdict)
{
    hf_amqp_session *session = delivery->link->session;
    hf_session_settle(session->core, delivery->receipt, verdict);
    hf_amqp_unsettled_remove(&session->out.unsettled, delivery);
}

/* With an outcome of 0, the peer hears only that it is settled. */
static void tell_peer(const hf_amqp_delivery *delivery, uint8_t outcome)
{
    GString *state = g_string_truncate(delivery->link->connection->server->state, 0);
    if (outcome)
        hf_amqp_put_outcome(state, outcome);
    hf_amqp_say_settled(delivery->link->session, false, (uint32_t)delivery->id, hf_bytes_of(state));
}

bool hf_amqp_put_back(hf_amqp_link *link, hf_err *err)
{
    GQueue *unsettled = &link->out.unsettled;
    while (unsettled->head && hf_amqp_spend(link->connection, HF_AMQP_COST_OUTCOME, err)) {
        tell_peer(unsettled->head->data, HF_AMQP_RELEASED);
        finish(unsettled->head->data, &(hf_verdict){.outcome = HF_RELEASE});
    }
    hf_amqp_unsettled_sweep(&link->session->out.unsettled);
    return !unsettled->head;
}

/* A client says `released` both of a message whose listener has thrown, and of prefetch that
 * nobody has read. A listener is given the oldest message, and its link keeps running. */
static hf_verdict judge_release(const hf_amqp_delivery *delivery)
{
    const hf_amqp_link *link = delivery->link;
    if (link->detached || link->failure || link->session->transacted || link->out.drains ||
        delivery != link->out.unsettled.head->data)
        return (hf_verdict){.outcome = HF_RECALL};
    return (hf_verdict){HF_NACK, HF_LITERAL("the consumer released the message"), .released = true};
}

static hf_verdict judge_modification(const hf_amqp_delivery *delivery, const hf_amqp_state *state)
{
    if (state->undeliverable) {
        /* Qpid JMS says this of an expired message too, which then expires here as well. */
        if (delivery->expires_ms != 0 &&
            delivery->expires_ms <= hf_now_ms(delivery->link->connection->server->runtime))
            return (hf_verdict){.outcome = HF_RELEASE};
        return (hf_verdict){HF_NACK, HF_LITERAL("the consumer found the message undeliverable"),
                            .permanent = true};
    }
    if (!state->failed)
        return judge_release(delivery);
    return (hf_verdict){HF_NACK, HF_LITERAL("the consumer reported a failed delivery"),
                        .first_at_once = true};
}

static hf_verdict judge(const hf_amqp_delivery *delivery, const judgement *said)
{
    switch (said->state.outcome) {
    case HF_AMQP_ACCEPTED:
        return (hf_verdict){.outcome = HF_ACK};
    case HF_AMQP_REJECTED:
        return (hf_verdict){
            HF_NACK,
            hf_text(said->rejection ? said->rejection : "the consumer rejected the message"),
            .permanent = true};
    case HF_AMQP_RELEASED:
        return judge_release(delivery);
    case HF_AMQP_MODIFIED:
        return judge_modification(delivery, &said->state);
    default:
        return (hf_verdict){HF_NACK, HF_LITERAL("the consumer settled with no outcome"),
                            .first_at_once = true};
    }
}

static hf_transaction *transaction_for(const hf_amqp_link *link, uint64_t id, hf_amqp_error *error)
{
    hf_amqp_transaction *transaction = hf_amqp_find_transaction(link->connection, id, error);
    if (!transaction || transaction->coordinator->session == link->session)
        return transaction ? transaction->core : NULL;
    (void)hf_amqp_refuse(error, HF_AMQP_NOT_IMPLEMENTED,
                         "a transaction can receive only on the session that declared it");
    hf_transaction_doom(transaction->core, &error->err);
    return NULL;
}

/* Only an acceptance waits for the commit. */
static void take_outcome(hf_amqp_delivery *delivery, const judgement *said)
{
    hf_amqp_link *link = delivery->link;
    hf_transaction *transaction = NULL;
    hf_amqp_error error;
    error.condition = NULL;
    bool refused = said->state.transactional &&
                   !(transaction = transaction_for(link, said->state.transaction_id, &error));
    if (!said->settled && !said->state.outcome && !refused)
        return;
    if (!said->settled) /* The peer settles second, and waits for this. */
        tell_peer(delivery, said->state.transactional ? 0 : said->state.outcome);
    if (refused) {
        finish(delivery, &(hf_verdict){.outcome = HF_RELEASE});
        hf_amqp_link_fail(link, &error);
    } else if (transaction && said->state.outcome == HF_AMQP_ACCEPTED) {
        hf_transaction_take(transaction, delivery->receipt);
        hf_amqp_unsettled_remove(&link->session->out.unsettled, delivery);
    } else {
        hf_verdict verdict = judge(delivery, said);
        finish(delivery, &verdict);
    }
}

/* As short UTF-8, which the caller frees, or NULL if error is none. */
static char *read_rejection(hf_term error)
{
    hf_term fields[2];
    if (!hf_term_composite(error, fields, G_N_ELEMENTS(fields)) ||
        fields[0].type != HF_TERM_SYMBOL || fields[0].content.size == 0)
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    hf_append(text, fields[0].content);
    if (fields[1].type == HF_TERM_STRING)
        hf_append(g_string_append(text, ": "), fields[1].content);
    char *valid = g_utf8_make_valid(text->str, (gssize)text->len);
    valid[hf_shorten(hf_text(valid), HF_MAX_ERROR_BYTES).size] = '\0';
    return valid;
}

/* Moves the start of range past what it has done. */
static bool take_range(hf_amqp_session *session, hf_amqp_range *range, const judgement *said,
                       hf_err *err)
{
    const GPtrArray *all = session->out.unsettled.deliveries;
    for (guint i = hf_amqp_unsettled_seek(&session->out.unsettled, range->first); i < all->len;
         i++) {
        hf_amqp_delivery *delivery = all->pdata[i];
        range->first = delivery->id;
        if (delivery->id > range->last)
            break;
        /* What has not all left is not the peer's to accept, though it may turn it down. */
        bool is_leaving = delivery->link && delivery == delivery->link->out.leaving;
        bool open = delivery->link &&
                    (!is_leaving || (said->settled && said->state.outcome != HF_AMQP_ACCEPTED));
        if (!hf_amqp_spend(session->connection, open ? HF_AMQP_COST_OUTCOME : 1, err))
            return false;
        if (open && is_leaving)
            delivery->link->out.leaving = NULL;
        if (open)
            take_outcome(delivery, said);
    }
    return true;
}

bool hf_amqp_take_outcomes(hf_amqp_session *session, const hf_amqp_disposition_fields *disposition,
                           hf_err *err)
{
    hf_amqp_connection *connection = session->connection;
    hf_term first = disposition->first;
    hf_term last = hf_amqp_is_given(disposition->last) ? disposition->last : first;
    if (!session->judging.unfinished)
        session->judging.rest = hf_amqp_unsettled_range(&session->out.unsettled,
                                                        (uint32_t)first.bits, (uint32_t)last.bits);
    hf_amqp_state state = hf_amqp_read_state(disposition->state);
    g_autofree char *rejection = read_rejection(state.error);
    judgement said = {state, disposition->settled.bits, rejection};
    session->judging.unfinished = !take_range(session, &session->judging.rest, &said, err);
    hf_amqp_unsettled_sweep(&session->out.unsettled);
    connection->outcomes_wait = hf_is_settling(connection->tenant);
    return !session->judging.unfinished;
}
