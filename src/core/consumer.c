/* A request is a series of attempts, each a receive or a browse. Between two it waits for whatever
 * stood in the way: the session, a paused queue or a full disk. */
#include "core/consumer.h"

#include "core/clients.h"

#include <inttypes.h>

/* Nothing tells a browser of new messages. */
enum { BROWSE_AGAIN_MS = 250 };

struct hf_consumer {
    hf_session *session;
    GList link;
    hf_source source;
    char *name;            /* Of its queue, for when that is gone. */
    hf_consumer_conf conf; /* Only its callbacks and max_bytes. */
    hf_cursor browsed;

    /* The request. */
    size_t wanted; /* 0 if there is none. */
    size_t delivered, browsed_bytes;
    int64_t deadline_us;
    bool turned_away, offered_suspect;
    hf_err *damage;
    hf_task attempt, time_up;
    union {
        hf_receiver receiver;
        hf_browser browser;
    };
};

static hf_tenant *tenant_of(const hf_consumer *consumer)
{
    return consumer->session->connection->tenant;
}

hf_queue *hf_consumer_queue(const hf_consumer *consumer)
{
    return hf_tenant_listed(tenant_of(consumer), consumer->source.queue_id);
}

static int64_t remaining_ms(const hf_consumer *consumer)
{
    int64_t us = consumer->deadline_us - hf_monotonic_us(tenant_of(consumer)->runtime);
    return us > 0 ? (us + 999) / 1000 : 0;
}

static void stop_attempt(hf_consumer *consumer)
{
    if (consumer->conf.browses)
        hf_browse_cancel(&consumer->browser);
    else
        hf_receive_cancel(&consumer->receiver);
    hf_task_cancel(&consumer->attempt);
    hf_task_cancel(&consumer->time_up);
    g_clear_pointer(&consumer->damage, g_free);
}

void hf_consumer_cancel(hf_consumer *consumer)
{
    stop_attempt(consumer);
    consumer->wanted = 0;
}

static void conclude(hf_consumer *consumer, const hf_err *failure)
{
    hf_consumer_cancel(consumer);
    consumer->conf.finished(consumer->conf.context, consumer->delivered, failure);
}

static void on_time_up(hf_task *task)
{
    conclude(HF_OWNER(task, hf_consumer, time_up), NULL);
}

/* Ends the request when its time is up. The caller says what starts the next attempt. */
static hf_task *next_attempt(hf_consumer *consumer)
{
    hf_runtime *runtime = tenant_of(consumer)->runtime;
    int64_t wait_ms = remaining_ms(consumer);
    if (wait_ms > 0)
        hf_task_after(runtime, &consumer->time_up, wait_ms);
    else
        hf_task_soon(runtime, &consumer->time_up);
    return &consumer->attempt;
}

static bool admits(hf_receiver *receiver, const hf_queue *queue, bool suspect)
{
    hf_consumer *consumer = HF_OWNER(receiver, hf_consumer, receiver);
    const hf_consumer_conf *conf = &consumer->conf;
    if (consumer->delivered == 0 && conf->has_room && !conf->has_room(conf->context))
        return false;
    consumer->offered_suspect = suspect;
    consumer->turned_away = !hf_session_admits(consumer->session, suspect, queue->policy.lease_ms);
    return !consumer->turned_away;
}

static void deliver(hf_receiver *receiver, const hf_queued *queued, hf_receipt receipt)
{
    hf_consumer *consumer = HF_OWNER(receiver, hf_consumer, receiver);
    hf_session_add_delivery(consumer->session, receipt, consumer->offered_suspect);
    consumer->delivered++;
    consumer->conf.deliver(consumer->conf.context, queued, receipt);
}

static void on_received(hf_receiver *receiver, const hf_err *failure)
{
    hf_consumer *consumer = HF_OWNER(receiver, hf_consumer, receiver);
    hf_session *session = consumer->session;
    hf_code code = failure ? failure->code : HF_OK;
    if (consumer->delivered > 0 || (code == HF_OK && !consumer->turned_away))
        conclude(consumer, NULL);
    else if (code == HF_E_DELIVER_DISABLED || (code == HF_OK && hf_session_is_open(session)))
        hf_task_soon(tenant_of(consumer)->runtime, &consumer->attempt);
    else if (code == HF_OK)
        hf_task_park(next_attempt(consumer), &session->turned_away);
    else if (code == HF_E_DISK_FULL)
        hf_tenant_retry_later(tenant_of(consumer), next_attempt(consumer));
    else
        conclude(consumer, failure);
}

static void receive(hf_consumer *consumer, hf_queue *queue)
{
    hf_err err;
    consumer->turned_away = false;
    consumer->receiver =
        (hf_receiver){.selector = consumer->source.selector,
                      .max_messages = MIN(consumer->wanted, (size_t)HF_MAX_RECEIVE_MESSAGES),
                      .wait_ms = remaining_ms(consumer),
                      .lease_ms = HF_LEASE_HELD,
                      .intact_only = true,
                      .max_message_bytes = consumer->conf.max_bytes,
                      .with_attempts = true,
                      .claims = &consumer->session->claims,
                      .admits = admits,
                      .deliver = deliver,
                      .finished = on_received};
    if (!queue->policy.deliver_enabled)
        hf_task_park(next_attempt(consumer), &queue->paused);
    else if (!hf_receive(queue, &consumer->receiver, &err))
        conclude(consumer, &err);
}

static bool show(hf_browser *browser, const hf_queued *queued)
{
    hf_consumer *consumer = HF_OWNER(browser, hf_consumer, browser);
    if (queued->damaged) {
        consumer->damage = g_new(hf_err, 1);
        hf_err_set(consumer->damage, HF_E_DAMAGED,
                   "message %" PRIu64 " of queue '%s' cannot be read back from disk", queued->id,
                   queued->queue);
        return false;
    }
    consumer->conf.deliver(consumer->conf.context, queued, (hf_receipt){0});
    consumer->browsed_bytes += queued->body_size + queued->message.properties.size;
    return ++consumer->delivered < MIN(consumer->wanted, (size_t)HF_MAX_RECEIVE_MESSAGES) &&
           consumer->browsed_bytes < HF_RECEIVE_FULL_BYTES;
}

static void on_browsed(hf_browser *browser, const hf_err *failure)
{
    hf_consumer *consumer = HF_OWNER(browser, hf_consumer, browser);
    g_autofree hf_err *damage = g_steal_pointer(&consumer->damage);
    consumer->browsed = browser->cursor;
    if (failure || damage || consumer->delivered > 0)
        conclude(consumer, failure ? failure : damage);
    else
        hf_task_after(tenant_of(consumer)->runtime, next_attempt(consumer), BROWSE_AGAIN_MS);
}

static void browse(hf_consumer *consumer, hf_queue *queue)
{
    consumer->browsed_bytes = 0;
    consumer->browser = (hf_browser){.filter = {.selector = consumer->source.selector,
                                                .states = 1U << HF_READY | 1U << HF_BLOCKED},
                                     .details = HF_WITH_BODY | HF_WITH_ATTEMPTS,
                                     .actor = consumer->session->connection->actor,
                                     .cursor = consumer->browsed,
                                     .visit = show,
                                     .finished = on_browsed};
    hf_browse(queue, &consumer->browser);
}

static void attempt(hf_task *task)
{
    hf_consumer *consumer = HF_OWNER(task, hf_consumer, attempt);
    const hf_transaction *transaction = hf_session_transaction(consumer->session);
    hf_queue *queue = hf_consumer_queue(consumer);
    hf_err err;
    hf_task_cancel(&consumer->time_up);
    if (!hf_connection_check(consumer->session->connection, &err) ||
        (transaction && !consumer->conf.browses && !hf_transaction_check_room(transaction, &err))) {
        conclude(consumer, &err);
    } else if (!queue) {
        hf_err_set(&err, HF_E_NO_QUEUE, "queue '%s' has been deleted", consumer->name);
        conclude(consumer, &err);
    } else {
        (consumer->conf.browses ? browse : receive)(consumer, queue);
    }
}

void hf_consumer_request(hf_consumer *consumer, size_t count, int64_t wait_ms)
{
    hf_runtime *runtime = tenant_of(consumer)->runtime;
    HF_ASSERT(consumer->wanted == 0 && count > 0);
    consumer->wanted = count;
    consumer->delivered = 0;
    consumer->deadline_us = hf_monotonic_us(runtime) + CLAMP(wait_ms, 0, HF_MAX_DURATION_MS) * 1000;
    hf_task_soon(runtime, &consumer->attempt);
}

hf_consumer *hf_consumer_open(hf_session *session, const hf_consumer_conf *conf, hf_err *err)
{
    if (session->consumers.length >= HF_MAX_CONSUMERS) {
        hf_err_set(err, HF_E_QUOTA, "the session has %d consumers, which is the limit",
                   HF_MAX_CONSUMERS);
        return NULL;
    }
    hf_source source;
    if (!hf_connection_check(session->connection, err) ||
        !hf_source_open(session->connection, conf, &source, err))
        return NULL;
    hf_consumer *consumer = g_new0(hf_consumer, 1);
    consumer->session = session;
    consumer->link.data = consumer;
    consumer->source = source;
    consumer->name = g_strdup(hf_consumer_queue(consumer)->name);
    consumer->conf = (hf_consumer_conf){.browses = conf->browses,
                                        .max_bytes = conf->max_bytes,
                                        .has_room = conf->has_room,
                                        .deliver = conf->deliver,
                                        .finished = conf->finished,
                                        .context = conf->context};
    consumer->attempt.run = attempt;
    consumer->time_up.run = on_time_up;
    g_queue_push_tail_link(&session->consumers, &consumer->link);
    return consumer;
}

void hf_consumer_interrupt(hf_consumer *consumer)
{
    stop_attempt(consumer);
    hf_source_close(tenant_of(consumer), &consumer->source);
    if (consumer->wanted > 0)
        hf_task_soon(tenant_of(consumer)->runtime, &consumer->attempt);
}

void hf_consumer_close(hf_consumer *consumer)
{
    hf_consumer_cancel(consumer);
    hf_source_close(tenant_of(consumer), &consumer->source);
    g_queue_unlink(&consumer->session->consumers, &consumer->link);
    g_free(consumer->name);
    g_free(consumer);
}
