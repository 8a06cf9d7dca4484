#include "http/acceptor.h"

#include "base/bytes.h"
#include "base/log.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum {
    ACCEPTS_PER_TURN = 32,
    BACKLOG = 16384, /* The kernel cuts it to net.core.somaxconn. */
    STARVED_PAUSE_MS = 100,
};

/* Accepted sockets inherit these. */
static const struct {
    int level, name, value;
} options[] = {
    {SOL_SOCKET, SO_REUSEADDR, 1},
    {IPPROTO_TCP, TCP_NODELAY, 1},
    /* A peer that vanishes while it waits for us is noticed within two minutes. */
    {SOL_SOCKET, SO_KEEPALIVE, 1},
    {IPPROTO_TCP, TCP_KEEPIDLE, 60},
    {IPPROTO_TCP, TCP_KEEPINTVL, 15},
    {IPPROTO_TCP, TCP_KEEPCNT, 4},
    /* Writes keep close to what the peer reads, so that a slow reader is seen to make progress. */
    {IPPROTO_TCP, TCP_NOTSENT_LOWAT, 128 * 1024},
};

int hf_tcp_socket(const struct sockaddr *address)
{
    int made = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* Each is a refinement, which some sandboxes lack. */
    for (size_t i = 0; made >= 0 && i < G_N_ELEMENTS(options); i++)
        setsockopt(made, options[i].level, options[i].name, &options[i].value, sizeof(int));
    return made;
}

/* An IPv4 peer has the same name whichever kind of socket it reached. */
static void name_address(const struct sockaddr *address, char name[INET6_ADDRSTRLEN])
{
    const struct in6_addr *six = &((const struct sockaddr_in6 *)address)->sin6_addr;
    if (address->sa_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(six))
        uv_inet_ntop(AF_INET, &six->s6_addr[12], name, INET6_ADDRSTRLEN);
    else
        uv_ip_name(address, name, INET6_ADDRSTRLEN);
}

/* The connection stays in the backlog, and would wake the loop without end. */
static void pause_while_starved(hf_acceptor *acceptor, int error)
{
    if (!acceptor->starved)
        hf_log(HF_LOG_WARNING, "new connections must wait: %s", g_strerror(error));
    acceptor->starved = true;
    uv_poll_stop(&acceptor->watcher);
    hf_task_after(acceptor->runtime, &acceptor->resume, STARVED_PAUSE_MS);
}

static void on_ready(uv_poll_t *watcher, G_GNUC_UNUSED int status, G_GNUC_UNUSED int events)
{
    hf_acceptor *acceptor = HF_OWNER(watcher, hf_acceptor, watcher);
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        struct sockaddr_storage address = {0};
        socklen_t size = sizeof address;
        int socket = accept4(acceptor->socket, (struct sockaddr *)&address, &size,
                             SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0) {
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
                pause_while_starved(acceptor, errno);
            else
                acceptor->starved = false;
            return;
        }
        char peer[INET6_ADDRSTRLEN] = "";
        name_address((struct sockaddr *)&address, peer);
        acceptor->accepted(acceptor, socket, peer);
    }
}

static void start_accepting(hf_task *task)
{
    uv_poll_start(&HF_OWNER(task, hf_acceptor, resume)->watcher, UV_READABLE, on_ready);
}

/* Leaves the reason for a failure in errno. */
static bool start_listening(int socket, const struct sockaddr *address,
                            struct sockaddr_storage *bound)
{
    socklen_t size = hf_address_size(address);
    return bind(socket, address, size) == 0 && listen(socket, BACKLOG) == 0 &&
           getsockname(socket, (struct sockaddr *)bound, &size) == 0;
}

bool hf_acceptor_open(hf_acceptor *acceptor, uv_loop_t *loop, const struct sockaddr *address,
                      struct sockaddr_storage *bound, hf_err *err)
{
    acceptor->socket = hf_tcp_socket(address);
    if (acceptor->socket < 0)
        return hf_fail(err, HF_E_IO, "%s", g_strerror(errno));
    int error = start_listening(acceptor->socket, address, bound)
                    ? -uv_poll_init(loop, &acceptor->watcher, acceptor->socket)
                    : errno;
    if (error) {
        close(acceptor->socket);
        return hf_fail(err, error == EADDRINUSE ? HF_E_CONFLICT : HF_E_IO, "%s", g_strerror(error));
    }
    acceptor->resume.run = start_accepting;
    start_accepting(&acceptor->resume);
    return true;
}

static void on_closed(uv_handle_t *watcher)
{
    hf_acceptor *acceptor = HF_OWNER(watcher, hf_acceptor, watcher);
    acceptor->closed(acceptor);
}

void hf_acceptor_close(hf_acceptor *acceptor)
{
    hf_task_cancel(&acceptor->resume);
    uv_close((uv_handle_t *)&acceptor->watcher, on_closed);
    close(acceptor->socket);
}
