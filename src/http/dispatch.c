/* dispatch.c: a call's way from its first byte to its handler, and its end.
 *
 * Handlers and hooks run only from the loop's own callbacks. Whatever the core or the access layer
 * reports is passed on by a task, so none of them is entered from within itself. */
#include "http/admission.h"
#include "http/buffer.h"
#include "http/origin.h"

static void wake_connection(const hf_call *call)
{
    hf_task_soon(call->service->runtime, call->wake);
}

static void detach(hf_call *call, hf_reply_fate fate)
{
    const hf_call_hooks *hooks = g_steal_pointer(&call->now.hooks);
    call->now.hurried = false;
    if (hooks)
        hooks->ended(call->now.state, fate);
}

static void drop_caller(hf_call *call)
{
    g_clear_pointer(&call->now.user, hf_user_unref);
    g_clear_pointer(&call->now.tenant, hf_tenant_unref);
    g_clear_pointer(&call->now.absent, hf_tenant_unref);
}

static void park(hf_call *call)
{
    call->now.phase = HF_CALL_PARKED;
    call->now.handled = false;
    g_string_truncate(call->reply_headers, 0);
    if (!call->now.tenant || hf_call_route(call)->serverwide)
        hf_registry_retry_later(hf_broker_registry(hf_call_broker(call)), &call->resume);
    else
        hf_tenant_retry_later(call->now.tenant, &call->resume);
}

static void run_handler(hf_call *call)
{
    hf_err err;
    call->now.phase = HF_CALL_HANDLING;
    if (call->now.absent) {
        hf_gateway *gateway = call->service->conf.gateway;
        gateway->pass_on(gateway, call, call->now.absent);
        wake_connection(call);
        return;
    }
    call->now.handled = true;
    if (hf_call_route(call)->handler(call, &err)) {
        /* Without hooks, nothing could stop a late reply to a peer that has gone. */
        HF_ASSERT(call->now.phase != HF_CALL_HANDLING || call->now.hooks);
        if (call->now.hooks)
            wake_connection(call);
        return;
    }
    detach(call, HF_REPLY_UNSENT);
    if (err.code == HF_E_AGAIN)
        park(call);
    else
        hf_refuse(call, &err);
}

static void end_unanswered(hf_call *call, hf_call_phase phase)
{
    call->now.phase = phase;
    wake_connection(call);
}

static void admit(hf_call *call)
{
    hf_err err;
    if (!hf_admit(call, &err)) {
        hf_refuse(call, &err);
    } else if (call->now.absent && call->forwarded) {
        end_unanswered(call, HF_CALL_MISDIRECTED);
    } else if (call->request.complete) {
        run_handler(call);
    } else {
        call->now.phase = HF_CALL_BODY;
        call->now.invited = call->request.expects_continue;
        if (call->now.invited)
            wake_connection(call);
    }
}

/* Without credentials a path that is not there looks like one that is. */
static void identify(hf_call *call)
{
    const hf_match *match = &call->now.match;
    const hf_route *route = match->endpoint->route;
    call->now.phase = HF_CALL_CHECKING;
    if (route ? route->anonymous : match->is_public) {
        admit(call);
        return;
    }
    hf_err err;
    hf_caller caller = hf_credentials_check(&call->credentials, &call->request,
                                            match->endpoint->api->token_cookie, call->peer, &err);
    if (caller == HF_CALLER_KNOWN) {
        call->now.user = hf_user_ref(call->credentials.user);
        admit(call);
    } else if (caller == HF_CALLER_REFUSED) {
        hf_refuse(call, &err);
    }
}

static void on_password_checked(hf_credentials *credentials, const hf_err *failure)
{
    hf_call *call = HF_OWNER(credentials, hf_call, credentials);
    if (failure)
        hf_refuse(call, failure);
    else
        hf_task_soon(call->service->runtime, &call->resume);
}

/* After a wait the user may have changed, or the tenant stopped: all is judged afresh. */
static void start_over(hf_call *call)
{
    drop_caller(call);
    g_string_truncate(call->reply_headers, 0);
    identify(call);
}

static void on_resume(hf_task *task)
{
    hf_call *call = HF_OWNER(task, hf_call, resume);
    detach(call, HF_REPLY_UNSENT); /* The gateway's, if it has given the call back. */
    start_over(call);
    wake_connection(call);
}

static bool find_route(hf_call *call, hf_err *err)
{
    bool parsed = hf_target_parse(&call->target, hf_request_target(&call->request), err);
    call->now.match = hf_router_match(call->service->router, call->request.method, &call->target);
    return parsed;
}

static bool check_origin(hf_call *call, hf_err *err)
{
    const hf_route *route = hf_call_route(call);
    return (route && route->linkable) ||
           hf_origin_check(&call->request, call->secure, call->service->conf.allowed_origins,
                           &call->now.guest, err);
}

static bool asks_for_tunnel(const hf_call *call)
{
    return call->service->conf.gateway && !call->forwarded && !hf_call_route(call) &&
           hf_bytes_equal(hf_call_header(call, "Upgrade"), HF_LITERAL(HF_TUNNEL_PROTOCOL));
}

static void judge_head(hf_call *call)
{
    hf_err err;
    if (!find_route(call, &err) || !check_origin(call, &err))
        hf_refuse(call, &err);
    else if (call->surplus)
        hf_call_refuse_surplus(call);
    else if (call->now.guest.data && hf_origin_is_preflight(&call->request))
        hf_origin_answer_preflight(call);
    else if (asks_for_tunnel(call))
        end_unanswered(call, HF_CALL_UPGRADING);
    else
        identify(call);
}

static void read_head(hf_call *call, hf_bytes *input)
{
    hf_err err;
    hf_request *request = &call->request;
    if (!hf_request_read_head(request, input, &err) ||
        !hf_call_try_hold(call, request->head->len, &err))
        hf_call_abandon(call, &err);
    else if (request->has_head)
        judge_head(call);
}

/* at_once means that the call was admitted in this same callback, so nothing can have changed. */
static void read_body(hf_call *call, hf_bytes *input, bool at_once)
{
    hf_err err;
    hf_request *request = &call->request;
    if (!hf_request_read_body(request, input, &err) ||
        (request->chunked && !hf_admit_body(call, request->body->len, &err)))
        hf_refuse(call, &err);
    else if (request->complete && at_once)
        run_handler(call);
    else if (request->complete)
        start_over(call);
}

void hf_call_feed(hf_call *call, hf_bytes *input)
{
    if (call->now.phase == HF_CALL_IDLE) {
        /* Some clients end a body with a line break that they did not count. */
        while (input->size > 0 && (input->data[0] == '\r' || input->data[0] == '\n'))
            *input = hf_after(*input, 1);
        if (input->size > 0)
            call->now.phase = HF_CALL_HEAD;
    }
    bool at_head = call->now.phase == HF_CALL_HEAD;
    if (at_head && input->size > 0)
        read_head(call, input);
    if (call->now.phase == HF_CALL_BODY && input->size > 0)
        read_body(call, input, at_head);
}

void hf_call_abandon(hf_call *call, const hf_err *failure)
{
    hf_err lesser_failure;
    if (!call->now.match.endpoint) /* Whatever there is of the path chooses the dialect. */
        find_route(call, &lesser_failure);
    call->request.keep_alive = false;
    hf_refuse(call, failure);
}

void hf_call_refuse_surplus(hf_call *call)
{
    hf_err err;
    hf_err_set(&err, HF_E_UNAVAILABLE,
               "the server is at its limit of %zu connections; close some, or raise "
               "max-connections",
               call->service->conf.seats->max);
    hf_call_abandon(call, &err);
}

void hf_call_hurry(hf_call *call)
{
    hf_exchange *now = &call->now;
    if (now->phase != HF_CALL_HANDLING || now->hurried || !now->hooks->hurry)
        return;
    now->hurried = true;
    now->hooks->hurry(now->state);
}

void hf_call_end(hf_call *call, hf_reply_fate fate)
{
    if (call->credentials.hashing)
        hf_credentials_forget(&call->credentials);
    hf_task_cancel(&call->resume);
    hf_reply_cancel(call);
    /* The answer to HEAD leaves out whatever the handler meant to hand over. */
    detach(call, call->now.refused || call->request.head_only ? HF_REPLY_UNSENT : fate);

    drop_caller(call);
    hf_call_hold(call, 0);
    call->now = (hf_exchange){0};
    hf_request_reset(&call->request);
    hf_target_reset(&call->target);
    hf_buffer_recycle(&call->reply_headers);
    hf_buffer_recycle(&call->reply);
}

void hf_call_init(hf_call *call, hf_service *service, hf_task *wake)
{
    call->service = service;
    call->link.data = call;
    g_queue_push_tail_link(&service->calls, &call->link);
    call->wake = wake;
    call->credentials.broker = service->conf.broker;
    call->credentials.access = service->conf.access;
    call->credentials.checked = on_password_checked;
    hf_request_init(&call->request);
    hf_target_init(&call->target);
    call->reply_headers = g_string_new(NULL);
    call->reply = g_string_new(NULL);
    call->resume.run = on_resume;
}

void hf_call_clear(hf_call *call)
{
    g_queue_unlink(&call->service->calls, &call->link);
    hf_credentials_forget(&call->credentials);
    hf_request_clear(&call->request);
    hf_target_clear(&call->target);
    g_string_free(call->reply_headers, true);
    g_string_free(call->reply, true);
}
