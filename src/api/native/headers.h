/* headers.h: a message as a raw body with HTTP headers, in both directions. */
#pragma once

#include "core/send.h"
#include "http/call.h"

/* Reads the request as one message. It allocates only if there are properties, or items as JSON:
 * *space, which starts NULL, then holds them, and the caller frees it. */
bool hf_native_read_outgoing(const hf_call *call, hf_outgoing *outgoing, GString **space,
                             hf_err *err);

/* Adds all but the body and its content type to the reply. */
void hf_native_write_headers(hf_call *call, const hf_queued *queued);
