/* forward_fetch.h: a GET on a given node, as the caller of a call on this one. That node checks the
 * caller's rights, and passes nothing on: see hf_call_is_forwarded. */
#pragma once

#include "cluster/tunnel.h"
#include "http/call.h"

typedef struct hf_fetch hf_fetch;

/* target is a path and query, encoded. headers is NULL, or lines that each end in CRLF. wake is run
 * when hf_fetch_read is worth calling. A node that has frozen keeps it waiting until that node is
 * given up for dead. */
hf_fetch *hf_fetch_start(hf_tunnels *tunnels, const hf_node *node, const hf_call *call,
                         const char *target, const char *headers, hf_task *wake);
/* Gives the body's next piece, which is borrowed until control returns to the loop; an empty one is
 * its end. Fails with HF_E_AGAIN for "not yet", and otherwise with HF_E_UNAVAILABLE. */
bool hf_fetch_read(hf_fetch *fetch, hf_bytes *piece, hf_err *err);
/* Once a piece has been read. */
int hf_fetch_status(const hf_fetch *fetch);
/* At any time. Accepts NULL. */
void hf_fetch_free(hf_fetch *fetch);
