/* inquiry.h: one request with no body to an endpoint, apart from any listener, and under the rules
 * in agent.h. It has the endpoint's method, headers and Basic credentials. Loop thread only. */
#pragma once

#include "push/agent.h"
#include "push/endpoint.h"

typedef struct hf_inquiry hf_inquiry;

/* Never called from within hf_inquiry_start, and it must not free an inquiry. explanation is the
 * status, or why there is none: it has no secret, and nothing of the answer's body. */
typedef void hf_inquiry_done(void *context, const hf_answer *answer, hf_bytes explanation);

/* Borrows endpoint. Copies headers, which are from hf_add_header. */
hf_inquiry *hf_inquiry_start(hf_network *network, const hf_endpoint *endpoint, hf_bytes headers,
                             int64_t timeout_ms, hf_inquiry_done *done, void *context);
/* Breaks it off, if it has not ended, with no callback. */
void hf_inquiry_free(hf_inquiry *inquiry);
