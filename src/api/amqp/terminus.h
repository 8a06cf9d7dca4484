/* terminus.h: what the source or the target of a link asks for, and the broker's answers. */
#pragma once

#include "api/amqp/errors.h"
#include "base/term.h"
#include "core/consumer.h"
#include "core/topic.h"

enum { HF_AMQP_SOURCE = 0x28, HF_AMQP_TARGET = 0x29, HF_AMQP_COORDINATOR = 0x30 };

/* It borrows from its attach frame. */
typedef struct {
    uint8_t code;     /* One of the three, or 0 if there is no such terminus. */
    hf_bytes address; /* Absent if it has none. */
    bool durable, dynamic, copies;
    hf_term filters, capabilities;
    hf_term whole;
} hf_amqp_terminus;

/* term has been checked. */
hf_amqp_terminus hf_amqp_read_terminus(hf_term term);
bool hf_amqp_is_capable(const hf_amqp_terminus *terminus, const char *capability);

/* The kind is HF_KIND_COUNT if neither the address nor a capability gives it. The name is borrowed,
 * and absent if there is no address. */
hf_destination hf_amqp_terminus_destination(const hf_amqp_terminus *terminus);
/* Decides an open kind: a queue if there is one of that name, or else a known topic. */
bool hf_amqp_resolve(hf_tenant *tenant, const hf_user *user, hf_destination *destination,
                     hf_err *err);
/* Sets the selector, which is borrowed, and no_local. Fails on any other filter. */
bool hf_amqp_read_filters(const hf_amqp_terminus *source, hf_consumer_conf *conf,
                          hf_amqp_error *error);

/* Each of these appends a terminus. */

/* The peer's own source or target, with the address that it has now. */
void hf_amqp_put_terminus(GString *out, const hf_amqp_terminus *terminus);
void hf_amqp_put_coordinator(GString *out);
/* A source that says what the subscription is. */
void hf_amqp_put_subscription(GString *out, const hf_subscription_conf *conf, bool global);
