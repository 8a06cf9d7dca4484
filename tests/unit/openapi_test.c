/* The route tables and openapi.json must say the same. Each side is reduced to sorted lines such as
 * "get /v1/queues role:read". */
#include "api/native/native.h"

#define AS_NAME(role, name, meaning) name,
static const char *const role_names[] = {HF_ROLES(AS_NAME)};

static void add_fact(GPtrArray *facts, const char *operation, const char *kind, const char *name)
{
    g_ptr_array_add(facts, g_strdup_printf("%s %s:%s", operation, kind, name));
}

static void add_routes(GPtrArray *facts, const hf_api *api)
{
    for (const hf_route *route = api->routes; route < api->routes + api->route_count; route++) {
        g_autofree char *method = g_ascii_strdown(hf_method_name(route->method), -1);
        g_autofree char *operation = g_strconcat(method, " ", api->prefix, route->path, NULL);
        add_fact(facts, operation, "caller", route->anonymous ? "anyone" : "user");
        for (int i = 0; i < HF_ROLE_COUNT; i++) {
            if (route->needs & (1U << i))
                add_fact(facts, operation, "role", role_names[i]);
        }
        for (const char *const *name = route->data; name && *name; name++)
            add_fact(facts, operation, "query", *name);
    }
}

static const char *text_of(json_object *object, const char *name)
{
    return json_object_get_string(json_object_object_get(object, name));
}

/* The element at index of the array called name; NULL past its end, or if there is none. */
static json_object *element(json_object *object, const char *name, size_t index)
{
    json_object *array = json_object_object_get(object, name);
    return array ? json_object_array_get_idx(array, index) : NULL;
}

static void add_operation(GPtrArray *facts, const char *operation, json_object *description,
                          json_object *document)
{
    bool anonymous = json_object_object_get(description, "security") != NULL;
    add_fact(facts, operation, "caller", anonymous ? "anyone" : "user");
    json_object *item = NULL;
    for (size_t i = 0; (item = element(description, "x-roles", i)); i++)
        add_fact(facts, operation, "role", json_object_get_string(item));
    for (size_t i = 0; (item = element(description, "parameters", i)); i++) {
        const char *reference = text_of(item, "$ref");
        if (reference)
            g_assert_cmpint(json_pointer_get(document, reference + 1, &item), ==, 0);
        if (g_str_equal(text_of(item, "in"), "query"))
            add_fact(facts, operation, "query", text_of(item, "name"));
    }
}

static void add_document(GPtrArray *facts)
{
    hf_err err;
    g_autoptr(json_object) document = hf_json_parse_object(hf_text(hf_native_openapi), &err);
    g_assert_nonnull(document);
    json_object_iter path;
    json_object_iter method;
    json_object_object_foreachC (json_object_object_get(document, "paths"), path) {
        json_object_object_foreachC (path.val, method) {
            g_autofree char *operation = g_strconcat(method.key, " ", path.key, NULL);
            if (!g_str_equal(method.key, "parameters"))
                add_operation(facts, operation, method.val, document);
        }
    }
}

static int compare_facts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void test_routes_match_document(void)
{
    g_autoptr(GPtrArray) served = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) described = g_ptr_array_new_with_free_func(g_free);
    add_routes(served, &hf_native_api);
    add_routes(served, &hf_health_api);
    add_routes(served, &hf_metrics_api);
    add_document(described);
    g_ptr_array_sort(served, compare_facts);
    g_ptr_array_sort(described, compare_facts);

    for (guint i = 0; i < MIN(served->len, described->len); i++)
        g_assert_cmpstr(served->pdata[i], ==, described->pdata[i]);
    g_assert_cmpuint(served->len, ==, described->len);
    g_assert_cmpuint(served->len, >, hf_native_api.route_count);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/openapi/routes-match-document", test_routes_match_document);
    return g_test_run();
}
