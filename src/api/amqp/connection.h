/* connection.h: one AMQP connection. Proton's engine logs the peer in, and speaks the open and
 * close frames. All between them belongs to a session (session.h), and is read and written here.
 *
 * Input is handled a frame at a time. So the core hears of things in the order in which the client
 * said them, and a frame that meets HF_E_AGAIN simply stays in the input and holds up the rest. All
 * output passes the gate of output.h.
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

/* A connection gets about a millisecond of each turn for work that its bytes do not bound. */
enum {
    HF_AMQP_SLICE = 100000,
    HF_AMQP_COST_OUTCOME = 100,             /* Settling a delivery. */
    HF_AMQP_COST_SETUP = HF_AMQP_SLICE / 8, /* Any frame but a flow, transfer or disposition. */
};

struct hf_amqp_server {
    hf_amqp_conf conf;
    hf_runtime *runtime;
    hf_registry *registry;
    hf_acceptor acceptor;
    size_t streams; /* Also those of connections that have closed, until libuv lets go. */
    GQueue connections;
    GQueue strangers; /* Those that have yet to log in and open, oldest first. */
    size_t served;    /* Those that are open, and have a seat. */
    GQueue relays;    /* Clients whose tenants are on other nodes. */
    hf_task cut_off;

    /* Each of the two directions has half of the memory budget. */
    size_t incoming_bytes, outgoing_bytes;

    /* Scratch space. */
    hf_amqp_codec *codec;
    GString *state; /* Of a delivery, encoded. */
    hf_read_space space;
};

/* In order. */
typedef enum {
    HF_AMQP_GREETING,   /* The SASL header is due. */
    HF_AMQP_LOGGING_IN, /* SASL's init is. */
    HF_AMQP_CHALLENGED, /* Its response is. */
    HF_AMQP_HASHING,    /* The password is being checked. */
    HF_AMQP_LOGGED_IN,  /* The AMQP header is due. */
    HF_AMQP_OPENING,    /* The open frame is. */
    HF_AMQP_OPEN,
    HF_AMQP_CLOSING,
    HF_AMQP_LINGERING,
    HF_AMQP_CLOSED,
} hf_amqp_phase;

typedef struct hf_amqp_routing hf_amqp_routing;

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

    GString *backlog; /* Input that has not been handled yet, or NULL. */
    hf_task retry;    /* Input is held up while it is scheduled, as it is for HF_E_AGAIN. */
    size_t spent;     /* Of its slice of this turn. */
    int64_t fed_ms;   /* The time of day at which it began on this input. */
    size_t stranger_bytes;

    hf_amqp_output output;
    size_t max_frame_bytes;
    bool outcomes_wait;    /* The journal had no room for them yet, so new output waits too. */
    uint64_t end_at_pulse; /* Of the output. */
    int64_t spoke_ms;      /* The last pulse that found more of it, or made a heartbeat. */

    GHashTable *sessions; /* By channel. */
    size_t link_count, link_weight;
    GHashTable *transactions; /* By id. */
    uint64_t last_transaction_id;

    /* See delivery.c. */
    GQueue requesting, crowded; /* The tasks of links that wait for messages, and for room. */
    GArray *handovers;
    size_t parcel_bytes, unsettled_count;
    size_t charged_bytes; /* Its share of the server's outgoing_bytes. */

    /* In a cluster: see relay.h. */
    struct {
        GString *prelude; /* What the engine has had, until it is clear where the tenant is. */
        hf_amqp_routing *routing;
        int64_t node; /* The one that relays the client to this one, or 0. */
        bool asked;
        uint64_t passed; /* How much of the output that node has passed on. */
    } relay;
} hf_amqp_connection;

/* For time-outs: it never steps, and tells no date. */
static inline int64_t hf_amqp_clock_ms(const hf_amqp_server *server)
{
    return (int64_t)uv_now(server->conf.loop);
}

/* Whether the broker is what holds up the input. */
static inline bool hf_amqp_is_busy(const hf_amqp_connection *connection)
{
    return connection->phase == HF_AMQP_HASHING || hf_task_is_scheduled(&connection->retry);
}

/* connection.c */

/* Takes socket. node is the one that relays the client, or 0. */
void hf_amqp_connection_start(hf_amqp_server *server, hf_socket socket, int64_t node,
                              const char *peer);
/* Moves what the engine has to say into the output, and sees that it is sent. */
void hf_amqp_flush(hf_amqp_connection *connection);
/* Fails with HF_E_AGAIN once the connection has used up its slice. */
bool hf_amqp_spend(hf_amqp_connection *connection, size_t cost, hf_err *err);
/* Runs task when what has just failed with HF_E_AGAIN may succeed. */
void hf_amqp_retry_later(hf_amqp_connection *connection, hf_task *task);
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

/* Handles those whole frames of input that the connection is ready for, and returns the rest. */
hf_bytes hf_amqp_feed(hf_amqp_connection *connection, hf_bytes input);

/* login.c */

/* Makes the engine, which begins by offering SASL PLAIN. */
void hf_amqp_start_engine(hf_amqp_connection *connection);
/* The tenant that the client's open frame asks for, if the client may come in. */
hf_tenant *hf_amqp_find_tenant(hf_amqp_connection *connection, hf_err *err);
/* These two answer that frame. */
void hf_amqp_open(hf_amqp_connection *connection);
void hf_amqp_refuse_open(hf_amqp_connection *connection, const hf_err *failure);
