#include "api/sap/bulk.h"

#include "api/handler.h"
#include "api/sap/destinations.h"
#include "api/sap/entities.h"
#include "api/sap/errors.h"
#include "api/sap/lookup.h"
#include "api/sap/order.h"
#include "core/bulk.h"

/* The state of a request. */
typedef struct {
    hf_bulk bulk;
    hf_call *call;
    hf_sap_order order;
    hf_kind kind; /* Of the source. */
    uint64_t only_id;
    size_t depth; /* Of the source, when it began. */
    char note[64];
} operation;

void hf_sap_reply_processed(hf_call *call, const char *operation_name, uint64_t count)
{
    json_object *reply = json_object_new_object();
    hf_json_add(reply, "operation", json_object_new_string(operation_name));
    hf_json_add(reply, "processedCount", json_object_new_uint64(count));
    hf_reply_json(call, 200, reply);
}

static void release(void *state)
{
    operation *self = state;
    hf_bulk_cancel(&self->bulk);
    hf_sap_order_clear(&self->order);
    g_free(self);
}

static operation *attach(hf_sap_request *request, hf_bulk plan)
{
    operation *self = g_new(operation, 1);
    *self = (operation){.bulk = plan, .call = request->call};
    self->bulk.actor = hf_call_actor(request->call);
    hf_sap_attach(request, self, release);
    return self;
}

static void select_only(operation *self, uint64_t id)
{
    self->only_id = id;
    self->bulk.filter = (hf_filter){.ids = &self->only_id, .id_count = 1};
}

static void report_purge(hf_bulk *bulk, const hf_err *failure)
{
    operation *self = HF_OWNER(bulk, operation, bulk);
    const hf_err gone = {HF_E_NO_MESSAGE, "it has just been taken or replaced"};
    if (failure || bulk->count == 0)
        hf_refuse(self->call, failure ? failure : &gone);
    else if (self->kind == HF_STORE)
        hf_reply(self->call, 202, NULL, (hf_bytes){0});
    else
        hf_sap_reply_processed(self->call, "DELETE", bulk->count);
}

bool hf_sap_purge(hf_sap_request *request, hf_kind kind, hf_bytes name, const uint64_t *id,
                  hf_err *err)
{
    hf_queue *queue = hf_call_find(request->call, kind, name, err);
    if (!queue)
        return false;
    operation *self = attach(
        request, (hf_bulk){.action = HF_PURGE, .even_leased = true, .finished = report_purge});
    self->kind = kind;
    if (id)
        select_only(self, *id);
    return hf_bulk_start(queue, &self->bulk, err);
}

static bool takes_all(const operation *self)
{
    return !self->bulk.filter.ids && !self->bulk.filter.selector;
}

static void report(hf_bulk *bulk, const hf_err *failure)
{
    operation *self = HF_OWNER(bulk, operation, bulk);
    if (failure)
        hf_refuse(self->call, failure);
    else
        hf_sap_reply_processed(self->call, bulk->action == HF_MOVE ? "MOVE" : "RETRY",
                               takes_all(self) ? self->depth : bulk->count);
}

/* id is that of the order's one message, if it names one. */
static bool start(hf_sap_request *request, uint64_t id, hf_err *err)
{
    operation *self = hf_sap_state_of(request, release);
    const hf_sap_order *order = &self->order;
    hf_queue *source = hf_call_find(request->call, HF_QUEUE, order->source, err);
    if (!source)
        return false;
    const hf_queue *consumed_from =
        order->target.data ? hf_call_find(request->call, HF_QUEUE, order->target, err) : source;
    if (!consumed_from)
        return false;
    if (!hf_sap_is_active(consumed_from))
        return hf_sap_reject(request->call, HF_SAP_INVALID_INPUT,
                             "Queue '%s' is stopped. Activate it first.",
                             hf_queue_name(consumed_from));

    self->bulk.target = order->target;
    self->bulk.filter = order->filter;
    if (order->one_id.data)
        select_only(self, id);
    self->depth = hf_queue_get_stats(source).depth;
    if (takes_all(self))
        g_snprintf(self->note, sizeof self->note, "processedCount %zu; ", self->depth);
    self->bulk.audit_note = self->note;
    return hf_bulk_start(source, &self->bulk, err);
}

static bool operate(hf_sap_request *request, hf_action action, hf_err *err)
{
    hf_call *call = request->call;
    operation *self = attach(request, (hf_bulk){.action = action, .finished = report});
    hf_sap_order *order = &self->order;
    if (!(order->body = hf_json_parse_object(hf_call_body(call), err)))
        return hf_wrap(err, "the body");
    if (!hf_sap_read_order(order, call, action == HF_MOVE, err))
        return err->code == HF_E_INVALID &&
               hf_sap_reject(call, HF_SAP_INVALID_INPUT, "%s", err->message);
    if (!order->one_id.data)
        return start(request, 0, err);
    hf_sap_lookup plan = {.destination = order->source, .key = order->one_id, .then = start};
    return hf_sap_look_up(request, plan, err);
}

bool hf_sap_move(hf_sap_request *request, hf_err *err)
{
    return operate(request, HF_MOVE, err);
}

bool hf_sap_retry(hf_sap_request *request, hf_err *err)
{
    return operate(request, HF_RETRY_FAILED, err);
}
