/* source.h: where a listener takes its messages from. The rules in core/tenant.h apply. */
#pragma once

#include "core/topic.h"

#define HF_SOURCE_FIELDS "queue", "store", "topic", "subscription"

typedef struct {
    hf_address address;                /* A queue, a store or a pattern of topics; or else */
    hf_subscription_name subscription; /* one that somebody has made. */
} hf_push_source;

static inline bool hf_source_is_subscription(const hf_push_source *source)
{
    return source->subscription.name.data != NULL;
}

static inline bool hf_source_is_topic(const hf_push_source *source)
{
    return source->address.kind == HF_TOPIC;
}

static inline hf_subscription_name hf_own_subscription(const char *listener)
{
    return (hf_subscription_name){HF_LITERAL(HF_LISTENERS_CLIENT_ID), hf_text(listener)};
}

/* Reads the one of HF_SOURCE_FIELDS that fields must have. source starts zeroed, and borrows. */
bool hf_source_parse(json_object *fields, hf_push_source *source, hf_err *err);
void hf_source_show(const hf_push_source *source, json_object *object);
/* For people. The caller frees it. */
char *hf_source_summary(const hf_push_source *source);
bool hf_same_source(const hf_push_source *a, const hf_push_source *b);

/* The queue or the store that has the messages for the listener of that name. */
hf_queue *hf_source_find(hf_tenant *tenant, const hf_push_source *source, const char *listener,
                         hf_err *err);
/* Whether it is that destination, or a subscription to exactly that topic. */
bool hf_source_is(hf_tenant *tenant, const hf_push_source *source, hf_destination destination);

/* These fail with HF_E_FORBIDDEN, or with HF_E_NO_SUBSCRIPTION. */
bool hf_address_check_reach(const hf_address *address, const hf_actor *actor, hf_err *err);
bool hf_source_check_reach(hf_tenant *tenant, const hf_push_source *source, const hf_actor *actor,
                           hf_err *err);
/* No destination has the empty name, so only one who reaches every name reaches that. */
static inline bool hf_reaches_all(const hf_actor *actor)
{
    return hf_actor_reaches(actor, HF_LITERAL(""));
}

/* Reads the member that is called as the address's kind is. Refuses a temporary destination. */
bool hf_address_read_name(json_object *object, bool may_be_pattern, hf_address *address,
                          hf_err *err);
