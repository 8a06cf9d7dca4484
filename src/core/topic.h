/* topic.h: publish and subscribe. The rules in tenant.h apply.
 *
 * A topic is a string of levels with '/' between them. It need not be declared, but can be, as a
 * destination of kind HF_TOPIC, to be listed and to have a policy. A subscription copies what is
 * published to a queue: one of its own, which is a queue like any other, or one that exists. In its
 * pattern the level '+' stands for any one level, and '#' for any number. */
#pragma once

#include "core/send.h"

/* Gives each of messages to every subscription that matches it, or does nothing: one full or
 * stopped queue refuses the whole. The copies share one stored body and one JMSMessageID. */
bool hf_publish(hf_tenant *tenant, hf_bytes topic, hf_outgoing *messages, size_t count,
                hf_err *err);
/* For a dialect that takes an unheard-of topic for a typo. Fails with HF_E_NO_TOPIC unless it is
 * declared or some subscription's pattern matches it. */
bool hf_topic_check_known(hf_tenant *tenant, hf_bytes topic, hf_err *err);

/* Whether a subscription with that pattern would get what is published to topic. */
bool hf_topic_matches(hf_bytes pattern, hf_bytes topic);

/* A listener on a topic has a durable subscription with this client id, which only the broker may
 * use. */
#define HF_LISTENERS_CLIENT_ID "holdfast-listeners"

/* A subscription is known by its name and its client id, which may be empty. Both are UTF-8. */
typedef struct {
    hf_bytes client_id, name;
} hf_subscription_name;

typedef struct {
    hf_subscription_name called;
    hf_bytes pattern;
    hf_bytes selector; /* Empty for none. */
    hf_bytes feeds;    /* An existing queue; empty for one of its own. */
    bool no_local;     /* Leaves out what is published under its client id. */
} hf_subscription_conf;

/* A subscription as it stands. Borrowed until the tenant next changes. */
typedef struct {
    hf_subscription_conf conf;
    hf_queue *queue;
    bool durable;     /* Otherwise it ends with its last consumer, and may have no name. */
    size_t consumers; /* Of sessions. */
} hf_subscription;

/* Creates a durable subscription, or changes one and keeps its messages. The actor must reach the
 * pattern, the old one too, and the queue that it feeds. A change fails with HF_E_IN_USE while it
 * has consumers, and with HF_E_CONFLICT if it would leave messages behind in a queue of its own. */
const hf_subscription *hf_subscribe(hf_tenant *tenant, const hf_subscription_conf *conf,
                                    const hf_actor *actor, bool *created, hf_err *err);
/* Deletes a durable subscription, and the queue if that is its own. Fails with HF_E_IN_USE while it
 * has consumers or that queue has leased messages, and with HF_E_CONFLICT if it holds any, unless
 * with_messages. */
bool hf_unsubscribe(hf_tenant *tenant, hf_subscription_name called, bool with_messages,
                    const hf_actor *actor, hf_err *err);

/* A durable one. Fails with HF_E_NO_SUBSCRIPTION, as it does if actor does not reach its pattern.
 */
const hf_subscription *hf_subscription_find(hf_tenant *tenant, hf_subscription_name called,
                                            const hf_actor *actor, hf_err *err);
/* The first durable one that sorts after `after`, by client id and name, or NULL. Zeroed, `after`
 * starts from the first. */
const hf_subscription *hf_subscription_next(hf_tenant *tenant, hf_subscription_name after);
/* The hf_subscription values, durable or not, whose patterns match topic, or that fill queue. The
 * caller owns the arrays. */
GPtrArray *hf_subscriptions_matching(hf_tenant *tenant, hf_bytes topic);
GPtrArray *hf_subscriptions_filling(const hf_queue *queue);

/* Whether any subscription fills queue, and whether it is that one's own. */
bool hf_queue_is_subscribed(const hf_queue *queue);
bool hf_queue_belongs_to_subscription(const hf_queue *queue);
