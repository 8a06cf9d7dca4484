/* sap.c: from a call to the handler that the table of entities names for it. Keys are part of a
 * segment, so the router only counts segments, and roles are checked here. */
#include "api/sap/sap.h"

#include "api/handler.h"
#include "api/sap/csrf.h"
#include "api/sap/errors.h"
#include "api/sap/metadata.h"
#include "api/sap/options.h"
#include "api/sap/path.h"
#include "api/sap/rate.h"
#include "api/sap/writer.h"
#include "base/text.h"

#define HOST_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-_:[]"

enum { MAX_HOST_LENGTH = 261 };
enum { MAX_BODY_BYTES = 2 * HF_MIB }; /* Room for the longest list of ids. */

/* What each method does to a resource. */
typedef struct {
    hf_sap_operation of[HF_METHOD_COUNT];
} methods;

static void put_segment(GString *out, hf_bytes segment)
{
    g_autofree char *encoded =
        g_uri_escape_bytes((const guint8 *)segment.data, segment.size, "$(),='");
    g_string_append(out, encoded);
}

/* The URL that the caller used, which needs no escape in JSON or XML. The caller frees it. */
static char *root_of(const hf_call *call, hf_err *err)
{
    hf_bytes given = hf_call_header(call, "Host");
    char host[MAX_HOST_LENGTH + 1];
    if (!hf_copy_text(host, sizeof host, given.size > 0 ? given : HF_LITERAL("localhost")) ||
        host[strspn(host, HOST_CHARACTERS)]) {
        hf_err_set(err, HF_E_INVALID, "the Host '%.*s' is not a host and a port", HF_SHOW(given));
        return NULL;
    }
    bool secure =
        hf_call_is_secure(call) ||
        hf_equal_ignoring_case(hf_call_header(call, "X-Forwarded-Proto"), HF_LITERAL("https"));
    GString *root = g_string_new(NULL);
    HF_SAP_PUT(root, secure ? "https://" : "http://", host, hf_call_route(call)->data);
    hf_bytes location = hf_call_parameter(call, "location");
    if (location.data)
        put_segment(root, location);
    return g_string_free(g_string_append(root, "/api/v1/"), false);
}

static char *join(const hf_bytes *segments)
{
    GString *path = g_string_new(NULL);
    for (; segments->data; segments++)
        put_segment(g_string_append(path, path->len > 0 ? "/" : ""), *segments);
    return g_string_free(path, false);
}

static bool find_methods(hf_sap_request *request, const hf_bytes *segments, methods *found,
                         hf_err *err)
{
    if (!segments[0].data)
        found->of[HF_GET].handler = hf_sap_get_service_document;
    if (!segments[1].data && hf_bytes_equal(segments[0], HF_LITERAL("$metadata")))
        found->of[HF_GET].handler = hf_sap_get_metadata;
    for (const hf_sap_function *function = hf_sap_functions; function->name; function++)
        if (!segments[1].data && hf_bytes_equal(segments[0], hf_text(function->name)))
            found->of[HF_POST] = function->call;
    if (found->of[HF_GET].handler || found->of[HF_POST].handler)
        return true;

    hf_sap_resource resource = HF_SAP_ROWS;
    if (!hf_sap_resolve(request, segments, &resource, err))
        return false;
    const hf_sap_entity *entity = request->target.entity;
    found->of[HF_GET] = resource == HF_SAP_STREAM ? entity->download : entity->read;
    if (resource == HF_SAP_ROWS && request->target.keys[0].data)
        found->of[HF_DELETE] = entity->remove;
    hf_sap_begin_rows(request);
    return true;
}

static bool reject_method(hf_call *call, const methods *allowed)
{
    const char *names = allowed->of[HF_DELETE].handler ? "GET, HEAD, DELETE" : "GET, HEAD";
    if (allowed->of[HF_POST].handler)
        names = "POST";
    hf_reply_header(call, "Allow", hf_text(names));
    return hf_sap_reject(call, HF_SAP_WRONG_METHOD, "this resource takes %s, not %s", names,
                         hf_method_name(hf_call_method(call)));
}

typedef struct {
    void *state;
    void (*release)(void *state);
} attachment;

void hf_sap_attach(hf_sap_request *request, void *state, void (*release)(void *state))
{
    attachment added = {state, release};
    request->attachments = g_slist_prepend(request->attachments, g_memdup2(&added, sizeof added));
}

void *hf_sap_state_of(const hf_sap_request *request, void (*release)(void *state))
{
    const GSList *link = request->attachments;
    while (((attachment *)link->data)->release != release)
        link = link->next;
    return ((attachment *)link->data)->state;
}

static void detach(void *data)
{
    attachment *attached = data;
    attached->release(attached->state);
    g_free(attached);
}

static void ended(void *state, G_GNUC_UNUSED hf_reply_fate fate)
{
    hf_sap_request *request = state;
    g_slist_free_full(request->attachments, detach);
    hf_sap_writer_free(request->writer);
    g_string_chunk_free(request->texts);
    g_free(request);
}

static bool serve(hf_call *call, hf_err *err)
{
    static const hf_call_hooks hooks = {.ended = ended};
    const hf_bytes segments[] = {hf_call_parameter(call, "1"),
                                 hf_call_parameter(call, "2"),
                                 hf_call_parameter(call, "3"),
                                 {0}};
    char *root = root_of(call, err);
    if (!root)
        return false;
    hf_sap_request *request = g_new(hf_sap_request, 1);
    *request = (hf_sap_request){.call = call,
                                .texts = g_string_chunk_new(256),
                                .writer = hf_sap_writer_new(call, root, join(segments))};
    hf_call_attach(call, &hooks, request);

    methods found = {0};
    if (!find_methods(request, segments, &found, err))
        return false;
    hf_sap_operation operation = found.of[hf_call_method(call)];
    if (!operation.handler)
        return reject_method(call, &found);
    return hf_user_may(hf_call_user(call), operation.needs, (hf_bytes){0}, err) &&
           hf_sap_read_options(request, err) && operation.handler(request, err);
}

static bool serve_token_alone(hf_call *call, hf_err *err)
{
    if (!hf_sap_wants_csrf_token(call))
        return hf_fail(err, HF_E_NO_ROUTE, "there is nothing at '/'");
    hf_reply(call, 200, NULL, (hf_bytes){0});
    return true;
}

static bool admit(hf_call *call, hf_err *err)
{
    hf_sap_add_headers(call);
    hf_sap_offer_csrf_token(call);
    return hf_sap_rate_admit(call, err) && hf_sap_check_csrf_token(call, err);
}

/* clang-format off */
#define ROUTE(verb, segments, before) \
    {.method = (verb), .path = (segments), .handler = serve, .max_body = MAX_BODY_BYTES, \
     .data = (before)}
#define ROUTES_OF(verb, before)                              \
    ROUTE(verb, "", before), ROUTE(verb, "/{1}", before),    \
    ROUTE(verb, "/{1}/{2}", before), ROUTE(verb, "/{1}/{2}/{3}", before)
/* before is the fixed text between the host and /api/v1. */
#define ROUTES(before)                                                                 \
    {ROUTES_OF(HF_GET, before), ROUTES_OF(HF_POST, before), ROUTES_OF(HF_PUT, before), \
     ROUTES_OF(HF_PATCH, before), ROUTES_OF(HF_DELETE, before)}
#define API(root, table)                                                                     \
    {.prefix = (root), .name = "sap", .routes = (table), .route_count = G_N_ELEMENTS(table), \
     .tenant_header = HF_TENANT_HEADER, .admit = admit, .refuse = hf_sap_refuse}
/* clang-format on */

static const hf_route cloud_routes[] = ROUTES("");
static const hf_route local_routes[] = ROUTES("/local");
static const hf_route location_routes[] = ROUTES("/location/");
static const hf_route token_routes[] = {
    {.method = HF_GET, .path = "", .handler = serve_token_alone, .serverwide = true}};

const hf_api hf_sap_apis[] = {
    API("/api/v1", cloud_routes),
    API("/local/api/v1", local_routes),
    API("/location/{location}/api/v1", location_routes),
};

hf_api hf_sap_token_api(const hf_api *owner)
{
    hf_api api = API("", token_routes);
    api.refuse = owner->refuse;
    return api;
}
