/* download.h: a message's body in pieces, so that memory does not grow with its size. It changes
 * no message, and is audited. The rules in tenant.h apply.
 *
 * The body is read twice. The first pass verifies it, so that damage is a failure before any byte
 * is handed out. The second follows its reader's pace, and withholds the last piece if it finds
 * other bytes. A small body is read once, and is one piece.
 *
 * A download outlasts its message's leaving, within the limits in journal/extract.h. */
#pragma once

#include "core/actor.h"
#include "core/message.h"
#include "core/tenant.h"

/* Embed it, zeroed, and fill in the first group. */
typedef struct hf_download hf_download;
struct hf_download {
    const hf_actor *actor;
    /* Called at most once, with all but the body. It must not call the core, and may refuse. */
    bool (*describe)(hf_download *download, const hf_queued *queued, hf_err *err);
    /* Optional. Is shown the whole body, piece by piece, during the first pass. */
    void (*preview)(hf_download *download, hf_bytes piece);
    /* Called once, never from within hf_download_start. failure is NULL if the body is intact.
     * HF_E_NO_MESSAGE comes only before describe. */
    void (*ready)(hf_download *download, const hf_err *failure);

    /* Known from describe on. */
    size_t size;
    size_t piece_bytes;  /* No piece is longer. */
    size_t memory_bytes; /* What the download holds. */

    struct hf_download_state *state; /* The core's. */
};

void hf_download_start(hf_tenant *tenant, uint64_t id, hf_download *download);
/* Once it is ready: the next piece, valid until the next call; an empty one after the last. After
 * HF_E_AGAIN, wake is run when it is worth asking again. Any other failure is final. */
bool hf_download_next(hf_download *download, hf_bytes *piece, hf_task *wake, hf_err *err);
/* Frees what it holds, with no further callback. Accepts one that has ended or never started. */
void hf_download_end(hf_download *download);
