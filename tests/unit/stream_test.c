/* A stream with TLS, against a GnuTLS client at the other end of a socket pair. */
#include "http/stream.h"

#include <glib/gstdio.h>
#include <sys/socket.h>
#include <unistd.h>

static void ignore(G_GNUC_UNUSED hf_stream *stream)
{
}

static hf_tls *make_certificate(void)
{
    hf_err err;
    g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
    g_autofree char *certificate = g_build_filename(directory, "certificate", NULL);
    g_autofree char *key = g_build_filename(directory, "key", NULL);
    hf_tls_files files = {certificate, key};
    g_assert_true(hf_tls_ensure_self_signed(&files, &err));
    hf_tls *tls = hf_tls_load(&files, "test", &err);
    g_assert_nonnull(tls);
    g_assert_cmpint(g_remove(certificate) + g_remove(key) + g_remove(directory), ==, 0);
    return tls;
}

static size_t read_what_has_come(gnutls_session_t client)
{
    char bytes[4096];
    size_t total = 0;
    /* Each session ticket ends a read early, with more to come. */
    for (int misses = 0; misses < 10;) {
        ssize_t size = gnutls_record_recv(client, bytes, sizeof bytes);
        total += (size_t)MAX(size, 0);
        misses += size <= 0;
    }
    return total;
}

static void test_a_blocked_write_never_arrives(void)
{
    static const hf_stream_events events = {.changed = ignore, .closed = ignore};
    static hf_read_space space;
    hf_stream stream = {.events = &events, .space = &space};
    hf_tls *tls = make_certificate();
    uv_loop_t loop;
    int sockets[2];
    g_assert_cmpint(uv_loop_init(&loop), ==, 0);
    g_assert_cmpint(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets), ==, 0);
    g_assert_true(hf_stream_open(&stream, &loop, hf_socket_accepted(sockets[0], tls)));

    gnutls_session_t client = NULL;
    gnutls_certificate_credentials_t trust = NULL;
    gnutls_certificate_allocate_credentials(&trust);
    gnutls_init(&client, GNUTLS_CLIENT | GNUTLS_NONBLOCK);
    gnutls_set_default_priority(client);
    gnutls_credentials_set(client, GNUTLS_CRD_CERTIFICATE, trust);
    gnutls_transport_set_int(client, sockets[1]);
    for (int result = GNUTLS_E_AGAIN; result != 0 || stream.handshaking;) {
        result = result == 0 ? 0 : gnutls_handshake(client);
        g_assert_false(gnutls_error_is_fatal(result) || stream.failed);
        uv_run(&loop, UV_RUN_NOWAIT);
    }

    size_t written = 0;
    while (!stream.blocked)
        written += hf_stream_write(&stream, HF_LITERAL("a reply that hands over a message"));
    size_t received = read_what_has_come(client);
    uv_run(&loop, UV_RUN_NOWAIT);
    g_assert_false(stream.blocked);
    hf_stream_close(&stream);
    g_assert_cmpuint(received + read_what_has_come(client), ==, written);

    uv_run(&loop, UV_RUN_DEFAULT);
    g_assert_cmpint(uv_loop_close(&loop), ==, 0);
    gnutls_deinit(client);
    gnutls_certificate_free_credentials(trust);
    close(sockets[1]);
    hf_tls_free(tls);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/stream/a-blocked-write-never-arrives", test_a_blocked_write_never_arrives);
    return g_test_run();
}
