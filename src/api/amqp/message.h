/* message.h: the sections of an AMQP message, to and from the core's fields. No I/O, and any bytes
 * are safe to decode.
 *
 * From one AMQP client to another the bare message is kept byte for byte. The exceptions are for
 * a message that has failed: its application properties gain its error context, which a sender's
 * lose, and a dead letter loses its expiry. */
#pragma once

#include "core/send.h"

/* Buffers that are reused from one message to the next. One serves a whole server. */
typedef struct hf_amqp_codec hf_amqp_codec;

hf_amqp_codec *hf_amqp_codec_new(void);
/* Accepts NULL. */
void hf_amqp_codec_free(hf_amqp_codec *codec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_amqp_codec, hf_amqp_codec_free)

/* Reads a bare name, which is of the kind that the client says, or "/queues/NAME" or
 * "/topics/NAME". The name borrows from address. */
hf_destination hf_amqp_destination(hf_bytes address, hf_kind kind);

typedef struct {
    hf_outgoing outgoing;
    /* For the anonymous relay: `to` and x-opt-jms-dest, through hf_amqp_destination. The name is
     * absent if the message has no `to`. */
    hf_destination to;
} hf_amqp_incoming;

/* Decodes the bytes of a whole delivery. The result borrows from them, and from codec until it
 * next decodes. Fails with HF_E_INVALID (amqp:decode-error) or HF_E_TOO_LARGE. */
bool hf_amqp_decode(hf_amqp_codec *codec, hf_bytes delivery, int64_t now_ms,
                    hf_amqp_incoming *incoming, hf_err *err);

/* The bytes of a delivery, in this order. Any part may be empty. */
typedef struct {
    hf_bytes head, body, tail;
} hf_amqp_encoded;

/* The result borrows from queued, and from codec until it next encodes. now_ms matters only if the
 * message expires. */
hf_amqp_encoded hf_amqp_encode(hf_amqp_codec *codec, const hf_queued *queued, int64_t now_ms);

/* A message to the transaction coordinator. */
typedef struct {
    bool discharge; /* Otherwise it is a declare. */
    bool global;    /* A declare that names a distributed transaction. */
    hf_bytes id;    /* A discharge's; borrowed from the delivery. */
    bool fail;
} hf_amqp_control;

/* Fails with HF_E_INVALID. */
bool hf_amqp_decode_control(hf_bytes delivery, hf_amqp_control *control, hf_err *err);
