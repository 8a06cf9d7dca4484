#include "api/oracle/oracle.h"

#include "api/oracle/handlers.h"

/* Oracle's Worker is any user with a role that has to do with messages; each call needs its own. */
enum {
    ANYONE = HF_ORACLE_ANYONE,
    WORKER = HF_ORACLE_WORKER,
    SENDER = HF_ROLE_SEND,
    RECEIVER = HF_ROLE_RECEIVE,
    BROWSER = HF_ROLE_PAYLOAD | HF_ROLE_RECEIVE,
    READER = HF_ROLE_READ | HF_ROLE_RECEIVE,
    ADMIN = HF_ROLE_ADMIN,
};

/* clang-format off */
#define ROW(verb, at, roles, body_limit, ...)                                                 \
    {.method = HF_##verb, .path = (at), .handler = hf_oracle_serve, .needs = (roles),         \
     .max_body = (body_limit), .data = &(const hf_oracle_operation){__VA_ARGS__}}
#define ROUTE(verb, at, handle, roles, ...) \
    ROW(verb, at, roles, 0, .handler = (handle), .answer = __VA_ARGS__)
#define SENDS(verb, at, handle, roles) ROW(verb, at, roles, HF_MAX_BODY_BYTES, .handler = (handle))

static const hf_route routes[] = {
    SENDS(POST,   "/producers/{name}/messages", hf_oracle_send,            SENDER),
    ROUTE(PUT,    "/producers/{name}",          hf_oracle_put_producer,    SENDER, HF_NO_DOCUMENT),
    ROUTE(POST,   "/producers/{name}",          hf_oracle_update_producer, SENDER, HF_NO_DOCUMENT),
    ROUTE(DELETE, "/producers/{name}",          hf_oracle_delete_producer, SENDER, HF_NO_DOCUMENT),

    ROUTE(POST,   "/consumers/{name}/messages", hf_oracle_receive,         RECEIVER, HF_NO_DOCUMENT),
    ROUTE(PUT,    "/consumers/{name}",          hf_oracle_put_consumer,    RECEIVER, HF_NO_DOCUMENT),
    ROUTE(DELETE, "/consumers/{name}",          hf_oracle_delete_consumer, RECEIVER, HF_NO_DOCUMENT),
    ROUTE(DELETE, "/receives/{name}",           hf_oracle_cancel_receive,  RECEIVER, HF_NO_DOCUMENT),

    ROUTE(PUT,    "/queueBrowsers/{name}", hf_oracle_put_browser,    BROWSER, HF_NO_DOCUMENT),
    ROUTE(POST,   "/queueBrowsers/{name}", hf_oracle_browse,         BROWSER, HF_NO_DOCUMENT),
    ROUTE(GET,    "/queueBrowsers/{name}", hf_oracle_get_browser,    BROWSER, HF_PREFERS_XML),
    ROUTE(DELETE, "/queueBrowsers/{name}", hf_oracle_delete_browser, BROWSER, HF_NO_DOCUMENT),

    ROUTE(GET,    "/maxInactiveInterval",   hf_oracle_get_mii,           ANYONE, HF_NO_DOCUMENT),
    ROUTE(POST,   "/maxInactiveInterval",   hf_oracle_set_mii,           ANYONE, HF_NO_DOCUMENT),
    ROUTE(PUT,    "/connections/{name}",    hf_oracle_put_connection,    WORKER, HF_NO_DOCUMENT),
    ROUTE(POST,   "/connections/{name}",    hf_oracle_update_connection, WORKER, HF_NO_DOCUMENT),
    ROUTE(DELETE, "/connections/{name}",    hf_oracle_delete_connection, WORKER, HF_NO_DOCUMENT),
    ROUTE(PUT,    "/sessions/{name}",       hf_oracle_put_session,       WORKER, HF_NO_DOCUMENT),
    ROUTE(POST,   "/sessions/{name}/state", hf_oracle_change_session,    WORKER, HF_NO_DOCUMENT),
    ROUTE(DELETE, "/sessions/{name}",       hf_oracle_delete_session,    WORKER, HF_NO_DOCUMENT),

    ROUTE(GET,    "/subscriptions",        hf_oracle_list_subscriptions, READER, HF_PREFERS_XML),
    ROUTE(GET,    "/subscriptions/{name}", hf_oracle_get_subscription,   READER, HF_PREFERS_XML),
    ROUTE(DELETE, "/sessions/{name}/subscriptions/{subscription}", hf_oracle_unsubscribe, RECEIVER, HF_NO_DOCUMENT),

    ROUTE(GET,    "/queues",         hf_oracle_list_destinations,    ADMIN,  HF_PREFERS_JSON, HF_QUEUE),
    ROUTE(PUT,    "/queues/{queue}", hf_oracle_put_destination,      ADMIN,  HF_NO_DOCUMENT,  HF_QUEUE),
    ROUTE(GET,    "/queues/{queue}", hf_oracle_describe_destination, ANYONE, HF_PREFERS_JSON, HF_QUEUE),
    ROUTE(DELETE, "/queues/{queue}", hf_oracle_delete_destination,   ADMIN,  HF_NO_DOCUMENT,  HF_QUEUE),
    ROUTE(GET,    "/topics",         hf_oracle_list_destinations,    ADMIN,  HF_PREFERS_JSON, HF_TOPIC),
    ROUTE(PUT,    "/topics/{topic}", hf_oracle_put_destination,      ADMIN,  HF_NO_DOCUMENT,  HF_TOPIC),
    ROUTE(GET,    "/topics/{topic}", hf_oracle_describe_destination, ANYONE, HF_PREFERS_JSON, HF_TOPIC),
    ROUTE(DELETE, "/topics/{topic}", hf_oracle_delete_destination,   ADMIN,  HF_NO_DOCUMENT,  HF_TOPIC),

    ROUTE(POST,   "/temporaryQueues",        hf_oracle_add_temporary,    WORKER, HF_PREFERS_XML, HF_QUEUE),
    ROUTE(GET,    "/temporaryQueues",        hf_oracle_list_temporaries, WORKER, HF_PREFERS_XML, HF_QUEUE),
    ROUTE(GET,    "/temporaryQueues/{name}", hf_oracle_get_temporary,    WORKER, HF_PREFERS_XML, HF_QUEUE),
    ROUTE(DELETE, "/temporaryQueues/{name}", hf_oracle_delete_temporary, WORKER, HF_NO_DOCUMENT, HF_QUEUE),
    ROUTE(POST,   "/temporaryTopics",        hf_oracle_add_temporary,    WORKER, HF_PREFERS_XML, HF_TOPIC),
    ROUTE(GET,    "/temporaryTopics",        hf_oracle_list_temporaries, WORKER, HF_PREFERS_XML, HF_TOPIC),
    ROUTE(GET,    "/temporaryTopics/{name}", hf_oracle_get_temporary,    WORKER, HF_PREFERS_XML, HF_TOPIC),
    ROUTE(DELETE, "/temporaryTopics/{name}", hf_oracle_delete_temporary, WORKER, HF_NO_DOCUMENT, HF_TOPIC),

    ROUTE(PUT,    "/listeners/{name}", hf_oracle_put_listener,    RECEIVER, HF_NO_DOCUMENT),
    ROUTE(GET,    "/listeners/{name}", hf_oracle_get_listener,    READER,   HF_ONLY_XML),
    ROUTE(DELETE, "/listeners/{name}", hf_oracle_delete_listener, RECEIVER, HF_NO_DOCUMENT),
    ROUTE(GET,    "/listeners",        hf_oracle_list_listeners,  READER,   HF_PREFERS_XML),

    ROUTE(GET,    "/messagingcontexts",        hf_oracle_list_contexts, ANYONE, HF_PREFERS_JSON),
    ROUTE(GET,    "/messagingcontexts/{name}", hf_oracle_get_context,   ANYONE, HF_PREFERS_JSON),
    ROUTE(GET,    "/usage",                    hf_oracle_get_usage,     ANYONE, HF_PREFERS_JSON),
    ROUTE(GET,    "/",                         hf_oracle_get_version,   ANYONE, HF_PREFERS_XML),
};
/* clang-format on */

/* Oracle's library insists on SERVICE-DOMAIN, so the longest tenant's name that the instance begins
 * with, up to a hyphen, stands for it. */
static hf_tenant *find_tenant(const hf_call *call, hf_bytes instance, hf_err *err)
{
    hf_tenant *tenant = hf_call_find_tenant(call, instance, err);
    size_t size = MIN(instance.size, HF_MAX_TENANT_NAME_LENGTH + 1);
    while (!tenant && size-- > 0)
        if (instance.data[size] == '-')
            tenant = hf_call_find_tenant(call, (hf_bytes){instance.data, size}, &(hf_err){0});
    return tenant;
}

const hf_api hf_oracle_api = {
    .prefix = "/{instance}/api/v1",
    .name = "oracle",
    .routes = routes,
    .route_count = G_N_ELEMENTS(routes),
    .tenant_parameter = "instance",
    .find_tenant = find_tenant,
    .refuse = hf_oracle_refuse,
};
