#include "api/oracle/listeners.h"

#include "api/oracle/encode.h"
#include "api/oracle/handlers.h"
#include "api/oracle/listener_document.h"
#include "api/oracle/verify.h"
#include "api/services.h"
#include "base/text.h"
#include "http/media.h"
#include "push/request.h"

/* Pushes. */

static void add_header(void *headers, const char *name, hf_bytes value)
{
    hf_add_header(headers, hf_text(name), value);
}

static void add_push_headers(GString *headers, const char *listener, const hf_queued *queued,
                             int64_t now_ms)
{
    add_header(headers, "User-Agent", HF_LITERAL(HF_ORACLE_PUSH_AGENT));
    add_header(headers, "X-OC-LISTENER-NAME", hf_text(listener));
    hf_oracle_encode_headers(queued, now_ms, add_header, headers);
}

const hf_push_format hf_oracle_push_format = {"oracle", "X-OC-REDELIVERED", add_push_headers,
                                              hf_oracle_encode_body};

/* Creating. */

static hf_bytes name_of(const hf_oracle_request *request)
{
    return hf_call_parameter(request->call, "name");
}

/* A listener makes the server send requests to any address. */
static bool may_manage(hf_oracle_request *request)
{
    const hf_services *services = hf_call_services(request->call);
    return services->oracle_worker_listeners ||
           hf_user_has_role(hf_call_user(request->call), HF_ROLE_ADMIN) ||
           hf_oracle_fail(request, HF_OC_ADMIN_REQUIRED,
                          "making or deleting a listener needs the role 'admin', unless the server "
                          "has --oracle-worker-listeners on");
}

static bool check_name_is_free(hf_oracle_request *request)
{
    hf_call *call = request->call;
    hf_bytes name = name_of(request);
    if (!hf_check_name(name, "a listener's name", &request->err))
        return hf_oracle_blame(request, HF_OC_INVALID_PATH);
    return !hf_listener_exists(hf_call_push(call), hf_call_tenant(call), name) ||
           hf_oracle_fail(request, HF_OC_LISTENER_EXISTS, "listener '%.*s' exists already",
                          HF_SHOW(name));
}

static bool read_document(hf_oracle_request *request, json_object *fields)
{
    hf_bytes body = hf_call_body(request->call);
    hf_media_type media = hf_media_type_parse(hf_call_header(request->call, "Content-Type"));
    if (media.type.size == 0)
        return hf_oracle_fail(request, HF_OC_NO_CONTENT_TYPE,
                              "a listener needs the Content-Type application/xml");
    if (!hf_equal_ignoring_case(media.type, HF_LITERAL("application/xml")) &&
        !hf_equal_ignoring_case(media.type, HF_LITERAL("text/xml")))
        return hf_oracle_fail(request, HF_OC_BAD_CONTENT_TYPE,
                              "the Content-Type of a listener must be application/xml");
    if (body.size > HF_XML_QUICK_BYTES)
        return hf_oracle_fail(request, HF_OC_MALFORMED_LISTENER,
                              "a listener's document can have at most %d bytes",
                              HF_XML_QUICK_BYTES);
    g_autoptr(hf_xml) root = hf_xml_parse(body, media.charset, &request->err);
    return (root && hf_oracle_read_listener(root, name_of(request), fields, &request->err)) ||
           hf_oracle_blame(request, request->err.code == HF_E_CHARSET ? HF_OC_BAD_CONTENT_TYPE
                                                                      : HF_OC_MALFORMED_LISTENER);
}

/* The parameter `destination` stands in for a source that the document lacks. */
static bool complete_source(hf_oracle_request *request, json_object *fields, hf_destination *given)
{
    if (!hf_oracle_get_destination(request, HF_OP_DESTINATION, given))
        return false;
    if (json_object_object_get(fields, "queue") || json_object_object_get(fields, "topic") ||
        json_object_object_get(fields, "subscription"))
        return true;
    if (!given->name.data)
        return hf_oracle_fail(request, HF_OC_MALFORMED_LISTENER,
                              "<listener> needs a <source> or a <subscription>");
    hf_json_add(fields, hf_kind_name(given->kind), hf_json_string(given->name));
    return true;
}

static bool blame(hf_oracle_request *request)
{
    static const hf_oracle_key keys[HF_CODE_COUNT] = {
        [HF_E_INVALID] = HF_OC_MALFORMED_LISTENER,
        [HF_E_BAD_SELECTOR] = HF_OC_BAD_SELECTOR,
        [HF_E_NO_QUEUE] = HF_OC_NO_DESTINATION_PARAMETER,
        [HF_E_NO_TOPIC] = HF_OC_NO_DESTINATION_PARAMETER,
        [HF_E_NO_SUBSCRIPTION] = HF_OC_NO_SUBSCRIPTION_PARAMETER,
        [HF_E_IN_USE] = HF_OC_CLIENT_ID_FAILURE,
        [HF_E_QUOTA] = HF_OC_MAX_SUBSCRIPTIONS,
    };
    hf_usage connections = hf_tenant_usage(hf_call_tenant(request->call), HF_QUOTA_CONNECTIONS);
    hf_code code = request->err.code;
    bool lacks_connection = code == HF_E_QUOTA && connections.used >= connections.max;
    return hf_oracle_blame(request, lacks_connection ? HF_OC_MAX_CONNECTIONS : keys[code]);
}

static bool check_topic_is_declared(hf_oracle_request *request, const hf_address *address)
{
    return address->kind != HF_TOPIC ||
           hf_oracle_find(request, (hf_destination){HF_TOPIC, hf_text(address->name)},
                          HF_OC_NO_DESTINATION_PARAMETER);
}

static bool check_destinations(hf_oracle_request *request, const hf_listener_definition *definition,
                               hf_destination given)
{
    if (given.name.data && !hf_source_is(hf_call_tenant(request->call), &definition->source, given))
        return hf_oracle_fail(
            request, HF_OC_MULTIPLE_DESTINATIONS,
            "the parameter destination is not the source that the document gives");
    for (guint i = 0; i < definition->targets->len; i++) {
        const hf_push_target *target = definition->targets->pdata[i];
        if (target->kind == HF_TO_DESTINATION &&
            !hf_user_has_role(hf_call_user(request->call), HF_ROLE_SEND))
            return hf_oracle_fail(
                request, HF_OC_WORKER_REQUIRED,
                "a listener that forwards to a queue or a topic needs the role send");
    }
    return check_topic_is_declared(request, &definition->source.address);
}

/* Much may have changed during the handshake, so all is checked again. */
static bool create(hf_oracle_request *request, json_object *fields)
{
    hf_call *call = request->call;
    bool created = false;
    return check_name_is_free(request) &&
           (hf_listener_put(hf_call_push(call), hf_call_tenant(call), name_of(request), fields,
                            hf_call_actor(call), &created, &request->err) ||
            blame(request)) &&
           hf_oracle_reply_empty(request, 201);
}

bool hf_oracle_put_listener(hf_oracle_request *request)
{
    hf_call *call = request->call;
    hf_destination given = {0};
    g_autoptr(json_object) fields = json_object_new_object();
    hf_json_add(fields, "format", json_object_new_string(hf_oracle_push_format.name));
    hf_json_add(fields, "exclusive", json_object_new_boolean(true));
    hf_json_add(fields, "maxConcurrency", json_object_new_int(1));
    if (!may_manage(request) || !check_name_is_free(request) || !read_document(request, fields) ||
        !complete_source(request, fields, &given))
        return false;
    g_autoptr(hf_listener_definition) definition =
        hf_listener_rehearse(hf_call_push(call), hf_call_tenant(call), name_of(request), fields,
                             hf_call_actor(call), &request->err);
    if (!definition)
        return blame(request);
    return check_destinations(request, definition, given) &&
           hf_oracle_verify(request, g_steal_pointer(&definition), create);
}

/* Reading and deleting. */

/* One in another format was made by an admin, and stays the admins' affair. */
static const hf_listener_definition *find(hf_oracle_request *request, hf_bytes name)
{
    hf_call *call = request->call;
    const hf_listener_definition *definition = hf_listener_get(
        hf_call_push(call), hf_call_tenant(call), name, hf_call_actor(call), &request->err);
    if (definition && definition->format != &hf_oracle_push_format &&
        !hf_user_has_role(hf_call_user(call), HF_ROLE_ADMIN))
        hf_err_set(&request->err, HF_E_NO_LISTENER, "there is no listener '%.*s' in tenant '%s'",
                   HF_SHOW(name), hf_tenant_name(hf_call_tenant(call)));
    else if (definition && !hf_oracle_can_show_listener(definition))
        hf_err_set(&request->err, HF_E_NO_LISTENER,
                   "listener '%.*s' has a store, a replay or the method PATCH, which only "
                   "/v1/listeners can show",
                   HF_SHOW(name));
    else
        return definition;
    return NULL;
}

bool hf_oracle_get_listener(hf_oracle_request *request)
{
    const hf_listener_definition *definition = find(request, name_of(request));
    if (!definition)
        return hf_oracle_blame_if(request, HF_E_NO_LISTENER, HF_OC_NO_LISTENER);
    hf_oracle_document document;
    hf_document_begin(&document, request, "listener", HF_DOC_OBJECT);
    hf_oracle_write_listener(&document, definition);
    return hf_document_reply(&document, 200);
}

/* A tenant has few enough for one turn of the loop. */
bool hf_oracle_list_listeners(hf_oracle_request *request)
{
    hf_tenant *tenant = hf_call_tenant(request->call);
    hf_destination source = {0};
    if (!hf_oracle_get_destination(request, HF_OP_DESTINATION, &source) ||
        (source.name.data && !hf_oracle_find(request, source, HF_OC_NO_DESTINATION_PARAMETER)))
        return false;
    hf_oracle_document document;
    hf_document_begin(&document, request, "listeners", HF_DOC_OBJECT);
    hf_document_open(&document, "items", HF_DOC_REPEATED);
    for (const char *name = ""; (name = hf_listener_next(tenant, name));) {
        const hf_listener_definition *definition = find(request, hf_text(name));
        if (!definition || (source.name.data && !hf_source_is(tenant, &definition->source, source)))
            continue;
        hf_document_open(&document, "items", HF_DOC_OBJECT);
        hf_document_text(&document, "name", hf_text(name));
        hf_document_link(&document, "listeners", hf_text(name));
        hf_document_close(&document);
    }
    hf_document_close(&document);
    hf_document_link(&document, "listeners", (hf_bytes){0});
    return hf_document_reply(&document, 200);
}

bool hf_oracle_delete_listener(hf_oracle_request *request)
{
    hf_call *call = request->call;
    if (!may_manage(request))
        return false;
    if (!find(request, name_of(request)) ||
        !hf_listener_delete(hf_call_push(call), hf_call_tenant(call), name_of(request),
                            hf_call_actor(call), &request->err))
        return hf_oracle_blame_if(request, HF_E_NO_LISTENER, HF_OC_NO_LISTENER);
    return hf_oracle_reply_empty(request, 204);
}
