/* jms.h: a JMS client as a test wants it: one started connection with one session. */
#pragma once

#include "core/consumer.h"
#include "core/topic.h"
#include "sim/client.h"

typedef struct {
    sim_client *client;
    hf_connection *connection;
    hf_session *session;
    hf_ack_mode mode;
    GPtrArray *consumers;
} sim_jms;

/* client_id and actor may be NULL. */
sim_jms *sim_connect(sim_client *client, const char *client_id, const hf_actor *actor,
                     hf_ack_mode mode);
/* Frees it with its consumers. */
void sim_disconnect(sim_jms *jms, hf_departure departure);

typedef struct {
    sim_jms *jms;
    hf_consumer *consumer;
    GArray *receipts; /* Of the latest request, as is the rest. */
    GString *bodies;  /* Separated by blanks; a '*' follows each that is redelivered. */
    bool finished;
    hf_err failure;
} sim_consumer;

/* NULL, with the client's err, if it is refused. Sets the callbacks of conf. */
sim_consumer *sim_open_consumer(sim_jms *jms, hf_consumer_conf conf);
/* "topic:NAME" can stand for a queue, here and below. It must succeed. */
sim_consumer *sim_consume(sim_jms *jms, const char *from);
void sim_close_consumer(sim_consumer *consumer);

/* Runs nothing. */
void sim_start_request(sim_consumer *consumer, size_t count, int64_t wait_ms);
/* Steps until it has finished, hands over what came once that is synced, and gives the bodies. */
const char *sim_finish_request(sim_consumer *consumer);
/* All that is there now, up to count. */
const char *sim_pull(sim_consumer *consumer, size_t count);

hf_destination sim_destination(const char *name);
/* These are true once confirmed. */
bool sim_session_send(sim_jms *jms, const char *to, hf_outgoing outgoing);
bool sim_commit(sim_jms *jms);
bool sim_subscribe(sim_client *client, const char *name, hf_subscription_conf conf);
/* The number of copies once it is confirmed, or -1. */
int sim_publish(sim_client *client, const char *topic, hf_outgoing outgoing);
