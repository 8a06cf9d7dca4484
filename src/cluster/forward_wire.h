/* forward_wire.h: what travels in a tunnel for HTTP, one call at a time.
 *
 * The forwarder sends an envelope and then the request as its client wrote it, so nothing that a
 * client writes can pass for the forwarder's word. Notes of one byte may follow. The owner sends
 * the reply, formatted for that client, in parts. */
#pragma once

#include "cluster/tunnel_proof.h"

/* A note that comes when its call is over means nothing. */
enum {
    HF_NOTE_CALL = 'C',    /* Begins an envelope. */
    HF_NOTE_HURRY = 'Q',   /* The forwarder is stopping. */
    HF_NOTE_HUNG_UP = 'H', /* The client will send no more. */
    HF_NOTE_FATE = '0',    /* Plus an hf_reply_fate: the call is over. */
};

typedef struct {
    char note;
    char secure;
    char peer[INET6_ADDRSTRLEN]; /* Padded with NULs. */
    char size[8];                /* Of the request. */
} hf_envelope;

enum {
    HF_PART_LAST = 1,
    /* The call lasts until the forwarder tells its fate. If the reply is empty, the call has ended
     * because the client hung up. */
    HF_PART_NEEDS_LISTENER = 2,
    HF_PART_ENDS_BY_CLOSING = 4,
    /* In place of a reply: the call has not run and will not. A node that stops says so unasked, in
     * case a call is on its way. */
    HF_PART_DECLINED = 8,
};

typedef struct {
    uint8_t flags;
    char size[8];
} hf_part_header;
