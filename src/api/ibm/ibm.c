#include "api/ibm/ibm.h"

#include "api/ibm/dialect.h"

#define QUEUE "/messaging/qmgr/{qmgr}/queue/{queue}"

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
    ROUTE(v, HF_DELETE, "/login", .handler = hf_ibm_log_out, .serverwide = true)
/* clang-format on */

static const hf_ibm_version v1 = HF_IBM_V1, v2 = HF_IBM_V2, v3 = HF_IBM_V3;

static const hf_route routes[] = {
    ROUTES_OF_EVERY_VERSION(3),
    ROUTES_OF_EVERY_VERSION(2),
    ROUTES_OF_EVERY_VERSION(1),
};

const hf_api hf_ibm_api = {
    .prefix = "/ibmmq/rest",
    .name = "ibm",
    .routes = routes,
    .route_count = G_N_ELEMENTS(routes),
    .tenant_parameter = "qmgr",
    .token_cookie = HF_IBM_COOKIE,
    .admit = hf_ibm_check_csrf,
    .refuse = hf_ibm_refuse,
};
