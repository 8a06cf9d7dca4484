/* outcome.c: from a consumer's outcomes to the core's verdicts. */
#include "api/amqp/link.h"

static hf_amqp_tag tag_of(pn_delivery_t *delivery)
{
    hf_amqp_tag tag;
    pn_delivery_tag_t bytes = pn_delivery_tag(delivery);
    HF_ASSERT(bytes.size == sizeof tag);
    memcpy(&tag, bytes.start, sizeof tag);
    return tag;
}

static void forget(hf_amqp_link *link, pn_delivery_t *delivery, const hf_amqp_tag *tag)
{
    link->out.unsettled_bytes -= tag->bytes;
    link->connection->unsettled_bytes -= tag->bytes;
    pn_delivery_settle(delivery);
}

void hf_amqp_put_back(hf_amqp_link *link)
{
    pn_delivery_t *next = link->out.presettles ? NULL : pn_unsettled_head(link->engine);
    for (pn_delivery_t *delivery; (delivery = next);) {
        next = pn_unsettled_next(delivery);
        hf_amqp_tag tag = tag_of(delivery);
        hf_session_settle(link->session->core, tag.receipt, &(hf_verdict){.outcome = HF_RELEASE});
        if (!pn_delivery_buffered(delivery))
            pn_delivery_update(delivery, PN_RELEASED);
        forget(link, delivery, &tag);
    }
}

/* A client says `released` both of a message whose listener has thrown, and of prefetch that
 * nobody has read. A listener is given the oldest message, and its link keeps running. */
static hf_verdict judge_release(const hf_amqp_link *link, pn_delivery_t *delivery)
{
    if (link->detached || link->failure || link->session->transacted ||
        pn_link_get_drain(link->engine) || delivery != pn_unsettled_head(link->engine))
        return (hf_verdict){.outcome = HF_RECALL};
    return (hf_verdict){HF_NACK, HF_LITERAL("the consumer released the message"), .released = true};
}

static hf_verdict judge_modification(const hf_amqp_link *link, pn_delivery_t *delivery,
                                     const hf_amqp_tag *tag)
{
    pn_disposition_t *state = pn_delivery_remote(delivery);
    if (pn_disposition_is_undeliverable(state)) {
        /* Qpid JMS says this of an expired message too, which then expires here as well. */
        if (tag->expires_ms != 0 && tag->expires_ms <= hf_now_ms(link->connection->server->runtime))
            return (hf_verdict){.outcome = HF_RELEASE};
        return (hf_verdict){HF_NACK, HF_LITERAL("the consumer found the message undeliverable"),
                            .permanent = true};
    }
    if (!pn_disposition_is_failed(state))
        return judge_release(link, delivery);
    return (hf_verdict){HF_NACK, HF_LITERAL("the consumer reported a failed delivery"),
                        .first_at_once = true};
}

static hf_verdict judge_rejection(const hf_amqp_link *link)
{
    const GString *said = link->connection->server->rejection;
    return (hf_verdict){HF_NACK,
                        said->len > 0 ? hf_bytes_of(said)
                                      : HF_LITERAL("the consumer rejected the message"),
                        .permanent = true};
}

static void apply(hf_amqp_link *link, pn_delivery_t *delivery, const hf_amqp_tag *tag,
                  uint64_t outcome)
{
    hf_verdict verdict = {.outcome = HF_ACK};
    if (outcome == PN_REJECTED)
        verdict = judge_rejection(link);
    else if (outcome == PN_RELEASED)
        verdict = judge_release(link, delivery);
    else if (outcome == PN_MODIFIED)
        verdict = judge_modification(link, delivery, tag);
    else if (outcome != PN_ACCEPTED)
        verdict = (hf_verdict){HF_NACK, HF_LITERAL("the consumer settled with no outcome"),
                               .first_at_once = true};
    hf_session_settle(link->session->core, tag->receipt, &verdict);
}

static hf_transaction *transaction_for(hf_amqp_link *link, pn_delivery_t *delivery,
                                       uint64_t *outcome, hf_amqp_error *error)
{
    hf_amqp_transaction *transaction =
        hf_amqp_transaction_of(link->connection, delivery, outcome, error);
    if (!transaction || transaction->coordinator->session == link->session)
        return transaction ? transaction->core : NULL;
    (void)hf_amqp_refuse(error, HF_AMQP_NOT_IMPLEMENTED,
                         "a transaction can receive only on the session that declared it");
    hf_transaction_doom(transaction->core, &error->err);
    return NULL;
}

/* Only an acceptance waits for the commit. */
static void take_outcome(hf_amqp_link *link, pn_delivery_t *delivery)
{
    hf_amqp_tag tag = tag_of(delivery);
    uint64_t outcome = pn_delivery_remote_state(delivery);
    hf_transaction *transaction = NULL;
    if (outcome == HF_AMQP_TRANSACTIONAL) {
        hf_amqp_error error = {0};
        if (!(transaction = transaction_for(link, delivery, &outcome, &error))) {
            hf_session_settle(link->session->core, tag.receipt,
                              &(hf_verdict){.outcome = HF_RELEASE});
            forget(link, delivery, &tag);
            hf_amqp_link_fail(link, &error);
            return;
        }
    }
    if (!pn_delivery_settled(delivery) && (outcome < PN_ACCEPTED || outcome > PN_MODIFIED))
        return;
    if (transaction && outcome == PN_ACCEPTED)
        hf_transaction_take(transaction, tag.receipt);
    else
        apply(link, delivery, &tag, outcome);
    if (!transaction && !pn_delivery_settled(delivery))
        pn_delivery_update(delivery, outcome); /* The peer settles second, and waits for this. */
    forget(link, delivery, &tag);
}

static int by_sequence(const void *a, const void *b)
{
    uint32_t first = tag_of(*(pn_delivery_t *const *)a).sequence;
    uint32_t second = tag_of(*(pn_delivery_t *const *)b).sequence;
    return (int32_t)(first - second);
}

void hf_amqp_take_outcomes(GPtrArray *deliveries)
{
    /* The engine reports a range in no order, and a release is judged by what is older. */
    if (pn_delivery_remote_state(deliveries->pdata[0]) != PN_ACCEPTED)
        g_ptr_array_sort(deliveries, by_sequence);
    for (guint i = 0; i < deliveries->len; i++) {
        pn_delivery_t *delivery = deliveries->pdata[i];
        hf_amqp_link *link = pn_link_get_context(pn_delivery_link(delivery));
        /* What is settled here, or has not all left, is not the peer's to judge. */
        if (link && !link->out.presettles && !pn_delivery_local_state(delivery) &&
            !pn_delivery_current(delivery))
            take_outcome(link, delivery);
    }
    g_ptr_array_set_size(deliveries, 0);
}
