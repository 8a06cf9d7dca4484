/* relay.h: a client whose tenant is on another node.
 *
 * The node that it dialled logs it in, and learns the tenant from its open frame. relay_open.c then
 * replays all that to the owner, which checks it afresh. Once the owner has answered the open
 * frame, relay.c takes over the client's socket and passes bytes both ways. To the owner it is an
 * ordinary connection, but for the notes of relay_notes.c. */
#pragma once

#include "api/amqp/connection.h"

/* relay_open.c */

/* Stands in for hf_amqp_open, which it calls, perhaps later, if the tenant is here. */
void hf_amqp_route(hf_amqp_connection *connection);
/* Stops looking for the owner, and wipes the prelude. */
void hf_amqp_stop_routing(hf_amqp_connection *connection);

/* relay.c */

/* Takes the socket and the backlog of connection, which it drops, and tunnel. position is how much
 * of the owner's output has been consumed. */
void hf_amqp_relay_start(hf_amqp_connection *connection, hf_tunnel *tunnel, uint64_t position);
/* Has their owners dismiss the relayed clients. */
void hf_amqp_relays_stop(hf_amqp_server *server);
void hf_amqp_relays_cut_off(hf_amqp_server *server);

/* relay_notes.c: what a relay and an owner say to each other. A note is an empty frame of a type
 * that AMQP does not have, with its kind for a channel and a number in its extended header. */

enum { HF_AMQP_NOTE_TYPE = 0xf0, HF_AMQP_NOTE_BYTES = 16, HF_AMQP_TYPE_OFFSET = 5 };

typedef enum {
    HF_AMQP_NOTE_ASK,     /* From the owner, once: from now on, say what has been passed on. */
    HF_AMQP_NOTE_PASSED,  /* The client's kernel has this much, and no hang-up was seen before. */
    HF_AMQP_NOTE_DISMISS, /* The relay's node is stopping. */
} hf_amqp_note;

void hf_amqp_append_note(GString *out, hf_amqp_note note, uint64_t number);

/* The rest is for the owner, and does nothing on a connection that is not relayed. */

/* Before a delivery that is acknowledged as soon as it has been passed on. */
void hf_amqp_ask_relay(hf_amqp_connection *connection);
/* Acts on an empty frame, if it is a note. */
void hf_amqp_take_note(hf_amqp_connection *connection, hf_bytes frame);
bool hf_amqp_has_lost_relay(const hf_amqp_connection *connection);
