/* draft.h: messages that a request gives as JSON, and decoding them away from the loop. */
#pragma once

#include "core/send.h"
#include "http/call.h"

/* Starts zeroed. */
typedef struct {
    hf_outgoing *messages;
    size_t count;
    json_object *json;  /* The messages point into this */
    GPtrArray *buffers; /* and into these. */
} hf_draft;

/* Makes room for count messages. */
void hf_draft_reserve(hf_draft *draft, size_t count);
/* Reads fields, a part of draft's json, as the message at index. Bytes that it does not give, the
 * body too, stay absent. */
bool hf_draft_read(hf_draft *draft, size_t index, json_object *fields, hf_err *err);
void hf_draft_clear(hf_draft *draft);

/* Fills in draft from a request's body. Any thread. */
typedef bool hf_draft_decoder(hf_bytes text, hf_draft *draft, hf_err *err);

typedef struct hf_decoding hf_decoding;

/* Decodes a copy of call's body on another thread, and then runs the task next, which it borrows
 * until hf_decoding_end. */
hf_decoding *hf_decoding_start(const hf_call *call, hf_draft_decoder *decode, hf_task *next);
/* Once next has run: the draft, borrowed, or NULL if the body was bad. */
hf_draft *hf_decoding_result(hf_decoding *decoding, hf_err *err);
/* At any time. Cancels next, wherever that waits. */
void hf_decoding_end(hf_decoding *decoding);
