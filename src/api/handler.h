/* handler.h: what the handlers of every dialect do alike. The rules in http/call.h apply. */
#pragma once

#include "http/call.h"

/* Names the tenant, where the path does not. */
#define HF_TENANT_HEADER "Holdfast-Tenant"

hf_runtime *hf_call_runtime(const hf_call *call);
int64_t hf_call_now_ms(const hf_call *call);

/* A destination that the request names elsewhere than in its path. Fails with HF_E_FORBIDDEN if
 * the caller does not reach it, before saying whether it exists. */
hf_queue *hf_call_find(const hf_call *call, hf_kind kind, hf_bytes name, hf_err *err);

/* hf_reply_header for a number. */
void hf_reply_number(hf_call *call, const char *name, int64_t value);

/* For a failure after the handler has returned: runs task again if that may help. */
void hf_retry_or_refuse(hf_call *call, hf_task *task, const hf_err *failure);
