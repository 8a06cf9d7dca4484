/* stream.h: a TCP connection, with or without TLS. It knows no protocol. Loop thread only.
 *
 * It buffers nothing: what is read is lent to the owner, and a write takes what the kernel takes.
 * So an idle stream is small, and the owner knows exactly what has left the process. */
#pragma once

#include "base/bytes.h"
#include "http/tls.h"

#include <uv.h>

/* Scratch space for reading, which all the streams of a loop can share. */
typedef struct {
    char bytes[64 * HF_KIB];
} hf_read_space;

/* A connection that no stream has. It owns both. */
typedef struct {
    int descriptor;           /* Non-blocking. */
    gnutls_session_t session; /* Or NULL. */
    bool connecting, handshaking;
} hf_socket;

/* In these two tls may be NULL. */
hf_socket hf_socket_accepted(int descriptor, hf_tls *tls);
/* Begins to connect. */
bool hf_socket_dial(const struct sockaddr *address, hf_tls *tls, hf_socket *dialled, hf_err *err);

typedef struct hf_stream hf_stream;

typedef struct {
    /* bytes are borrowed for the call. */
    void (*received)(hf_stream *stream, hf_bytes bytes);
    /* One of the stream's flags has been set, or a write is worth trying, or trying again. */
    void (*changed)(hf_stream *stream);
    /* After hf_stream_close: the stream may now be freed. */
    void (*closed)(hf_stream *stream);
} hf_stream_events;

/* Embed it, zeroed, and fill in the first group. */
struct hf_stream {
    const hf_stream_events *events;
    hf_read_space *space;

    /* For the owner to read. */
    bool hung_up;     /* The peer will send no more. What it did send may be yet to come. */
    bool drained;     /* It has hung up, and all that it sent has been received. */
    bool failed;      /* Nothing more can be read or written. */
    bool blocked;     /* A write waits for the peer to read, or to accept the connection. */
    bool handshaking; /* Nothing may be written yet. */

    bool paused, finished;
    bool holds_record; /* GnuTLS has kept a write that was reported as not made. */
    int socket;
    int interest; /* What watcher waits for. */
    gnutls_session_t session;
    uv_poll_t watcher;
};

/* Takes socket, and starts reading. If it fails, the socket is closed and no event follows. */
bool hf_stream_open(hf_stream *stream, uv_loop_t *loop, hf_socket socket);
/* Gives up its socket. Close the stream at once, and before another is opened on that. */
hf_socket hf_stream_release(hf_stream *stream);
/* No event follows but closed. Not from within received. */
void hf_stream_close(hf_stream *stream);

/* While it is paused nothing is received, but a hang-up is still noticed. */
void hf_stream_pause(hf_stream *stream, bool paused);
/* Brings hung_up up to date at once. It may call received, so not from within that. */
void hf_stream_probe(hf_stream *stream);

/* Makes one write, and returns how many bytes the kernel took. After 0, unless the stream has
 * failed, wait for changed and then offer the same bytes again. */
size_t hf_stream_write(hf_stream *stream, hf_bytes bytes);
/* Tells the peer that nothing more will be written. */
void hf_stream_finish(hf_stream *stream);
/* Fails the stream, so that closing it resets the connection and drops what has yet to leave. */
void hf_stream_abort(hf_stream *stream);
