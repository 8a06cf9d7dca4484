/* forward_hop.h: one request to another node and its reply, on the side that asks. */
#pragma once

#include "cluster/forward_wire.h"

/* Embed it, zeroed. */
typedef struct {
    /* For the holder to set at any time before hf_hop_read, which tells the other node. */
    bool hurried, hung_up;

    /* For the holder to read. */
    hf_tunnel *tunnel;    /* NULL unless it is under way. */
    unsigned flags;       /* Of the latest part. */
    bool answered, ended; /* The reply's first piece has been read, and its last. */

    hf_bytes unsent[2]; /* The body, and what ends it. */
    bool sent, told_hurry, told_hang_up;
    uint64_t unread; /* Of the latest part. */
} hf_hop;

/* Takes tunnel, whose task runs when hf_hop_read is worth calling. The request's body must last
 * until the hop ends. */
void hf_hop_begin(hf_hop *hop, hf_tunnel *tunnel, const hf_raw_request *request);

/* Sends what is left to send, and gives the reply's next piece, which is borrowed until control
 * returns to the loop. The first has the status line. Only the last may be empty.
 *
 * Fails with HF_E_AGAIN for "not yet", with HF_E_UNAVAILABLE if the call has certainly not run, and
 * otherwise with HF_E_OUTCOME_UNKNOWN. */
bool hf_hop_read(hf_hop *hop, hf_bytes *piece, hf_err *err);
/* Only sends. */
void hf_hop_send(hf_hop *hop);

/* At any time. fate is what became of the reply. It may then begin again. */
void hf_hop_end(hf_hop *hop, hf_reply_fate fate);
