/* response.h: what a receiver's answer means. No I/O. */
#pragma once

#include "push/agent.h"
#include "push/endpoint.h"
#include "push/result.h"

enum { HF_MAX_RETRY_AFTER_MS = 3600 * 1000, HF_MAX_EXCERPT_BYTES = 512 };

hf_push_outcome hf_answer_outcome(const hf_answer *answer, const hf_endpoint *endpoint);

/* Reads seconds or a date. 0 if there is neither. */
int64_t hf_answer_retry_after_ms(const hf_answer *answer, int64_t now_ms);

/* Adds the status and the start of the body, or why there is none, as one line of UTF-8. The
 * endpoint's secrets are masked, and so is token, which may be absent. */
void hf_answer_explain(const hf_answer *answer, const hf_endpoint *endpoint, hf_bytes token,
                       GString *out);
