/* The native form of messages that only other dialects, or a damaged disk, can produce. */
#include "api/native/message.h"
#include "core/browse.h"
#include "core/value_json.h"

#include <math.h>

static json_object *encode(hf_queued queued)
{
    queued.id = 1;
    queued.tenant = "default";
    g_autoptr(GString) out = g_string_new(NULL);
    hf_native_write_message(out, NULL, &queued, HF_WITH_BODY, NULL);
    hf_err err;
    json_object *json = hf_json_parse_object(hf_bytes_of(out), &err);
    g_assert_nonnull(json);
    return json;
}

static const char *member(json_object *json, const char *name)
{
    json_object *value = NULL;
    return json_object_object_get_ex(json, name, &value) ? hf_json_text(value).data : NULL;
}

static void test_every_property_type(void)
{
    static const hf_value values[] = {
        {HF_BYTE, .integer = -128},    {HF_LONG, .integer = INT64_MIN},
        {HF_FLOAT, .real = 0.1F},      {HF_DOUBLE, .real = 2},
        {HF_DOUBLE, .real = NAN},      {HF_FLOAT, .real = INFINITY},
        {HF_DOUBLE, .real = -INFINITY}};
    g_autoptr(GString) properties = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        hf_properties_add(properties, (hf_bytes){&"abcdefg"[i], 1}, values[i]);

    g_autoptr(json_object) json =
        encode((hf_queued){.message.properties = hf_bytes_of(properties)});
    g_assert_cmpstr(member(json, "properties"), ==,
                    "{\"a\":-128,\"b\":-9223372036854775808,\"c\":0.1,\"d\":2.0,\"e\":\"NaN\","
                    "\"f\":\"Infinity\",\"g\":\"-Infinity\"}");
}

static void test_body_by_kind(void)
{
    g_autoptr(json_object) none = encode((hf_queued){.message.kind = HF_BODY_NONE});
    g_assert_null(member(none, "body"));
    g_assert_null(member(none, "bodyBase64"));

    g_autoptr(json_object) object =
        encode((hf_queued){.message = {.kind = HF_BODY_OBJECT, .body = HF_LITERAL("\xac\xed")}});
    g_assert_cmpstr(member(object, "kind"), ==, "\"object\"");
    g_assert_cmpstr(member(object, "bodyBase64"), ==, "\"rO0=\"");
}

static void test_damaged_body_is_not_shown_as_empty(void)
{
    g_autoptr(json_object) json =
        encode((hf_queued){.damaged = true, .body_size = 5, .message.kind = HF_BODY_TEXT});
    g_assert_null(member(json, "body"));
    g_assert_cmpstr(member(json, "damaged"), ==, "true");
    g_assert_cmpstr(member(json, "bodySize"), ==, "5");
}

/* Java's char can be one, and UTF-8 cannot. */
static void test_half_a_surrogate_pair_spoils_no_reply(void)
{
    hf_message stream = {.kind = HF_BODY_STREAM,
                         .body = HF_LITERAL("\xc0\x06\x01\x73\0\0\xd8\x3d")};
    g_autoptr(json_object) json = encode((hf_queued){.message = stream});
    g_assert_cmpstr(member(json, "bodyBase64"), ==, "\"wAYBcwAA2D0=\"");

    g_autoptr(GString) pushed = g_string_new(NULL);
    g_string_free(hf_items_to_json(pushed, NULL, &stream), true);
    g_assert_cmpstr(pushed->str, ==, "[\"\xef\xbf\xbd\"]");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/native-message/every-property-type", test_every_property_type);
    g_test_add_func("/native-message/body-by-kind", test_body_by_kind);
    g_test_add_func("/native-message/damaged-body", test_damaged_body_is_not_shown_as_empty);
    g_test_add_func("/native-message/surrogate", test_half_a_surrogate_pair_spoils_no_reply);
    return g_test_run();
}
