/* destinations.c: queues and declared topics. */
#include "api/oracle/document.h"
#include "api/oracle/handlers.h"
#include "api/services.h"
#include "base/text.h"
#include "core/topic.h"

static bool read_path(hf_oracle_request *request, hf_destination *named)
{
    hf_kind kind = hf_oracle_route_kind(request);
    *named = (hf_destination){kind, hf_call_parameter(request->call, hf_kind_name(kind))};
    return hf_check_destination_name(kind, named->name, &request->err) ||
           hf_oracle_blame(request, HF_OC_INVALID_PATH);
}

static hf_queue *find_named(hf_oracle_request *request)
{
    hf_destination named;
    if (!read_path(request, &named))
        return NULL;
    if (!hf_is_temporary(named.name))
        return hf_oracle_find(request, named, HF_OC_NO_DESTINATION);
    (void)hf_oracle_fail(request, HF_OC_NO_DESTINATION, "look for that name under /%s",
                         hf_oracle_collection(named.kind, true));
    return NULL;
}

bool hf_oracle_put_destination(hf_oracle_request *request)
{
    hf_destination named;
    bool created = false;
    if (!read_path(request, &named))
        return false;
    if (!hf_queue_define(hf_call_tenant(request->call), named.kind, named.name, NULL,
                         hf_call_actor(request->call), &created, &request->err))
        return hf_oracle_blame_if(request, HF_E_INVALID, HF_OC_INVALID_PATH) ||
               hf_oracle_blame_if(request, HF_E_QUOTA,
                                  named.kind == HF_QUEUE ? HF_OC_MAX_QUEUES : HF_OC_MAX_TOPICS);
    if (!created)
        return hf_oracle_fail(request, HF_OC_DESTINATION_EXISTS, "%s '%.*s' exists already",
                              hf_kind_name(named.kind), HF_SHOW(named.name));
    return hf_oracle_reply_empty(request, 201);
}

bool hf_oracle_delete_destination(hf_oracle_request *request)
{
    hf_queue *queue = find_named(request);
    hf_call *call = request->call;
    return queue &&
           hf_listeners_delete_source(hf_call_push(call), hf_call_tenant(call), queue,
                                      hf_call_actor(call), &request->err) &&
           hf_oracle_reply_empty(request, 204);
}

static void write_destination(hf_oracle_document *document, const hf_queue *queue)
{
    hf_bytes name = hf_text(hf_queue_name(queue));
    hf_document_link(document, hf_oracle_collection(hf_queue_policy(queue)->kind, false), name);
    hf_document_text(document, "name", name);
    hf_document_text(document, "status", HF_LITERAL("PROVISIONED"));
}

bool hf_oracle_describe_destination(hf_oracle_request *request)
{
    hf_kind kind = hf_oracle_route_kind(request);
    bool backlog = false;
    hf_queue *queue = NULL;
    if ((kind == HF_QUEUE && !hf_oracle_get_flag(request, HF_OP_BACKLOG, &backlog)) ||
        (backlog && !hf_user_may(hf_call_user(request->call), HF_ROLE_READ | HF_ROLE_RECEIVE,
                                 (hf_bytes){0}, &request->err)) ||
        !(queue = find_named(request)))
        return false;
    hf_oracle_document document;
    hf_document_begin(&document, request, hf_kind_name(kind), HF_DOC_OBJECT);
    write_destination(&document, queue);
    if (backlog) {
        char digits[HF_NUMBER_TEXT_SIZE];
        hf_document_open(&document, "backlogStats", HF_DOC_OBJECT);
        hf_document_text(&document, "current",
                         hf_decimal((int64_t)hf_queue_get_stats(queue).depth, digits));
    }
    return hf_document_reply(&document, 200);
}

static bool list_next(hf_oracle_listing *listing)
{
    const hf_oracle_request *request = &listing->request;
    hf_queue *queue = hf_tenant_next(hf_call_tenant(request->call), hf_oracle_route_kind(request),
                                     listing->after[0]);
    if (!queue)
        return false;
    hf_bytes name = hf_text(hf_queue_name(queue));
    hf_copy_text(listing->after[0], sizeof listing->after[0], name);
    if (hf_has_prefix(name, request->given[HF_OP_NAME]) && !hf_is_temporary(name) &&
        hf_user_reaches(hf_call_user(request->call), name) &&
        !hf_queue_belongs_to_subscription(queue)) {
        hf_document_open(&listing->document, "items", HF_DOC_OBJECT);
        write_destination(&listing->document, queue);
        hf_document_close(&listing->document);
    }
    return true;
}

bool hf_oracle_list_destinations(hf_oracle_request *request)
{
    const char *collection = hf_oracle_collection(hf_oracle_route_kind(request), false);
    hf_oracle_document document;
    hf_document_begin(&document, request, collection, HF_DOC_OBJECT);
    hf_document_link(&document, collection, (hf_bytes){0});
    hf_document_open(&document, "items", HF_DOC_REPEATED);
    return hf_oracle_list(request, &document, list_next);
}
