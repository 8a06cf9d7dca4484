/* run.c: the loop that keeps each producer's window full. */
#include "load.h"

#include <signal.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Each body is cut from the next part of this much random text, so that a server cannot
     * compress one against its neighbours. */
    TEXT_BYTES = 1024 * 1024,
    MAX_UNCONSUMED = 10000, /* Producers pause at this lead over the consumers. */
    PATIENCE_SECONDS = 120,
    POLL_MS = 20,
    EVENTS = 128,
};

typedef struct {
    const plan *plan;
    tally tally;
    client *clients, *end;
    int poller;
    bool sending;
    char *text;
} run;

static volatile sig_atomic_t interrupted;

static void interrupt(G_GNUC_UNUSED int number)
{
    interrupted = true;
}

void count_confirmed(client *self, uint32_t number)
{
    uint32_t waited_us = (uint32_t)(self->read_us - self->sent_us[number % MAX_WINDOW]);
    g_array_append_val(self->tally->latencies_us, waited_us);
    self->confirmed++;
    self->tally->confirmed++;
}

void count_committed(client *self)
{
    while (self->confirmed != self->sent)
        count_confirmed(self, self->confirmed);
}

void expand(const client *self, const char *pattern, GString *out)
{
    for (const char *open; (open = strchr(pattern, '{')); pattern = strchr(open, '}') + 1) {
        uint64_t number = self->tally->sent;
        if (g_str_has_prefix(open, "{client}"))
            number = (uint64_t)self->number;
        else if (g_str_has_prefix(open, "{queue}"))
            number %= (uint64_t)self->plan->queues;
        else if (!g_str_has_prefix(open, "{message}"))
            fail("only {client}, {message} and {queue} can be filled in");
        g_string_append_printf(out, "%.*s%" G_GUINT64_FORMAT, (int)(open - pattern), pattern,
                               number);
    }
    g_string_append(out, pattern);
}

static void read_in(client *self)
{
    const protocol *speaks = self->plan->protocol;
    wire_read(self);
    self->read_us = g_get_monotonic_time();
    hf_bytes input = hf_bytes_of(self->input);
    for (size_t used; input.size > 0 && (used = speaks->take(self, input)) > 0;)
        input = hf_after(input, used);
    if (input.size < self->input->len)
        g_string_erase(self->input, 0, (gssize)(self->input->len - input.size));
    if (self->consumes && speaks->acknowledge && !self->tally->ending)
        speaks->acknowledge(self);
}

static bool may_send(const run *all, const client *self)
{
    const plan *chosen = all->plan;
    const tally *counts = &all->tally;
    uint32_t in_flight = self->sent - self->confirmed;
    if (in_flight == (uint32_t)chosen->window)
        return false;
    return (chosen->transacted && in_flight > 0) ||
           (all->sending && counts->sent < (uint64_t)chosen->count &&
            (chosen->consumers == 0 || counts->sent < counts->consumed + MAX_UNCONSUMED));
}

static void fill_window(run *all, client *self)
{
    const plan *chosen = all->plan;
    for (int64_t now_us = 0; may_send(all, self);) {
        size_t size = (size_t)chosen->body_bytes;
        size_t start = all->tally.sent * (size + 1) % TEXT_BYTES;
        if (!chosen->protocol->send(self, (hf_bytes){all->text + start, size}))
            return;
        now_us = now_us ? now_us : g_get_monotonic_time(); /* They all leave in one write. */
        self->sent_us[self->sent++ % MAX_WINDOW] = now_us;
        all->tally.sent++;
        if (chosen->transacted && self->sent - self->confirmed == (uint32_t)chosen->window)
            chosen->protocol->commit(self);
    }
}

static void take_turn(run *all)
{
    for (client *each = all->clients; each < all->end; each++) {
        if (!each->consumes)
            fill_window(all, each);
        wire_write(each, all->poller);
    }
    struct epoll_event events[EVENTS];
    int count = epoll_wait(all->poller, events, EVENTS, POLL_MS);
    for (int i = 0; i < count; i++) {
        client *ready = events[i].data.ptr;
        if ((events[i].events & ~EPOLLOUT) && !ready->left)
            read_in(ready);
    }
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double server_cpu_seconds(const plan *chosen)
{
    clockid_t clock = 0;
    if (chosen->server_pid == 0)
        return 0;
    if (clock_getcpuclockid(chosen->server_pid, &clock) != 0)
        fail("there is no process %d", chosen->server_pid);
    return seconds_on(clock);
}

static bool is_ready(const client *self)
{
    return self->ready;
}

static bool is_settled(const client *self)
{
    return self->confirmed == self->sent &&
           (!self->consumes || self->tally->consumed >= self->tally->sent);
}

static bool has_left(const client *self)
{
    return self->left;
}

static void run_until_each(run *all, bool (*has_arrived)(const client *self), const char *step)
{
    double give_up = seconds_on(CLOCK_MONOTONIC) + PATIENCE_SECONDS;
    for (const client *each = all->clients; each < all->end; each++)
        while (!has_arrived(each)) {
            if (seconds_on(CLOCK_MONOTONIC) > give_up)
                fail("the server has not finished %s in %d seconds", step, PATIENCE_SECONDS);
            take_turn(all);
        }
}

static outcome measure(run *all)
{
    const plan *chosen = all->plan;
    const uint64_t *counter = chosen->consumers > 0 ? &all->tally.consumed : &all->tally.confirmed;
    outcome result = {0};
    double start = seconds_on(CLOCK_MONOTONIC);
    double cpu_start = server_cpu_seconds(chosen);
    all->sending = true;
    while (*counter == 0 || (!interrupted && result.seconds < chosen->seconds &&
                             *counter < (uint64_t)chosen->count)) {
        if (*counter == 0 && result.seconds > PATIENCE_SECONDS)
            fail("no message has passed in %d seconds", PATIENCE_SECONDS);
        take_turn(all);
        result.seconds = seconds_on(CLOCK_MONOTONIC) - start;
    }
    all->sending = false;
    result.measured = *counter;
    result.server_cpu_seconds = server_cpu_seconds(chosen) - cpu_start;
    return result;
}

static char *random_text(size_t size)
{
    char *text = g_malloc(size);
    g_autoptr(GRand) random = g_rand_new();
    for (size_t i = 0; i < size; i++)
        text[i] =
            (char)(i < TEXT_BYTES ? 'a' + g_rand_int(random) % 26 : text[i - TEXT_BYTES] + 0U);
    return text;
}

outcome run_load(const plan *chosen)
{
    (void)signal(SIGINT, interrupt);
    size_t count = (size_t)chosen->producers + (size_t)chosen->consumers;
    g_autofree client *clients = g_new0(client, count);
    g_autofree char *text = random_text(TEXT_BYTES + (size_t)chosen->body_bytes);
    run all = {.plan = chosen,
               .tally.latencies_us = g_array_new(false, false, sizeof(uint32_t)),
               .clients = clients,
               .end = clients + count,
               .poller = epoll_create1(0),
               .text = text};
    for (client *each = all.clients; each < all.end; each++) {
        each->plan = chosen;
        each->tally = &all.tally;
        each->number = (int)(each - all.clients);
        each->consumes = each->number >= chosen->producers;
        wire_connect(each, all.poller);
        chosen->protocol->greet(each);
    }
    run_until_each(&all, is_ready, "the handshakes");
    outcome result = measure(&all);
    run_until_each(&all, is_settled, "what was in flight");

    all.tally.ending = true;
    for (client *each = all.clients; each < all.end; each++) {
        if (chosen->protocol->leave)
            chosen->protocol->leave(each);
        else
            each->left = true;
    }
    run_until_each(&all, has_left, "closing");

    for (client *each = all.clients; each < all.end; each++) {
        wire_close(each);
        g_free(each->state);
    }
    close(all.poller);
    result.total = all.tally;
    return result;
}
