/* wire.c: a client's socket, plain or under TLS. The certificate is not checked. */
#include "load.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { READ_BYTES = 512 * 1024 };

static void watch(client *self, int poller, int operation)
{
    struct epoll_event interest = {EPOLLIN | (self->blocked ? EPOLLOUT : 0), {self}};
    if (epoll_ctl(poller, operation, self->socket, &interest) != 0)
        fail("cannot watch a socket: %s", g_strerror(errno));
}

static void secure(client *self)
{
    static gnutls_certificate_credentials_t nothing_trusted;
    if (!nothing_trusted)
        gnutls_certificate_allocate_credentials(&nothing_trusted);
    gnutls_init(&self->session, GNUTLS_CLIENT | GNUTLS_NO_SIGNAL);
    gnutls_set_default_priority(self->session);
    gnutls_credentials_set(self->session, GNUTLS_CRD_CERTIFICATE, nothing_trusted);
    gnutls_transport_set_int(self->session, self->socket);
    int status = gnutls_handshake(self->session);
    if (status < 0)
        fail("the TLS handshake failed: %s", gnutls_strerror(status));
}

void wire_connect(client *self, int poller)
{
    struct sockaddr_in server = {.sin_family = AF_INET,
                                 .sin_port = htons((uint16_t)self->plan->port),
                                 .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    self->socket = socket(AF_INET, SOCK_STREAM, 0);
    if (self->socket < 0 || connect(self->socket, (struct sockaddr *)&server, sizeof server) != 0 ||
        setsockopt(self->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0)
        fail("cannot connect to port %d: %s", self->plan->port, g_strerror(errno));
    if (self->plan->tls)
        secure(self);
    fcntl(self->socket, F_SETFL, O_NONBLOCK);
    self->input = g_string_new(NULL);
    self->output = g_string_new(NULL);
    watch(self, poller, EPOLL_CTL_ADD);
}

void wire_close(client *self)
{
    g_clear_pointer(&self->session, gnutls_deinit);
    close(self->socket);
    g_string_free(self->input, true);
    g_string_free(self->output, true);
}

/* result is that of a read or a write. Returns the bytes moved: 0 if the socket is not ready. */
static size_t moved(const client *self, ssize_t result)
{
    if (result > 0)
        return (size_t)result;
    if (result == 0)
        fail("the server has closed the connection");
    if (self->session ? result != GNUTLS_E_AGAIN : errno != EAGAIN)
        fail("the connection has failed: %s",
             self->session ? gnutls_strerror((int)result) : g_strerror(errno));
    return 0;
}

void wire_write(client *self, int poller)
{
    for (size_t size = 1; size > 0 && self->written < self->output->len; self->written += size) {
        hf_bytes rest = hf_after(hf_bytes_of(self->output), self->written);
        size = moved(self, self->session ? gnutls_record_send(self->session, rest.data, rest.size)
                                         : send(self->socket, rest.data, rest.size, MSG_NOSIGNAL));
    }
    if (self->written >= self->output->len / 2) { /* Seldom enough that moving the rest is cheap. */
        g_string_erase(self->output, 0, (gssize)self->written);
        self->written = 0;
    }
    if (self->blocked != (self->output->len > 0)) {
        self->blocked = !self->blocked;
        watch(self, poller, EPOLL_CTL_MOD);
    }
}

void wire_read(client *self)
{
    size_t had = self->input->len;
    char *space = g_string_set_size(self->input, had + READ_BYTES)->str + had;
    ssize_t result = self->session ? gnutls_record_recv(self->session, space, READ_BYTES)
                                   : recv(self->socket, space, READ_BYTES, 0);
    g_string_truncate(self->input, had + moved(self, result));
}
