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

/* Replies, or fails as a handler does. */
typedef bool hf_draft_user(hf_call *call, hf_draft *draft, void *context, hf_err *err);

/* All of that, as the end of a handler: use gets the draft, and again after HF_E_AGAIN. Takes
 * context, which may be NULL, and frees it with g_free. */
void hf_decode_then(hf_call *call, hf_draft_decoder *decode, hf_draft_user *use, void *context);
