/* decode.h: the message in a request to send one. */
#pragma once

#include "api/oracle/dialect.h"
#include "core/send.h"

/* A message, and the storage that it borrows from. Start it zeroed. */
typedef struct {
    hf_outgoing outgoing;
    hf_bytes charset;
    bool is_encoded; /* The body is still XML, or text in another charset. */
    GString *properties, *wire;
} hf_oracle_draft;

void hf_oracle_draft_clear(hf_oracle_draft *draft);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(hf_oracle_draft, hf_oracle_draft_clear)

/* All but what a producer has defaults for. */
bool hf_oracle_decode_message(hf_oracle_request *request, hf_oracle_draft *draft);
/* What to store for an encoded body. The caller frees it. Any thread. */
GString *hf_oracle_decode_body(hf_body_kind kind, hf_bytes body, hf_bytes charset, hf_err *err);
