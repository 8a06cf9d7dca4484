/* OData: resource paths with their keys, query options, $filter and $orderby. */
#include "api/sap/filter.h"
#include "api/sap/options.h"
#include "api/sap/path.h"
#include "api/sap/writer.h"
#include "fuzz/fuzz.h"
#include "http/exchange.h"

static const hf_sap_property members[] = {{.name = "Id"}, {0}};
static const hf_sap_property properties[] = {
    {.name = "Name"},
    {.name = "Time", .type = HF_EDM_DATETIME},
    {.name = "Part", .type = HF_EDM_COMPLEX, .members = members},
    {0}};
static const hf_value row[] = {
    {HF_STRING, .string = {"it's", 4}}, {HF_LONG, .integer = FUZZ_NOW_MS}, {.type = HF_NULL}};

static bool resolve(const hf_target *target, hf_sap_request *request, hf_err *err)
{
    hf_bytes segments[HF_MAX_SEGMENTS + 1] = {0};
    memcpy(segments, target->segments, target->segment_count * sizeof *segments);
    hf_sap_resource resource;
    return hf_sap_resolve(request, segments, &resource, err);
}

/* The address that a reply would give for an entity leads back to it. */
static void follow_own_address(const hf_sap_request *request)
{
    const hf_sap_step *step = &request->target;
    hf_value keys[HF_SAP_MAX_KEYS];
    for (size_t i = 0; i < step->entity->key_count; i++)
        keys[i] = step->entity->properties[i].type == HF_EDM_STRING
                      ? hf_sap_text(step->keys[i])
                      : hf_sap_flag(hf_bytes_equal(step->keys[i], HF_LITERAL("true")));
    g_autoptr(GString) address = g_string_new("/");
    hf_sap_append_address(address, step->entity, keys);

    g_autoptr(hf_call) call = fuzz_call_new();
    hf_sap_request again = {.texts = request->texts};
    hf_err err = {0};
    fuzz_require(hf_target_parse(&call->target, hf_bytes_of(address), &err), &err);
    fuzz_require(resolve(&call->target, &again, &err), &err);
    g_assert_true(again.target.entity == step->entity);
    for (size_t i = 0; i < step->entity->key_count; i++)
        fuzz_assert_bytes(again.target.keys[i], step->keys[i]);
}

static void read_url(hf_bytes input)
{
    g_autoptr(hf_call) call = fuzz_call_new();
    hf_err err = {0};
    if (memchr(input.data, '\0', input.size) ||
        !fuzz_outcome(hf_target_parse(&call->target, input, &err), &err) ||
        call->target.segment_count == 0)
        return;
    call->request.method = HF_GET;
    g_autoptr(GStringChunk) texts = g_string_chunk_new(64);
    hf_sap_writer writer = {.call = call};
    hf_sap_request request = {.call = call, .texts = texts, .writer = &writer};
    if (!fuzz_outcome(resolve(&call->target, &request, &err), &err))
        return;
    if (request.target.keys[0].data)
        follow_own_address(&request);
    if (fuzz_outcome(hf_sap_read_options(&request, &err), &err))
        g_assert_true(request.top >= 0 && request.skip >= 0);
}

static void compile_filter(hf_bytes input)
{
    hf_err err = {0};
    g_autoptr(hf_selector) filter = hf_sap_filter_compile(input, properties, &err);
    /* A user who wrote a filter is never told about its translation. */
    g_assert_true(filter || strstr(err.message, "$filter"));
    if (!fuzz_outcome(filter, &err))
        return;
    bool matches = hf_sap_filter_matches(filter, row);
    hf_bytes required = hf_sap_filter_required(filter, 0);
    if (matches && required.data)
        fuzz_assert_bytes(required, row[0].string);

    /* No comparison is unknown, so the opposite matches exactly if this does not. */
    g_autofree char *text = g_strdup_printf("not (%.*s)", (int)input.size, input.data);
    g_autoptr(hf_selector) opposite = hf_sap_filter_compile(hf_text(text), properties, &err);
    fuzz_require(opposite || strstr(err.message, "deep"), &err);
    g_assert_true(!opposite || hf_sap_filter_matches(opposite, row) != matches);
}

static void read_order(hf_bytes input)
{
    hf_sap_sorting order;
    hf_err err = {0};
    if (!fuzz_outcome(hf_sap_sorting_parse(input, properties, &order, &err), &err))
        return;
    g_autoptr(GString) key = g_string_new(NULL);
    hf_sap_sorting_key(&order, row, key);
    if (order.terms[0].column == 1 && order.terms[0].descending)
        g_assert_cmpint(hf_sap_descending_key_time(key), ==, FUZZ_NOW_MS);
}

fuzz_parser *const fuzz_parsers[] = {read_url, compile_filter, read_order, NULL};
