/* run.c: the sockets, and the loop that keeps each producer's window full. */
#include "load.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

enum {
    BODIES = 256, /* Neighbours differ, so that a server cannot compress one against the next. */
    MAX_UNCONSUMED = 10000, /* Producers pause at this lead over the consumers. */
    READ_BYTES = 512 * 1024,
    HANDSHAKE_SECONDS = 30,
    POLL_MS = 20,
    EVENTS = 128,
};

typedef struct {
    const plan *plan;
    tally tally;
    client *clients, *end;
    int poller;
    char bodies[BODIES][BODY_BYTES];
    char space[READ_BYTES];
} run;

void count_confirmed(client *self, uint32_t number)
{
    uint32_t waited_us = (uint32_t)(g_get_monotonic_time() - self->sent_us[number % MAX_WINDOW]);
    g_array_append_val(self->tally->latencies_us, waited_us);
    self->confirmed++;
    self->tally->confirmed++;
}

static void watch(run *all, client *self, int operation)
{
    struct epoll_event interest = {EPOLLIN | (self->blocked ? EPOLLOUT : 0), {self}};
    if (epoll_ctl(all->poller, operation, self->socket, &interest) != 0)
        fail("cannot watch a socket: %s", g_strerror(errno));
}

static void start_client(run *all, client *self)
{
    const plan *chosen = all->plan;
    self->plan = chosen;
    self->tally = &all->tally;
    self->number = (int)(self - all->clients);
    self->consumes = self->number >= chosen->producers;
    self->input = g_string_new(NULL);
    self->output = g_string_new(NULL);

    struct sockaddr_in server = {.sin_family = AF_INET,
                                 .sin_port = htons((uint16_t)chosen->port),
                                 .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    self->socket = socket(AF_INET, SOCK_STREAM, 0);
    if (self->socket < 0 || connect(self->socket, (struct sockaddr *)&server, sizeof server) != 0 ||
        setsockopt(self->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0)
        fail("cannot connect to port %d: %s", chosen->port, g_strerror(errno));
    watch(all, self, EPOLL_CTL_ADD);
    chosen->protocol->greet(self);
}

static void stop_client(client *self)
{
    close(self->socket);
    g_string_free(self->input, true);
    g_string_free(self->output, true);
    g_free(self->state);
}

static void write_out(run *all, client *self)
{
    GString *output = self->output;
    if (output->len == 0)
        return;
    ssize_t size = send(self->socket, output->str, output->len, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (size < 0 && errno != EAGAIN)
        fail("cannot send: %s", g_strerror(errno));
    g_string_erase(output, 0, MAX(size, 0));
    if (self->blocked != (output->len > 0)) {
        self->blocked = !self->blocked;
        watch(all, self, EPOLL_CTL_MOD);
    }
}

static void read_in(run *all, client *self)
{
    const protocol *speaks = all->plan->protocol;
    ssize_t size = recv(self->socket, all->space, sizeof all->space, MSG_DONTWAIT);
    if (size <= 0)
        fail("the connection has ended: %s", size ? g_strerror(errno) : "the server closed it");
    hf_bytes input = {all->space, (size_t)size};
    bool continues = self->input->len > 0;
    if (continues) {
        hf_append(self->input, input);
        input = hf_bytes_of(self->input);
    }
    for (size_t used; input.size > 0 && (used = speaks->take(self, input)) > 0;)
        input = hf_after(input, used);
    if (continues)
        g_string_erase(self->input, 0, (gssize)(self->input->len - input.size));
    else
        hf_append(self->input, input);
    if (self->consumes && speaks->acknowledge)
        speaks->acknowledge(self);
}

static void fill_window(run *all, client *self)
{
    const plan *chosen = all->plan;
    tally *counts = &all->tally;
    while (
        self->sent - self->confirmed < (uint32_t)chosen->window &&
        (chosen->consumers == 0 || counts->sent < counts->consumed + MAX_UNCONSUMED) &&
        chosen->protocol->send(self, (hf_bytes){all->bodies[counts->sent % BODIES], BODY_BYTES})) {
        self->sent_us[self->sent++ % MAX_WINDOW] = g_get_monotonic_time();
        counts->sent++;
    }
}

static void take_turn(run *all, bool sending)
{
    for (client *each = all->clients; each < all->end; each++) {
        if (sending && !each->consumes)
            fill_window(all, each);
        write_out(all, each);
    }
    struct epoll_event events[EVENTS];
    int count = epoll_wait(all->poller, events, EVENTS, POLL_MS);
    for (int i = 0; i < count; i++)
        if (events[i].events & ~EPOLLOUT)
            read_in(all, events[i].data.ptr);
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void shake_hands(run *all)
{
    double give_up = seconds_on(CLOCK_MONOTONIC) + HANDSHAKE_SECONDS;
    for (const client *each = all->clients; each < all->end; each++)
        while (!each->ready) {
            if (seconds_on(CLOCK_MONOTONIC) > give_up)
                fail("the server has not answered in %d seconds", HANDSHAKE_SECONDS);
            take_turn(all, false);
        }
}

tally run_load(const plan *chosen)
{
    g_autofree run *all = g_new0(run, 1);
    size_t count = (size_t)chosen->producers + (size_t)chosen->consumers;
    all->plan = chosen;
    all->tally.latencies_us = g_array_new(false, false, sizeof(uint32_t));
    all->clients = g_new0(client, count);
    all->end = all->clients + count;
    all->poller = epoll_create1(0);
    for (size_t body = 0; body < BODIES; body++)
        for (size_t i = 0; i < BODY_BYTES; i++)
            all->bodies[body][i] = (char)g_random_int_range('a', 'z' + 1);
    for (client *each = all->clients; each < all->end; each++)
        start_client(all, each);
    shake_hands(all);

    double start = seconds_on(CLOCK_MONOTONIC);
    double cpu_start = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    while ((all->tally.seconds = seconds_on(CLOCK_MONOTONIC) - start) < chosen->seconds)
        take_turn(all, true);
    all->tally.cpu_seconds = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - cpu_start;

    for (client *each = all->clients; each < all->end; each++)
        stop_client(each);
    g_free(all->clients);
    close(all->poller);
    return all->tally;
}
