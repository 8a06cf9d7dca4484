/* native.c: the routes, and the form that every failure takes. */
#include "api/native/native.h"

#include "api/handler.h"
#include "api/native/handlers.h"
#include "api/native/request.h"
#include "api/reach.h"
#include "core/send.h"

enum { BROWSE_ROLES = HF_ROLE_READ | HF_NATIVE_BODY_ROLES };

/* Room for the largest body, in base64 or with escapes. */
enum { MAX_IMPORT_BYTES = 2 * HF_MAX_BATCH_BYTES };

/* clang-format off */
#define PAGING "limit", "cursor"
#define HEADER_FILTERS "selector", "id", "correlationId", "key", "error", "origin"
#define FILTERS HEADER_FILTERS, "contains", "state"

/* What queues and stores have in common. */
#define DESTINATION_ROUTES(at)                                                                  \
    {HF_POST,   at "/receive",            hf_native_receive,      .needs = HF_ROLE_RECEIVE},    \
    {HF_POST,   at "/ack",                hf_native_ack,          .needs = HF_ROLE_RECEIVE},    \
    {HF_POST,   at "/nack",               hf_native_nack,         .needs = HF_ROLE_RECEIVE},    \
    {HF_POST,   at "/extend",             hf_native_extend,       .needs = HF_ROLE_RECEIVE},    \
    {HF_POST,   at "/retry",              hf_native_retry,        .needs = HF_ROLE_RETRY},      \
    {HF_POST,   at "/move",               hf_native_move,         .needs = HF_ROLE_RETRY},      \
    {HF_POST,   at "/replay",             hf_native_replay,       .needs = HF_ROLE_RETRY},      \
    {HF_POST,   at "/purge",              hf_native_purge,        .needs = HF_ROLE_DELETE},     \
    {HF_POST,   at "/import",             hf_native_import,       .needs = HF_ROLE_SEND,        \
     .max_body = MAX_IMPORT_BYTES,                                                              \
     .data = HF_NAMES("part", "dryRun", "assumeCount", "assumeBytes")},                         \
    {HF_POST,   at "/messages/{id}/edit", hf_native_edit,         .needs = HF_ROLE_RETRY,       \
     .max_body = HF_MAX_BATCH_BYTES},                                                           \
    {HF_GET,    at "/messages/{id}",      hf_native_get_message,  .needs = BROWSE_ROLES,        \
     .data = HF_NAMES("body")},                                                                 \
    {HF_GET,    at "/messages/{id}/body", hf_native_get_body,     .needs = HF_NATIVE_BODY_ROLES}, \
    {HF_GET,    at "/errors",             hf_native_list_errors,  .needs = BROWSE_ROLES,        \
     .data = HF_NAMES("sample")},                                                               \
    {HF_GET,    at,                       hf_native_get_queue,    .needs = HF_ROLE_READ},       \
    {HF_PUT,    at,                       hf_native_put_queue,    .needs = HF_ROLE_ADMIN},      \
    {HF_PATCH,  at,                       hf_native_patch_queue,  .needs = HF_ROLE_ACTIVATE},   \
    {HF_DELETE, at,                       hf_native_delete_queue, .needs = HF_ROLE_ADMIN,       \
     .data = HF_NAMES("force")}

/* A route's data names its query parameters. */
static const hf_route routes[] = {
    {HF_GET,    "/queues",                  hf_native_list_queues, .needs = HF_ROLE_READ,
     .data = HF_NAMES("prefix", PAGING)},
    {HF_GET,    "/queues/{queue}/messages", hf_native_browse,      .needs = BROWSE_ROLES,
     .data = HF_NAMES(FILTERS, "bodies", PAGING)},
    {HF_POST,   "/queues/{queue}/messages", hf_native_send,        .needs = HF_ROLE_SEND,
     .max_body = HF_MAX_BODY_BYTES},
    {HF_POST,   "/queues/{queue}/batch",    hf_native_send_batch,  .needs = HF_ROLE_SEND,
     .max_body = HF_MAX_BATCH_BYTES},
    DESTINATION_ROUTES("/queues/{queue}"),

    {HF_GET,    "/stores",                       hf_native_list_stores,  .needs = HF_ROLE_READ,
     .data = HF_NAMES("prefix", PAGING)},
    {HF_GET,    "/stores/{store}/entries",       hf_native_list_entries, .needs = BROWSE_ROLES,
     .data = HF_NAMES(FILTERS, "bodies", PAGING)},
    {HF_POST,   "/stores/{store}/entries",       hf_native_add_entry,    .needs = HF_ROLE_SEND,
     .max_body = HF_MAX_BODY_BYTES},
    {HF_PUT,    "/stores/{store}/entries/{key}", hf_native_put_entry,    .needs = HF_ROLE_SEND,
     .max_body = HF_MAX_BODY_BYTES, .data = HF_NAMES("overwrite")},
    {HF_GET,    "/stores/{store}/entries/{key}", hf_native_get_body,     .needs = HF_NATIVE_BODY_ROLES},
    {HF_DELETE, "/stores/{store}/entries/{key}", hf_native_delete_entry, .needs = HF_ROLE_DELETE},
    DESTINATION_ROUTES("/stores/{store}"),

    {HF_GET,    "/topics",                  hf_native_list_topics,  .needs = HF_ROLE_READ,
     .data = HF_NAMES("prefix", PAGING)},
    {HF_GET,    "/topics/{topic}",          hf_native_get_topic,    .needs = HF_ROLE_READ},
    {HF_PUT,    "/topics/{topic}",          hf_native_put_queue,    .needs = HF_ROLE_ADMIN},
    {HF_PATCH,  "/topics/{topic}",          hf_native_patch_queue,  .needs = HF_ROLE_ACTIVATE},
    {HF_DELETE, "/topics/{topic}",          hf_native_delete_queue, .needs = HF_ROLE_ADMIN,
     .data = HF_NAMES("force")},
    {HF_POST,   "/topics/{topic}/messages", hf_native_send,         .needs = HF_ROLE_SEND,
     .max_body = HF_MAX_BODY_BYTES},
    {HF_POST,   "/topics/{topic}/batch",    hf_native_send_batch,   .needs = HF_ROLE_SEND,
     .max_body = HF_MAX_BATCH_BYTES},

    {HF_GET,    "/subscriptions",        hf_native_list_subscriptions,  .needs = HF_ROLE_READ,
     .data = HF_NAMES("clientId", PAGING)},
    {HF_GET,    "/subscriptions/{name}", hf_native_get_subscription,    .needs = HF_ROLE_READ,
     .data = HF_NAMES("clientId")},
    {HF_PUT,    "/subscriptions/{name}", hf_native_put_subscription,    .needs = HF_ROLE_ADMIN,
     .data = HF_NAMES("clientId")},
    {HF_DELETE, "/subscriptions/{name}", hf_native_delete_subscription, .needs = HF_ROLE_ADMIN,
     .data = HF_NAMES("clientId", "force")},

    {HF_GET,    "/connections",      hf_native_list_connections, .needs = HF_ROLE_ADMIN,
     .data = HF_NAMES(PAGING)},
    {HF_DELETE, "/connections/{id}", hf_native_end_connection,   .needs = HF_ROLE_ADMIN},

    {HF_GET,    "/messages", hf_native_search,       .needs = BROWSE_ROLES,
     .data = HF_NAMES(FILTERS, "entryKey", "mentions", PAGING)},
    {HF_GET,    "/history",  hf_native_list_history, .needs = BROWSE_ROLES,
     .data = HF_NAMES(HEADER_FILTERS, "queue", "mentions", PAGING)},
    {HF_GET,    "/audit",    hf_native_list_audit,   .needs = HF_ROLE_ADMIN,
     .data = HF_NAMES("user", "action", "destination", "since", "until", "selector", "message",
                      PAGING)},
    {HF_GET,    "/overview", hf_native_get_overview, .needs = HF_ROLE_READ,
     .data = HF_NAMES("kind", "search", "sort", PAGING)},
    {HF_GET,    "/alerts",   hf_native_list_alerts,  .needs = HF_ROLE_READ, .serverwide = true,
     .prefers_owner = true},

    {HF_GET,    "/listeners",        hf_native_list_listeners,  .needs = HF_ROLE_ADMIN,
     .data = HF_NAMES(PAGING)},
    {HF_GET,    "/listeners/{name}", hf_native_get_listener,    .needs = HF_ROLE_ADMIN},
    {HF_PUT,    "/listeners/{name}", hf_native_put_listener,    .needs = HF_ROLE_ADMIN},
    {HF_PATCH,  "/listeners/{name}", hf_native_patch_listener,  .needs = HF_ROLE_ADMIN},
    {HF_DELETE, "/listeners/{name}", hf_native_delete_listener, .needs = HF_ROLE_ADMIN},

    {HF_POST,   "/apply",            hf_native_apply,           .needs = HF_ROLE_ADMIN},

    {HF_GET,    "/users",          hf_native_list_users,    .serverwide = true, .needs = HF_ROLE_ADMIN,
     .data = HF_NAMES(PAGING)},
    {HF_GET,    "/users/{name}",   hf_native_get_user,      .serverwide = true, .needs = HF_ROLE_ADMIN},
    {HF_PUT,    "/users/{name}",   hf_native_put_user,      .serverwide = true, .needs = HF_ROLE_ADMIN},
    {HF_DELETE, "/users/{name}",   hf_native_delete_user,   .serverwide = true, .needs = HF_ROLE_ADMIN},

    {HF_GET,    "/tenants",        hf_native_list_tenants,  .serverwide = true, .needs = HF_ROLE_OWNER},
    {HF_PUT,    "/tenants/{name}", hf_native_put_tenant,    .serverwide = true, .needs = HF_ROLE_OWNER},
    {HF_DELETE, "/tenants/{name}", hf_native_delete_tenant, .serverwide = true, .needs = HF_ROLE_OWNER,
     .prefers_owner = true, .owner_parameter = "name"},
    {HF_GET,    "/cluster",        hf_native_get_cluster,   .serverwide = true, .needs = HF_ROLE_READ},
    {HF_GET,    "/backup",         hf_native_get_backup,    .serverwide = true, .needs = HF_ROLE_OWNER},
    {HF_GET,    "/tenants/{name}/backup", hf_native_get_tenant_backup, .serverwide = true,
     .needs = HF_ROLE_OWNER},

    {HF_GET,    "/me",             hf_native_get_me,        .serverwide = true},
    {HF_POST,   "/tokens",         hf_native_create_token,  .serverwide = true},
    {HF_DELETE, "/tokens/current", hf_native_revoke_token,  .serverwide = true},
    {HF_GET,    "/openapi.json",   hf_native_get_openapi,   .serverwide = true},
};
/* clang-format on */

static const hf_route health_route = {
    .method = HF_GET, .path = "", .handler = hf_native_get_health, .anonymous = true};
static const hf_route metrics_route = {.method = HF_GET,
                                       .path = "",
                                       .handler = hf_native_get_metrics,
                                       .needs = HF_ROLE_READ,
                                       .serverwide = true,
                                       .data = HF_NAMES("scope")};

/* A mistyped parameter must not pass for one that was left out. */
static bool check_queries(hf_call *call, hf_err *err)
{
    size_t count = 0;
    const hf_field *queries = hf_call_queries(call, &count);
    for (size_t i = 0; i < count; i++) {
        const char *const *known = hf_call_route(call)->data;
        hf_bytes name = queries[i].name;
        if (!known || !hf_is_among(name, known)) {
            g_autofree char *names = known ? g_strjoinv(", ", (char **)known) : g_strdup("none");
            return hf_fail(err, HF_E_INVALID, "unknown query parameter '%.*s'; this call takes %s",
                           HF_SHOW(name), names);
        }
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (hf_bytes_equal(name, queries[earlier].name))
                return hf_fail(err, HF_E_INVALID, "the query parameter '%.*s' is given twice",
                               HF_SHOW(name));
        }
    }
    return true;
}

/* A publication may fail on a queue that its sender does not reach. A 400, a 403 or a 404 only
 * repeats the names that the request gave. */
static char *shown_detail(const hf_call *call, const hf_err *failure)
{
    return hf_call_user(call) && hf_code_status(failure->code) > 404
               ? hf_shown_text(hf_call_user(call), hf_text(failure->message))
               : g_strdup(failure->message);
}

/* RFC 9457. */
static void reply_problem(hf_call *call, const hf_err *failure)
{
    const char *code = hf_code_name(failure->code);
    int status = hf_code_status(failure->code);
    g_autofree char *type = g_strconcat("urn:holdfast:problem:", code, NULL);
    g_autofree char *title = g_strdelimit(g_strdup(code), "-", ' ');
    title[0] = g_ascii_toupper(title[0]);
    g_autofree char *detail = shown_detail(call, failure);

    g_autoptr(json_object) problem = json_object_new_object();
    hf_json_add(problem, "type", json_object_new_string(type));
    hf_json_add(problem, "title", json_object_new_string(title));
    hf_json_add(problem, "status", json_object_new_int(status));
    hf_json_add(problem, "detail", json_object_new_string(detail));
    hf_json_add(problem, "code", json_object_new_string(code));
    hf_reply(call, status, "application/problem+json", hf_json_text(problem));
}

const hf_api hf_native_api = {
    .prefix = "/v1",
    .name = "native",
    .routes = routes,
    .route_count = G_N_ELEMENTS(routes),
    .tenant_header = HF_TENANT_HEADER,
    .admit = check_queries,
    .refuse = reply_problem,
};

const hf_api hf_health_api = {
    .prefix = "/healthz",
    .routes = &health_route,
    .route_count = 1,
    .admit = check_queries,
    .refuse = reply_problem,
};

const hf_api hf_metrics_api = {
    .prefix = "/metrics",
    .routes = &metrics_route,
    .route_count = 1,
    .admit = check_queries,
    .refuse = reply_problem,
};
