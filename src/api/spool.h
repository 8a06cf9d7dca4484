/* spool.h: a long reply that is made over many turns and sent once it is whole. It is kept in
 * pieces, so no turn copies more than one, and it counts against the memory budget. */
#pragma once

#include "http/call.h"

/* Embed it, zeroed but for call, in state that lasts until that call has ended. */
typedef struct {
    hf_call *call;
    hf_reply_source source; /* Its size is that of all that was added. */
    GQueue pieces;
    GBytes *pulled;
} hf_spool;

/* Moves text to the end of the reply, and leaves it empty. Fails with HF_E_MEMORY_FULL. */
bool hf_spool_add(hf_spool *spool, GString *text, hf_err *err);
/* The same, but to its front. */
bool hf_spool_add_first(hf_spool *spool, GString *text, hf_err *err);
/* Ends the call with what was added, which must be something. */
void hf_spool_reply(hf_spool *spool, int status, const char *content_type);
/* Once the call has ended. */
void hf_spool_clear(hf_spool *spool);
