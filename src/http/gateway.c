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

void hf_reply_relay(hf_call *call, hf_bytes start, hf_reply_source *rest, bool ends_by_closing)
{
    hf_call_hold(call, call->now.held_bytes + start.size + (rest ? rest->piece_bytes : 0));
    hf_append(call->reply, start);
    call->now.source = rest;
    call->now.framing = ends_by_closing ? HF_BY_CLOSING : HF_AS_RELAYED;
    call->now.phase = HF_CALL_REPLYING;
    hf_task_soon(call->service->runtime, call->wake);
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
