/* decoding.h: making a draft of a large request away from the loop. */
#pragma once

#include "api/native/draft.h"
#include "http/call.h"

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
