/* long_bodies.h: a JSON reply whose long bodies are encoded piece by piece, as the peer reads them.
 * Escaping megabytes at once would hold the loop. */
#pragma once

#include "core/message.h"
#include "http/call.h"

typedef struct hf_long_bodies hf_long_bodies;

/* Whether its body is text or bytes, and long. */
bool hf_has_long_body(const hf_queued *queued);
/* out ends with that message, written without its body. Adds the field, and copies the body to fill
 * it with later. *bodies starts as NULL. */
void hf_long_bodies_add(hf_long_bodies **bodies, GString *out, const hf_message *message);
/* In place of hf_write_reply. Takes out. The call must have hooks, whose ended frees bodies. */
void hf_long_bodies_reply(hf_long_bodies *bodies, hf_call *call, GString *out);
/* Accepts NULL. */
void hf_long_bodies_free(hf_long_bodies *bodies);
