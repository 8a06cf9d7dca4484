#include "http/exchange.h"

hf_raw_request hf_call_raw_request(const hf_call *call)
{
    const hf_request *request = &call->request;
    return (hf_raw_request){hf_bytes_of(request->head), hf_bytes_of(request->body),
                            request->chunked, call->peer, call->secure};
}

void hf_call_give_back(hf_call *call, bool regardless)
{
    call->now.stays = regardless;
    hf_task_soon(call->service->runtime, &call->resume);
}

void hf_call_change_hooks(hf_call *call, const hf_call_hooks *hooks)
{
    call->now.hooks = hooks;
    hf_task_soon(call->service->runtime, call->wake);
}

/* One that is parked or still being read has changed nothing, and will follow its tenant. A reply
 * past the gate needs the tenant only if its handler waits for its fate. */
static bool is_at_work_on(const hf_call *call, const hf_tenant *tenant)
{
    const hf_exchange *now = &call->now;
    return now->tenant == tenant && now->handled &&
           (now->phase != HF_CALL_REPLYING || now->source || hf_call_needs_listener(call));
}

bool hf_service_quiesce(hf_service *service, const hf_tenant *tenant)
{
    bool quiet = true;
    for (GList *link = service->calls.head; link; link = link->next) {
        if (is_at_work_on(link->data, tenant)) {
            hf_call_hurry(link->data);
            quiet = false;
        }
    }
    return quiet;
}
