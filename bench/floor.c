/* The limit for a durable HTTP send on this machine: parse, append to a pre-written file, sync,
 * answer. It has no broker logic, and checks nothing that a benchmark does not need.
 *
 *     floor PORT FILE inline|thread|discard
 *
 * "inline" syncs on the event loop, "thread" on a writer thread while the next batch fills.
 * "discard" stores nothing, which makes it a receiver for pushes. */
#include "floor_log.h"

#include <llhttp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

enum { BATCH_BYTES = 16 << 20, BATCH_WAITERS = 1 << 16 };

/* Never freed: a batch may still name one, and a run is short. */
typedef struct {
    uv_tcp_t tcp;
    llhttp_t parser;
} connection;

typedef struct {
    char bytes[BATCH_BYTES];
    size_t size;
    connection *waiters[BATCH_WAITERS];
    size_t waiter_count;
} batch;

static batch batches[2];
static batch *filling, *syncing;
static llhttp_settings_t parser_settings;
static uv_sem_t work;
static uv_async_t synced;
static bool threaded, discarding;

static void answer(batch *done)
{
    static char reply[] =
        "HTTP/1.1 201 Created\r\nContent-Length: 0\r\n"
        "ibm-mq-md-messageId: 414d5120514d41444556202020202020f8b14a5d250fc903\r\n\r\n";
    uv_buf_t buffer = uv_buf_init(reply, sizeof reply - 1);
    for (size_t i = 0; i < done->waiter_count; i++)
        uv_try_write((uv_stream_t *)&done->waiters[i]->tcp, &buffer, 1);
    done->size = done->waiter_count = 0;
}

static void commit(void)
{
    if (syncing || filling->waiter_count == 0)
        return;
    if (!threaded) {
        if (!discarding)
            log_append(filling->bytes, filling->size);
        answer(filling);
        return;
    }
    syncing = filling;
    filling = &batches[filling == &batches[0]];
    uv_sem_post(&work);
}

static void run_writer(void *unused)
{
    (void)unused;
    while (true) {
        uv_sem_wait(&work);
        log_append(syncing->bytes, syncing->size);
        uv_async_send(&synced);
    }
}

static void on_synced(uv_async_t *handle)
{
    (void)handle;
    answer(syncing);
    syncing = NULL;
    commit();
}

static void on_turn(uv_check_t *handle)
{
    (void)handle;
    commit();
}

static int on_body(llhttp_t *parser, const char *bytes, size_t size)
{
    (void)parser;
    if (discarding)
        return 0;
    require(filling->size + size <= BATCH_BYTES, "the batch is full");
    memcpy(filling->bytes + filling->size, bytes, size);
    filling->size += size;
    return 0;
}

static int on_request(llhttp_t *parser)
{
    require(filling->waiter_count < BATCH_WAITERS, "the batch is full");
    filling->waiters[filling->waiter_count++] = parser->data;
    return 0;
}

static void on_alloc(uv_handle_t *handle, size_t hint, uv_buf_t *buffer)
{
    static char space[65536];
    (void)handle;
    (void)hint;
    *buffer = uv_buf_init(space, sizeof space);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    if (size < 0)
        uv_close((uv_handle_t *)stream, NULL);
    else
        llhttp_execute(&((connection *)stream)->parser, buffer->base, (size_t)size);
}

static void on_accept(uv_stream_t *listener, int status)
{
    connection *peer = calloc(1, sizeof *peer);
    require(peer && status == 0, "accept");
    uv_tcp_init(listener->loop, &peer->tcp);
    uv_accept(listener, (uv_stream_t *)&peer->tcp);
    uv_tcp_nodelay(&peer->tcp, 1);
    llhttp_init(&peer->parser, HTTP_REQUEST, &parser_settings);
    peer->parser.data = peer;
    uv_read_start((uv_stream_t *)&peer->tcp, on_alloc, on_read);
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        (void)fputs("usage: floor PORT FILE inline|thread|discard\n", stderr);
        return 2;
    }
    (void)signal(SIGPIPE, SIG_IGN);
    threaded = strcmp(argv[3], "thread") == 0;
    discarding = strcmp(argv[3], "discard") == 0;
    filling = &batches[0];
    log_prepare(argv[2]);
    llhttp_settings_init(&parser_settings);
    parser_settings.on_body = on_body;
    parser_settings.on_message_complete = on_request;

    uv_loop_t *loop = uv_default_loop();
    uv_tcp_t listener;
    uv_check_t turn;
    uv_thread_t writer;
    struct sockaddr_in address;
    uv_ip4_addr("127.0.0.1", (int)strtol(argv[1], NULL, 10), &address);
    uv_tcp_init(loop, &listener);
    uv_tcp_bind(&listener, (const struct sockaddr *)&address, 0);
    require(uv_listen((uv_stream_t *)&listener, 512, on_accept) == 0, "listen");
    uv_check_init(loop, &turn);
    uv_check_start(&turn, on_turn);
    uv_sem_init(&work, 0);
    uv_async_init(loop, &synced, on_synced);
    uv_thread_create(&writer, run_writer, NULL);
    return uv_run(loop, UV_RUN_DEFAULT);
}
