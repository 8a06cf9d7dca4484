#include "api/handler.h"

#include "base/text.h"

hf_runtime *hf_call_runtime(const hf_call *call)
{
    return hf_broker_runtime(hf_call_broker(call));
}

int64_t hf_call_now_ms(const hf_call *call)
{
    return hf_now_ms(hf_call_runtime(call));
}

hf_queue *hf_call_find(const hf_call *call, hf_kind kind, hf_bytes name, hf_err *err)
{
    return hf_user_may(hf_call_user(call), 0, name, err)
               ? hf_tenant_find(hf_call_tenant(call), kind, name, err)
               : NULL;
}

void hf_reply_number(hf_call *call, const char *name, int64_t value)
{
    char digits[HF_NUMBER_TEXT_SIZE];
    hf_reply_header(call, name, hf_decimal(value, digits));
}

void hf_retry_or_refuse(hf_call *call, hf_task *task, const hf_err *failure)
{
    if (failure->code == HF_E_AGAIN)
        hf_tenant_retry_later(hf_call_tenant(call), task);
    else
        hf_refuse(call, failure);
}
