/* session.h: a session, which numbers the frames and the deliveries of its links.
 *
 * The broker answers on the peer's own channel, and with the peer's own handles. It never begins a
 * session or attaches a link, so those are always free. */
#pragma once

#include "api/amqp/connection.h"
#include "api/amqp/unsettled.h"
#include "core/session.h"

/* In frames. The broker holds a peer back by not reading, so its own windows are always wide. */
enum { HF_AMQP_WIDE_WINDOW = INT32_MAX };

typedef struct {
    hf_amqp_connection *connection;
    uint16_t channel;
    hf_session *core;
    GQueue links;
    GHashTable *by_handle; /* The links that the peer has not detached. */
    GTree *by_name;        /* Those that neither side has. */
    bool transacted;       /* It has had a coordinator. */

    struct {
        uint32_t next_frame, next_delivery;
        bool numbered; /* The peer may start its deliveries from any id. */
    } in;
    struct {
        uint32_t next_frame;
        int64_t window; /* The transfers that the peer has room for. */
        hf_amqp_unsettled unsettled;
    } out;

    /* What is left of a disposition whose range takes several turns. */
    struct {
        bool unfinished;
        hf_amqp_range rest;
    } judging;

    /* The last disposition that the broker has sent; see say.c. */
    struct {
        uint64_t end; /* In the output. */
        uint32_t last;
        bool as_receiver;
        size_t state_bytes;
    } said;
} hf_amqp_session;

/* Takes any frame from begin to end. After HF_E_AGAIN it is to be given the same frame again, and
 * any other failure ends the connection. */
bool hf_amqp_session_take(hf_amqp_connection *connection, const hf_amqp_frame *frame,
                          hf_amqp_error *error);
/* Frees them all, when the core's connection is gone. */
void hf_amqp_discard_sessions(hf_amqp_connection *connection);

/* How far one of the protocol's counters, which wrap, is ahead of another. */
static inline int32_t hf_amqp_lead(uint64_t ahead, uint64_t behind)
{
    return (int32_t)(uint32_t)(ahead - behind);
}
