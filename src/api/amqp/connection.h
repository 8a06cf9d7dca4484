/* connection.h: one AMQP connection. Proton's engine keeps the protocol's state, and the core keeps
 * the broker's; this directory carries events from one to the other.
 *
 * Input reaches the engine a frame at a time, and each frame's events are handled before the next.
 * So the core hears of things in the order in which the client said them, and a call that fails
 * with HF_E_AGAIN simply holds up the rest. All output passes the gate of output.h.
 *
 * However a connection ends, it first lets go of all that it has in the core. It then writes what
 * it still owes, and lingers until the peer closes, since a reset could destroy those bytes. */
#pragma once

#include "api/amqp/amqp.h"
#include "api/amqp/frame.h"
#include "api/amqp/message.h"
#include "api/amqp/output.h"
#include "core/connection.h"

#include <proton/connection_driver.h>
#include <proton/engine.h>

enum { HF_AMQP_MAX_FRAME_BYTES = 64 * 1024 };

struct hf_amqp_server {
    hf_amqp_conf conf;
    hf_runtime *runtime;
    hf_registry *registry;
    GPtrArray *listeners;
    size_t open_listeners;
    size_t streams; /* Also those of connections that have closed, until libuv lets go. */
    GQueue connections;
    GQueue strangers; /* Those that have yet to log in and open, oldest first. */
    size_t served;    /* Those that are open, and have a seat. */
    hf_task cut_off;

    /* Each of the two directions has half of the memory budget. */
    size_t incoming_bytes, outgoing_bytes;

    /* Scratch space. */
    hf_amqp_codec *codec;
    GPtrArray *settled;
    GString *disposition, *rejection; /* See disposition.h. */
    char payload[HF_AMQP_MAX_FRAME_BYTES];
    hf_read_space space;
};

/* In order. */
typedef enum {
    HF_AMQP_GREETING,   /* The SASL header is due. */
    HF_AMQP_LOGGING_IN, /* SASL frames are. */
    HF_AMQP_HASHING,    /* The password is being checked. */
    HF_AMQP_LOGGED_IN,  /* The AMQP header is due. */
    HF_AMQP_OPENING,    /* The open frame is. */
    HF_AMQP_OPEN,
    HF_AMQP_CLOSING,
    HF_AMQP_LINGERING,
    HF_AMQP_CLOSED,
} hf_amqp_phase;

typedef struct {
    hf_amqp_server *server;
    GList member, stranger;
    hf_stream stream;
    char peer[INET6_ADDRSTRLEN];
    hf_amqp_phase phase;
    pn_connection_driver_t engine;
    hf_task advance, pulse, broken;
    int64_t heard_ms; /* When the peer last showed life, or its last deadline began. */

    hf_access_op login;
    hf_user *user;
    hf_user_actor actor;
    uint64_t registry_version; /* At which user was last found unchanged. */
    hf_tenant *tenant;
    hf_connection *core; /* While it is open. */

    GString *backlog;    /* Input that the engine has not had yet, or NULL. */
    hf_task retry;       /* Input is held up while it is scheduled, as it is for HF_E_AGAIN. */
    hf_amqp_frame frame; /* The one whose events are being handled. */
    size_t stranger_bytes;

    hf_amqp_output output;
    bool outcomes_wait;    /* The journal had no room for them yet, so new output waits too. */
    uint64_t end_at_pulse; /* Of the output. */
    int64_t spoke_ms;      /* The last pulse that found more of it, or made a heartbeat. */

    GQueue sessions;
    size_t link_count, link_weight;
    /* Of uint64_t: the peer's channels and handles. The engine would let it use one twice. */
    GHashTable *numbers;
    GHashTable *transactions; /* By id. */
    uint64_t last_transaction_id;

    /* See delivery.c. */
    GQueue requesting, crowded; /* The tasks of links that wait for messages, and for room. */
    GArray *handovers;
    size_t parcel_bytes, unsettled_bytes;
    size_t charged_bytes; /* Its share of the server's outgoing_bytes. */
} hf_amqp_connection;

static inline hf_bytes hf_amqp_bytes(pn_bytes_t bytes)
{
    return (hf_bytes){bytes.start, bytes.size};
}

/* connection.c */

/* Takes socket. tls may be NULL. */
void hf_amqp_connection_start(hf_amqp_server *server, int socket, const char *peer, hf_tls *tls);
/* Moves what the engine has to say into the output, and sees that it is sent. */
void hf_amqp_flush(hf_amqp_connection *connection);
/* Times the next look at the clock by both sides' idle timeouts. */
void hf_amqp_plan_pulse(hf_amqp_connection *connection);
/* Whether its user is unchanged. If not, the connection is about to be closed. */
bool hf_amqp_user_holds(hf_amqp_connection *connection);
/* Begins to close it. Its sessions and links are gone when this returns. */
void hf_amqp_close(hf_amqp_connection *connection, hf_departure departure);
/* The same, telling the peer why. */
void hf_amqp_fail(hf_amqp_connection *connection, hf_departure departure, const char *condition,
                  const char *format, ...) G_GNUC_PRINTF(4, 5);
/* Closes the socket at once. */
void hf_amqp_drop(hf_amqp_connection *connection, hf_departure departure);

/* input.c */

/* Gives the engine those whole frames of input that it is ready for, and returns the rest. */
hf_bytes hf_amqp_feed(hf_amqp_connection *connection, hf_bytes input);

/* events.c */

/* Handles the engine's events, unless one of them waits for its retry. */
void hf_amqp_dispatch(hf_amqp_connection *connection);
void hf_amqp_discard_sessions(hf_amqp_connection *connection);

/* login.c */

/* Makes the engine, which begins by offering SASL PLAIN. */
void hf_amqp_start_engine(hf_amqp_connection *connection);
/* Answers the client's open frame. */
void hf_amqp_open(hf_amqp_connection *connection);
