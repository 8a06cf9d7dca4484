/* The limit for a durable AMQP send on this machine: Proton's engine, an append to a pre-written
 * file, a sync on the loop, and the answer. It has no broker logic and no login.
 *
 *     floor_amqp PORT FILE */
#include "floor_log.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <proton/connection_driver.h>
#include <proton/engine.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { BATCH_BYTES = 16 << 20, CREDIT = 1024, EVENTS = 128 };

typedef struct {
    int socket;
    pn_connection_driver_t driver;
} connection;

static char batch[BATCH_BYTES];
static size_t batch_size;

/* The engine holds the outcome until its output is asked for, which is after the sync. */
static void take(pn_delivery_t *delivery)
{
    pn_link_t *link = pn_delivery_link(delivery);
    if (!pn_delivery_readable(delivery) || pn_delivery_partial(delivery))
        return;
    size_t size = pn_delivery_pending(delivery);
    require(batch_size + size <= BATCH_BYTES, "the batch is full");
    batch_size += (size_t)pn_link_recv(link, batch + batch_size, size);
    pn_delivery_update(delivery, PN_ACCEPTED);
    pn_delivery_settle(delivery);
    if (pn_link_credit(link) < CREDIT / 2)
        pn_link_flow(link, CREDIT / 2);
}

static void handle(pn_event_t *event)
{
    switch (pn_event_type(event)) {
    case PN_CONNECTION_REMOTE_OPEN:
        pn_connection_open(pn_event_connection(event));
        break;
    case PN_SESSION_REMOTE_OPEN:
        pn_session_open(pn_event_session(event));
        break;
    case PN_LINK_REMOTE_OPEN:
        pn_link_open(pn_event_link(event));
        pn_link_flow(pn_event_link(event), CREDIT);
        break;
    case PN_DELIVERY:
        take(pn_event_delivery(event));
        break;
    case PN_CONNECTION_REMOTE_CLOSE:
        pn_connection_close(pn_event_connection(event));
        break;
    default:
        break;
    }
}

/* Returns false, having freed the connection, once the peer has gone. */
static bool read_in(connection *peer)
{
    static char space[256 << 10];
    ssize_t size = read(peer->socket, space, sizeof space);
    if (size <= 0) {
        pn_connection_driver_destroy(&peer->driver);
        close(peer->socket);
        free(peer);
        return false;
    }
    for (ssize_t at = 0, used = 1; at < size && used > 0; at += used) {
        used = pn_transport_push(peer->driver.transport, space + at, (size_t)(size - at));
        for (pn_event_t *event; (event = pn_connection_driver_next_event(&peer->driver));)
            handle(event);
    }
    return true;
}

static void write_out(connection *peer)
{
    pn_bytes_t output = pn_connection_driver_write_buffer(&peer->driver);
    while (output.size > 0 && send(peer->socket, output.start, output.size, MSG_NOSIGNAL) > 0)
        output = pn_connection_driver_write_done(&peer->driver, output.size);
}

static void admit(int listener, int poller)
{
    connection *peer = calloc(1, sizeof *peer);
    require(peer, "allocate");
    peer->socket = accept(listener, NULL, NULL);
    require(peer->socket >= 0, "accept");
    setsockopt(peer->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    pn_transport_t *transport = pn_transport();
    pn_transport_set_server(transport);
    pn_connection_driver_init(&peer->driver, NULL, transport);
    epoll_ctl(poller, EPOLL_CTL_ADD, peer->socket, &(struct epoll_event){EPOLLIN, {peer}});
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        (void)fputs("usage: floor_amqp PORT FILE\n", stderr);
        return 2;
    }
    log_prepare(argv[2]);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtol(argv[1], NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    require(listener >= 0 && bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
                listen(listener, SOMAXCONN) == 0,
            "listen");
    int poller = epoll_create1(0);
    epoll_ctl(poller, EPOLL_CTL_ADD, listener, &(struct epoll_event){.events = EPOLLIN});

    while (true) {
        struct epoll_event events[EVENTS];
        connection *waiting[EVENTS];
        size_t waiting_count = 0;
        int count = epoll_wait(poller, events, EVENTS, -1);
        for (int i = 0; i < count; i++) {
            if (!events[i].data.ptr)
                admit(listener, poller);
            else if (read_in(events[i].data.ptr))
                waiting[waiting_count++] = events[i].data.ptr;
        }
        if (batch_size > 0)
            log_append(batch, batch_size);
        batch_size = 0;
        for (size_t i = 0; i < waiting_count; i++)
            write_out(waiting[i]);
    }
}
