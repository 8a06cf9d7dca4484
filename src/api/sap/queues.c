/* queues.c: MessagingQueues, and starting and stopping one. */
#include "api/handler.h"
#include "api/sap/bulk.h"
#include "api/sap/destinations.h"
#include "api/sap/entities.h"
#include "api/sap/errors.h"
#include "api/sap/lookup.h"
#include "api/sap/path.h"
#include "api/services.h"

static void write_queue(hf_sap_request *request, const hf_queue *queue)
{
    const hf_value row[] = {
        hf_sap_text(hf_text(hf_queue_name(queue))),
        hf_sap_number((int64_t)hf_queue_get_stats(queue).depth),
        hf_sap_flag(hf_sap_is_active(queue)),
        hf_sap_flag(hf_queue_policy(queue)->order == HF_STRICT),
    };
    hf_sap_write_row(request, row);
}

static bool read_queue_of_message(hf_sap_request *request, G_GNUC_UNUSED uint64_t id, hf_err *err)
{
    return hf_sap_read_queues(request, request->parent.keys[1], write_queue, err);
}

static bool read_queues(hf_sap_request *request, hf_err *err)
{
    if (!request->parent.entity)
        return hf_sap_read_queues(request, request->target.keys[0], write_queue, err);
    const hf_bytes *keys = request->parent.keys;
    hf_sap_lookup plan = {.key = keys[0], .destination = keys[1], .then = read_queue_of_message};
    return hf_sap_look_up(request, plan, err);
}

static bool delete_queue(hf_sap_request *request, hf_err *err)
{
    hf_call *call = request->call;
    bool force = false;
    if (!hf_sap_query_flag(call, "forceDelete", &force, err))
        return hf_sap_reject(call, HF_SAP_INVALID_INPUT, "%s", err->message);
    hf_queue *queue = hf_call_find(request->call, HF_QUEUE, request->target.keys[0], err);
    if (!queue)
        return false;

    const char *name = hf_queue_name(queue);
    hf_queue_stats stats = hf_queue_get_stats(queue);
    g_autoptr(GArray) uses =
        hf_listeners_using(hf_call_push(call), hf_call_tenant(call), name, NULL);
    if (uses->len > 0 || stats.receivers > 0)
        return hf_sap_reject(call, HF_SAP_QUEUE_IN_USE, "Queue '%s' is in use by a %s.", name,
                             uses->len > 0 ? "listener" : "waiting consumer");
    if (!hf_sap_is_active(queue))
        return hf_sap_reject(call, HF_SAP_QUEUE_NOT_DELETABLE,
                             "Queue '%s' is stopped. Activate it first.", name);
    if (stats.depth > 0 && !force)
        return hf_sap_reject(
            call, HF_SAP_QUEUE_NOT_EMPTY,
            "Queue '%s' contains messages. Pass forceDelete=true to delete anyway.", name);
    if (!hf_queue_delete(queue, force, hf_call_actor(call), err))
        return false;
    hf_sap_reply_processed(call, "DELETE", 1);
    return true;
}

static bool set_active(hf_sap_request *request, bool active, hf_err *err)
{
    hf_call *call = request->call;
    hf_bytes given = hf_sap_query(call, "Name");
    g_autoptr(GString) name = g_string_new(NULL);
    if (!hf_sap_take_quoted(&given, name) || given.size > 0)
        return hf_sap_reject(call, HF_SAP_INVALID_INPUT,
                             "Name is required, in single quotes, as in ?Name='orders'");
    if (!hf_check_name(hf_bytes_of(name), "Name", err))
        return hf_sap_reject(call, HF_SAP_INVALID_INPUT, "%s", err->message);
    const hf_queue *queue = hf_call_find(request->call, HF_QUEUE, hf_bytes_of(name), err);
    if (!queue)
        return false;

    hf_policy policy = *hf_queue_policy(queue);
    policy.send_enabled = policy.deliver_enabled = active;
    bool created = false;
    if (!hf_queue_define(hf_call_tenant(call), HF_QUEUE, hf_bytes_of(name), &policy,
                         hf_call_actor(call), &created, err))
        return false;
    g_autofree char *text =
        g_strdup_printf("Queue '%s' is %s.", name->str, active ? "active" : "stopped");
    hf_sap_reply_result(request, active ? "activateQueue" : "deactivateQueue", text);
    return true;
}

bool hf_sap_activate(hf_sap_request *request, hf_err *err)
{
    return set_active(request, true, err);
}

bool hf_sap_deactivate(hf_sap_request *request, hf_err *err)
{
    return set_active(request, false, err);
}

const hf_sap_entity hf_sap_queues = {
    .set = "MessagingQueues",
    .type = "MessagingQueue",
    .properties = (const hf_sap_property[]){{.name = "queueName"},
                                            {"numberOfMessages", .type = HF_EDM_INT32},
                                            {"active", .type = HF_EDM_BOOLEAN},
                                            {"exclusive", .type = HF_EDM_BOOLEAN},
                                            {0}},
    .key_count = 1,
    .links = (const hf_sap_link[]){{"MessagingMessages", &hf_sap_messages, .to_many = true}, {0}},
    .prefers_json = true,
    .ignored_options = HF_SAP_PAGING | HF_SAP_COUNT,
    .read = {read_queues, HF_ROLE_READ},
    .remove = {delete_queue, HF_ROLE_DELETE},
};
