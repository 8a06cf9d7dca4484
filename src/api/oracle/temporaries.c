/* temporaries.c: temporary queues and topics. A context sees only those of its own connections. */
#include "api/oracle/document.h"
#include "api/oracle/handlers.h"
#include "api/oracle/objects.h"

static const char *element_of(hf_kind kind)
{
    return kind == HF_QUEUE ? "temporaryQueue" : "temporaryTopic";
}

static void write_temporary(hf_oracle_document *document, const hf_oracle_object *connection,
                            const hf_queue *temporary)
{
    hf_bytes name = hf_text(hf_queue_name(temporary));
    hf_document_text(document, "name", name);
    hf_document_text(document, "connection", connection->name);
    hf_document_link(document, hf_oracle_collection(hf_queue_policy(temporary)->kind, true), name);
}

static bool reply_temporary(hf_oracle_request *request, const hf_oracle_object *connection,
                            const hf_queue *temporary, int status)
{
    hf_oracle_document document;
    hf_document_begin(&document, request, element_of(hf_oracle_route_kind(request)), HF_DOC_OBJECT);
    write_temporary(&document, connection, temporary);
    return hf_document_reply(&document, status);
}

bool hf_oracle_add_temporary(hf_oracle_request *request)
{
    hf_kind kind = hf_oracle_route_kind(request);
    const hf_oracle_object *session =
        hf_oracle_given(request, HF_SORT_SESSION, HF_OC_NO_SESSION_400);
    if (!session)
        return false;
    hf_queue *made = hf_temporary_create(session->parent->connection.core, kind, &request->err);
    if (!made)
        return hf_oracle_blame_if(request, HF_E_QUOTA, HF_OC_MAX_TEMPORARIES);
    g_autoptr(GString) link = hf_oracle_link(request->call, hf_oracle_collection(kind, true),
                                             hf_text(hf_queue_name(made)));
    hf_reply_header(request->call, "Location", hf_bytes_of(link));
    return reply_temporary(request, session->parent, made, 201);
}

/* The connection that owns the one in the path, or NULL. */
static const hf_oracle_object *find_owner(hf_oracle_request *request, hf_queue **temporary)
{
    hf_kind kind = hf_oracle_route_kind(request);
    hf_bytes name = hf_call_parameter(request->call, "name");
    *temporary = hf_tenant_find(hf_call_tenant(request->call), kind, name, &request->err);
    for (GList *link = request->context->connections.head; link && *temporary; link = link->next) {
        const hf_oracle_object *connection = link->data;
        g_autoptr(GPtrArray) owned = hf_connection_temporaries(connection->connection.core);
        if (g_ptr_array_find(owned, *temporary, NULL))
            return connection;
    }
    (void)hf_oracle_fail(request, HF_OC_NO_DESTINATION, "this messaging context has no %s '%.*s'",
                         element_of(kind), HF_SHOW(name));
    return NULL;
}

bool hf_oracle_get_temporary(hf_oracle_request *request)
{
    hf_queue *temporary = NULL;
    const hf_oracle_object *owner = find_owner(request, &temporary);
    return owner && reply_temporary(request, owner, temporary, 200);
}

bool hf_oracle_delete_temporary(hf_oracle_request *request)
{
    hf_queue *temporary = NULL;
    const hf_oracle_object *owner = find_owner(request, &temporary);
    hf_destination named = {hf_oracle_route_kind(request),
                            hf_call_parameter(request->call, "name")};
    return owner && hf_temporary_delete(owner->connection.core, named, false, &request->err) &&
           hf_oracle_reply_empty(request, 204);
}

static void list_owned(hf_oracle_document *document, const hf_oracle_object *connection,
                       hf_kind kind)
{
    g_autoptr(GPtrArray) owned = hf_connection_temporaries(connection->connection.core);
    for (guint i = 0; i < owned->len; i++) {
        if (hf_queue_policy(owned->pdata[i])->kind != kind)
            continue;
        hf_document_open(document, "items", HF_DOC_OBJECT);
        write_temporary(document, connection, owned->pdata[i]);
        hf_document_close(document);
    }
}

bool hf_oracle_list_temporaries(hf_oracle_request *request)
{
    hf_kind kind = hf_oracle_route_kind(request);
    const hf_oracle_object *only = NULL;
    if (request->given[HF_OP_CONNECTION].data &&
        !(only = hf_oracle_given(request, HF_SORT_CONNECTION, HF_OC_NO_CONNECTION_PARAMETER)))
        return false;
    hf_oracle_document document;
    hf_document_begin(&document, request, hf_oracle_collection(kind, true), HF_DOC_OBJECT);
    hf_document_open(&document, "items", HF_DOC_REPEATED);
    for (GList *link = request->context->connections.head; link; link = link->next)
        if (!only || only == link->data)
            list_owned(&document, link->data, kind);
    hf_document_close(&document);
    hf_document_link(&document, hf_oracle_collection(kind, true), (hf_bytes){0});
    return hf_document_reply(&document, 200);
}
