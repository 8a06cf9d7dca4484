/* acceptor.h: a listening TCP socket. It knows no protocol. Loop thread only. */
#pragma once

#include "base/error.h"
#include "base/runtime.h"

#include <uv.h>

/* The sockets that a process may hold, of all protocols together. */
typedef struct {
    size_t max, taken;
} hf_seats;

static inline bool hf_seats_are_full(const hf_seats *seats)
{
    return seats->taken >= seats->max;
}

/* A non-blocking socket for address's family, with the options of all our connections; or -1, with
 * errno. */
int hf_tcp_socket(const struct sockaddr *address);

static inline socklen_t hf_address_size(const struct sockaddr *address)
{
    return address->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6)
                                          : sizeof(struct sockaddr_in);
}

/* Embed it, zeroed, and fill in the first group. */
typedef struct hf_acceptor hf_acceptor;
struct hf_acceptor {
    hf_runtime *runtime;
    /* Hands over a non-blocking socket. peer, an address without the port, is borrowed. */
    void (*accepted)(hf_acceptor *acceptor, int socket, const char *peer);
    /* After hf_acceptor_close: the acceptor may now be freed. */
    void (*closed)(hf_acceptor *acceptor);

    int socket;
    bool starved; /* The last accept failed for want of descriptors or memory. */
    hf_task resume;
    uv_poll_t watcher;
};

/* Stores the address that it got in *bound. If it fails, no callback follows. */
bool hf_acceptor_open(hf_acceptor *acceptor, uv_loop_t *loop, const struct sockaddr *address,
                      struct sockaddr_storage *bound, hf_err *err);
void hf_acceptor_close(hf_acceptor *acceptor);
