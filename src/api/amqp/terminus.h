/* terminus.h: what the source or the target of a link asks for. */
#pragma once

#include "api/amqp/errors.h"
#include "core/consumer.h"
#include "core/topic.h"

#include <proton/codec.h>
#include <proton/terminus.h>

/* Capabilities are one symbol, or an array of them. */
bool hf_amqp_lists(pn_data_t *capabilities, const char *symbol);
/* Replaces them. symbols ends with NULL. */
void hf_amqp_put_symbols(pn_data_t *capabilities, const char *const *symbols);

/* The kind is HF_KIND_COUNT if neither the address nor a capability gives it. The name is borrowed,
 * and absent if there is no address. */
hf_destination hf_amqp_terminus_destination(pn_terminus_t *terminus);
/* Decides an open kind: a queue if there is one of that name, or else a known topic. */
bool hf_amqp_resolve(hf_tenant *tenant, const hf_user *user, hf_destination *destination,
                     hf_err *err);

/* Sets the selector, which is borrowed, and no_local. Fails on any other filter. */
bool hf_amqp_read_filters(pn_terminus_t *source, hf_consumer_conf *conf, hf_amqp_error *error);
/* Makes source say what the subscription is. */
void hf_amqp_describe_subscription(pn_terminus_t *source, const hf_subscription_conf *conf,
                                   bool global);
