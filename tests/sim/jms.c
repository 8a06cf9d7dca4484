#include "sim/jms.h"

static void free_consumer(void *data)
{
    sim_consumer *consumer = data;
    g_array_unref(consumer->receipts);
    g_string_free(consumer->bodies, true);
    g_free(consumer);
}

sim_jms *sim_connect(sim_client *client, const char *client_id, const hf_actor *actor,
                     hf_ack_mode mode)
{
    hf_connection *connection = hf_connection_open(client->tenant, actor, NULL, &client->err);
    if (!connection)
        return NULL;
    if (client_id && !hf_connection_set_client_id(connection, hf_text(client_id), &client->err)) {
        hf_connection_close(connection, HF_CLOSED);
        return NULL;
    }
    hf_connection_set_started(connection, true);
    sim_jms *jms = g_new(sim_jms, 1);
    *jms = (sim_jms){client, connection, hf_session_open(connection, mode, &client->err), mode,
                     g_ptr_array_new_with_free_func(free_consumer)};
    return jms;
}

void sim_disconnect(sim_jms *jms, hf_departure departure)
{
    hf_connection_close(jms->connection, departure);
    g_ptr_array_unref(jms->consumers);
    g_free(jms);
}

static void deliver(void *context, const hf_queued *queued, hf_receipt receipt)
{
    sim_consumer *consumer = context;
    g_array_append_val(consumer->receipts, receipt);
    g_string_append(consumer->bodies, consumer->bodies->len > 0 ? " " : "");
    hf_append(consumer->bodies, queued->message.body);
    g_string_append(consumer->bodies, queued->redelivered ? "*" : "");
}

static void finished(void *context, size_t delivered, const hf_err *failure)
{
    sim_consumer *consumer = context;
    g_assert_cmpuint(delivered, ==, consumer->receipts->len);
    consumer->finished = true;
    if (failure)
        consumer->failure = *failure;
}

sim_consumer *sim_open_consumer(sim_jms *jms, hf_consumer_conf conf)
{
    sim_consumer *consumer = g_new(sim_consumer, 1);
    *consumer = (sim_consumer){jms, .receipts = g_array_new(false, false, sizeof(hf_receipt)),
                               .bodies = g_string_new(NULL)};
    conf.deliver = deliver;
    conf.finished = finished;
    conf.context = consumer;
    while (!(consumer->consumer = hf_consumer_open(jms->session, &conf, &jms->client->err))) {
        if (!sim_should_retry(jms->client)) {
            free_consumer(consumer);
            return NULL;
        }
    }
    g_ptr_array_add(jms->consumers, consumer);
    return consumer;
}

hf_destination sim_destination(const char *name)
{
    bool is_topic = g_str_has_prefix(name, "topic:");
    return (hf_destination){is_topic ? HF_TOPIC : HF_QUEUE,
                            hf_text(is_topic ? name + strlen("topic:") : name)};
}

sim_consumer *sim_consume(sim_jms *jms, const char *from)
{
    sim_consumer *consumer =
        sim_open_consumer(jms, (hf_consumer_conf){.from = sim_destination(from)});
    g_assert_nonnull(consumer);
    return consumer;
}

void sim_close_consumer(sim_consumer *consumer)
{
    hf_consumer_close(consumer->consumer);
    g_ptr_array_remove(consumer->jms->consumers, consumer);
}

void sim_start_request(sim_consumer *consumer, size_t count, int64_t wait_ms)
{
    g_array_set_size(consumer->receipts, 0);
    g_string_truncate(consumer->bodies, 0);
    consumer->finished = false;
    consumer->failure = (hf_err){0};
    hf_consumer_request(consumer->consumer, count, wait_ms);
}

const char *sim_finish_request(sim_consumer *consumer)
{
    sim_jms *jms = consumer->jms;
    sim_step_until(jms->client, &consumer->finished);
    bool shown = consumer->failure.code == HF_OK && sim_await(jms->client);
    for (guint i = 0; jms->mode != HF_ACK_EACH && i < consumer->receipts->len; i++)
        hf_session_handed(jms->session, g_array_index(consumer->receipts, hf_receipt, i),
                          shown ? HF_HANDED : HF_NOT_HANDED);
    return shown ? consumer->bodies->str : "";
}

const char *sim_pull(sim_consumer *consumer, size_t count)
{
    sim_start_request(consumer, count, 0);
    return sim_finish_request(consumer);
}

bool sim_session_send(sim_jms *jms, const char *to, hf_outgoing outgoing)
{
    while (!hf_session_send(jms->session, sim_destination(to), &outgoing, &jms->client->err)) {
        if (!sim_should_retry(jms->client))
            return false;
    }
    return sim_await(jms->client);
}

bool sim_commit(sim_jms *jms)
{
    while (!hf_transaction_commit(hf_session_transaction(jms->session), &jms->client->err)) {
        if (!sim_should_retry(jms->client))
            return false;
    }
    return sim_await(jms->client);
}

bool sim_subscribe(sim_client *client, const char *name, hf_subscription_conf conf)
{
    bool created = false;
    conf.called.name = hf_text(name);
    while (!hf_subscribe(client->tenant, &conf, &sim_operator, &created, &client->err)) {
        if (!sim_should_retry(client))
            return false;
    }
    return sim_await(client);
}

int sim_publish(sim_client *client, const char *topic, hf_outgoing outgoing)
{
    while (!hf_publish(client->tenant, hf_text(topic), &outgoing, 1, &client->err)) {
        if (!sim_should_retry(client))
            return -1;
    }
    return sim_await(client) ? (int)outgoing.copies : -1;
}
