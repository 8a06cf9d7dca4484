#include "api/ibm/ibm.h"

#include "api/ibm/dialect.h"

#define QUEUE "/messaging/qmgr/{qmgr}/queue/{queue}"
#define TOPIC "/messaging/qmgr/{qmgr}/topic/{topic*}"
#define MANAGER "/admin/qmgr/{qmgr}"

/* clang-format off */
#define ROUTE(version, verb, tail, ...) \
    {.method = (verb), .path = "/v" #version tail, .data = &v##version, __VA_ARGS__}

#define ROUTES_OF_EVERY_VERSION(v)                                                               \
    ROUTE(v, HF_POST,   QUEUE "/message",     .handler = hf_ibm_put,                             \
          .needs = HF_ROLE_SEND, .max_body = HF_MAX_BODY_BYTES),                                 \
    ROUTE(v, HF_DELETE, QUEUE "/message",     .handler = hf_ibm_take,                            \
          .needs = HF_ROLE_RECEIVE),                                                             \
    ROUTE(v, HF_GET,    QUEUE "/message",     .handler = hf_ibm_browse,                          \
          .needs = HF_ROLE_PAYLOAD | HF_ROLE_RECEIVE),                                           \
    ROUTE(v, HF_GET,    QUEUE "/messagelist", .handler = hf_ibm_list,                            \
          .needs = HF_ROLE_READ | HF_ROLE_RECEIVE),                                              \
    ROUTE(v, HF_POST,   "/login", .handler = hf_ibm_log_in, .serverwide = true, .anonymous = true), \
    ROUTE(v, HF_GET,    "/login", .handler = hf_ibm_describe_user, .serverwide = true),          \
    ROUTE(v, HF_DELETE, "/login", .handler = hf_ibm_log_out, .serverwide = true),               \
    ROUTE(v, HF_GET,    "/admin/installation", .handler = hf_ibm_get_installation,               \
          .serverwide = true),                                                                   \
    ROUTE(v, HF_GET,    "/admin/qmgr", .handler = hf_ibm_get_managers, .serverwide = true,       \
          .prefers_owner = true),                                                                \
    ROUTE(v, HF_GET,    MANAGER,       .handler = hf_ibm_get_managers, .serverwide = true,       \
          .prefers_owner = true),                                                                \
    ROUTE(v, HF_GET,    MANAGER "/queue",         .handler = hf_ibm_get_queues,                  \
          .needs = HF_ROLE_READ),                                                                \
    ROUTE(v, HF_POST,   MANAGER "/queue",         .handler = hf_ibm_create_queue,                \
          .needs = HF_ROLE_ADMIN),                                                               \
    ROUTE(v, HF_GET,    MANAGER "/queue/{queue}", .handler = hf_ibm_get_queues,                  \
          .needs = HF_ROLE_READ),                                                                \
    ROUTE(v, HF_PATCH,  MANAGER "/queue/{queue}", .handler = hf_ibm_alter_queue,                 \
          .needs = HF_ROLE_ACTIVATE),                                                            \
    ROUTE(v, HF_DELETE, MANAGER "/queue/{queue}", .handler = hf_ibm_delete_queue,                \
          .needs = HF_ROLE_ADMIN),                                                               \
    ROUTE(v, HF_POST,   "/admin/action/qmgr/{qmgr}/mqsc", .handler = hf_ibm_run_mqsc)

#define PUBLISH_ROUTE(v)                                                                         \
    ROUTE(v, HF_POST,   TOPIC "/message",     .handler = hf_ibm_publish,                         \
          .needs = HF_ROLE_SEND, .max_body = HF_MAX_BODY_BYTES)
/* clang-format on */

static const hf_ibm_version v1 = HF_IBM_V1, v2 = HF_IBM_V2, v3 = HF_IBM_V3;

static const hf_route routes[] = {
    ROUTES_OF_EVERY_VERSION(3), ROUTES_OF_EVERY_VERSION(2), ROUTES_OF_EVERY_VERSION(1),
    PUBLISH_ROUTE(3),           PUBLISH_ROUTE(2),
};

const hf_api hf_ibm_api = {
    .prefix = HF_IBM_PREFIX,
    .name = "ibm",
    .routes = routes,
    .route_count = G_N_ELEMENTS(routes),
    .tenant_parameter = "qmgr",
    .token_cookie = HF_IBM_COOKIE,
    .admit = hf_ibm_check_csrf,
    .refuse = hf_ibm_refuse,
};
