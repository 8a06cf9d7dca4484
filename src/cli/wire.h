/* wire.h: one non-blocking HTTP connection, for generating load. libcurl opens it, with the
 * client's TLS and proxy settings; but its requests cost more than the server's answers do, so they
 * are written here. One is in flight at a time. */
#pragma once

#include "cli/client.h"

typedef struct hf_wire hf_wire;

/* Blocks. Borrows client. */
hf_wire *hf_wire_open(hf_client *client, hf_err *err);
void hf_wire_close(hf_wire *wire);
int hf_wire_socket(const hf_wire *wire);

/* Begins to send a whole request, which it borrows until the reply has come. */
bool hf_wire_ask(hf_wire *wire, hf_bytes request, hf_err *err);
/* Whether it waits for the socket to take more. */
bool hf_wire_is_writing(const hf_wire *wire);
/* For when the socket is ready. *reply is absent until it is whole, and is then borrowed until the
 * next request. A refusal fails as in hf_client_call. */
bool hf_wire_advance(hf_wire *wire, hf_bytes *reply, hf_err *err);
