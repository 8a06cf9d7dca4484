/* The frames of an open AMQP connection, over a socket pair to a simulated broker. */
#include "api/amqp/connection.h"
#include "fuzz/fuzz.h"
#include "sim/client.h"

#include <sodium.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MAX_FRAME_BYTES = 512,
    PAUSES = 0x80, /* In the first byte of a piece of input; see converse. */
    PAUSE_MS = 2500,
};

#define PASSWORD "correct horse"

/* Takes the place of libsodium's, which would take far longer than any input. */
int crypto_pwhash(unsigned char *const out, unsigned long long outlen, const char *const passwd,
                  unsigned long long passwdlen, const unsigned char *const salt,
                  G_GNUC_UNUSED unsigned long long opslimit, G_GNUC_UNUSED size_t memlimit,
                  G_GNUC_UNUSED int alg)
{
    return crypto_generichash(out, outlen, (const unsigned char *)passwd, passwdlen, salt,
                              crypto_pwhash_SALTBYTES);
}

/* Its queue "q" holds messages of one frame and of several. */
static sim_client *with_messages(void)
{
    sim_client *client = sim_client_new(1);
    g_autofree char *large = g_strnfill((size_t)3 * MAX_FRAME_BYTES, 'x');
    for (int i = 0; i < 6; i++)
        sim_send(client, i % 3 == 1 ? large : "small");
    return client;
}

typedef struct {
    sim_world *world;
    uv_loop_t loop;
    int socket;
    GString *said, *heard;
} peer;

static void put_frame(GString *out, bool sasl, uint8_t channel, hf_bytes body)
{
    size_t size = HF_AMQP_HEADER_BYTES + body.size;
    const char header[] = {0, 0, (char)(size >> 8), (char)size, 2, (char)sasl, 0, (char)channel};
    hf_append(out, (hf_bytes){header, sizeof header});
    hf_append(out, body);
}

static void put_greeting(GString *out)
{
    g_autoptr(GString) body = g_string_new(NULL);
    size_t list = hf_term_open_composite(body, HF_AMQP_SASL_INIT);
    hf_term_put_bytes(body, HF_TERM_SYMBOL, HF_LITERAL("PLAIN"));
    hf_term_put_bytes(body, HF_TERM_BINARY, HF_LITERAL("\0admin\0" PASSWORD));
    hf_term_close(body, list, 2);
    hf_append(out, HF_LITERAL("AMQP\3\1\0\0"));
    put_frame(out, true, 0, hf_bytes_of(body));

    list = hf_term_open_composite(g_string_truncate(body, 0), HF_AMQP_OPEN_FRAME);
    hf_term_put_bytes(body, HF_TERM_STRING, HF_LITERAL("client"));
    hf_term_put_scalar(body, HF_TERM_NULL, 0); /* hostname */
    hf_term_put_scalar(body, HF_TERM_UINT, MAX_FRAME_BYTES);
    hf_term_close(body, list, 3);
    hf_append(out, HF_LITERAL("AMQP\0\1\0\0"));
    put_frame(out, false, 0, hf_bytes_of(body));
}

/* Sends what has been said, and lets everything happen that can without time passing. */
static void exchange(peer *self)
{
    char bytes[4096];
    send(self->socket, self->said->str, self->said->len, MSG_NOSIGNAL);
    g_string_truncate(self->said, 0);
    for (size_t before = SIZE_MAX; before != self->heard->len;) {
        before = self->heard->len;
        uv_run(&self->loop, UV_RUN_NOWAIT);
        sim_settle(self->world);
        for (ssize_t size; (size = read(self->socket, bytes, sizeof bytes)) > 0;)
            hf_append(self->heard, (hf_bytes){bytes, (size_t)size});
    }
}

/* The broker's frames must pass the checks that the peer's do, and nothing may follow a close. */
static void check_frames(hf_bytes heard)
{
    while (heard.size > 0) {
        hf_amqp_frame frame;
        hf_amqp_error error;
        size_t size = hf_amqp_frame_size(heard.data);
        g_assert_cmpuint(size, <=, heard.size);
        fuzz_require(hf_amqp_frame_read((hf_bytes){heard.data, size}, &frame, &error), &error.err);
        heard = hf_after(heard, size);
        g_assert_true(frame.performative != HF_AMQP_TRANSFER || size <= MAX_FRAME_BYTES);
        g_assert_true(frame.performative != HF_AMQP_CLOSE || heard.size == 0);
    }
}

/* Each piece of input is a byte, the size of a frame's body in a varint, and that body. The byte's
 * low bits are the channel, and its high one makes the peer wait for a while afterwards. */
static void converse(peer *self, hf_bytes input)
{
    put_greeting(self->said);
    exchange(self);
    g_assert_nonnull(memmem(self->heard->str, self->heard->len, "Holdfast", strlen("Holdfast")));
    g_string_truncate(self->heard, 0);
    for (hf_reader in = {.rest = input}; in.rest.size > 0;) {
        uint8_t head = (uint8_t)hf_get_raw(&in, 1).data[0];
        put_frame(self->said, false, head & 3, hf_get_bytes(&in));
        if (head & PAUSES) {
            exchange(self);
            sim_advance_ms(self->world, PAUSE_MS);
        }
    }
    exchange(self);
    check_frames(hf_bytes_of(self->heard));
}

static void serve_frames(hf_bytes input)
{
    sim_client *client = with_messages();
    hf_access *users = hf_access_new(client->broker);
    hf_err err;
    fuzz_require(hf_access_bootstrap(users, SIM_TENANT, HF_LITERAL(PASSWORD), &err), &err);
    sim_settle(client->world);

    int sockets[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets));
    peer self = {client->world, .socket = sockets[0], .said = g_string_new(NULL),
                 .heard = g_string_new(NULL)};
    uv_loop_init(&self.loop);
    hf_seats seats = {.max = 1};
    hf_amqp_server *server = hf_amqp_server_new(
        &(hf_amqp_conf){&self.loop, client->broker, users, &seats, NULL, HF_MIB, INT32_MAX});
    hf_amqp_connection_start(server, (hf_socket){.descriptor = sockets[1]}, 0, "192.0.2.1");

    converse(&self, input);
    shutdown(self.socket, SHUT_WR);
    while (!hf_amqp_server_is_stopped(server))
        exchange(&self);
    g_assert_cmpuint(sim_stats(client, "q").in_state[HF_LEASED], ==, 0);
    g_assert_cmpuint(seats.taken, ==, 0);

    hf_amqp_server_free(server); /* Which checks that all of its budget has come back. */
    g_assert_cmpint(uv_loop_close(&self.loop), ==, 0);
    close(self.socket);
    g_string_free(self.said, true);
    g_string_free(self.heard, true);
    hf_access_free(users);
    sim_client_free(client);
}

fuzz_parser *const fuzz_parsers[] = {serve_frames, NULL};
