#include "base/json.h"

static void refuses_what_would_change_in_silence(void)
{
    static const char *const cases[][2] = {
        {"", "expected an object"},
        {"[1]", "expected an object"},
        {"{\"a\": NaN}", "line 1, column 7: a word that is not a value"},
        {"{\"a\": -Infinity}", "a word that is not a value"},
        {"{\"a\": TRUE}", "a word that is not a value"},
        {"{\"a\":\r\n 9223372036854775808}", "line 2, column 2: a number that is not a 64-bit"},
        {"{\"a\": \"\xc0\xaf\"}", "not UTF-8"},
        {"{\"a\": \"\\ud800\"}", "half of a surrogate pair"},
        {"{\"a\": \"\\udc00\\udc00\"}", "half of a surrogate pair"},
        {"{\"a\\u0000b\": 1}", "a NUL in a name"},
        {"{\"a\": \"x\ny\"}", "control character"},
        {"{'a': 1}", "single quote"},
        {"{\"a\": 1, \"b\": {\"c\": 1, \"c\": 2}}", "the same name twice"},
        {"{\"a\": 1,}", "column 9: a comma"},
        {"{\"a\": [1, ]}", "a comma with nothing after it"},
        {"{\"a\": 1 /* one */}", "a comment"},
        {"{\"a\": 007}", "not a value"},
        {"{\"a\": 1.}", "not a value"},
        {"{\"a\": 1.e3}", "not a value"},
        {"{\"a\": 1e}", "not a value"},
        {"{\"a\": +1}", "a stray character"},
        {"{\"a\" 1}", "invalid JSON"},
        {"{\"a\": \"\\x\"}", "invalid JSON"},
        {"{\"a\": 1} {}", "invalid JSON"},
        {"{\"a\": \"\\", "ends too early"},
        {"{\"a\": [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]}",
         "at most 32 deep"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        hf_err err;
        g_assert_null(hf_json_parse_object(hf_text(cases[i][0]), &err));
        if (!strstr(err.message, cases[i][1]))
            g_error("%s gave: %s", cases[i][0], err.message);
    }
}

static void keeps_what_is_valid(void)
{
    hf_err err;
    g_autoptr(json_object) object = hf_json_parse_object(
        HF_LITERAL("\xef\xbb\xbf {\"text\": \"ü\\u0000:\\\"\\ud83d\\ude00\", \"least\": "
                   "-9223372036854775808,\r\n \"whole\": 1e3, \"none\": null}\r\n"),
        &err);
    g_assert_nonnull(object);
    hf_bytes text = {0};
    int64_t number = 0;
    g_assert_true(hf_json_get_string(object, "text", &text, &err));
    g_assert_true(hf_bytes_equal(text, HF_LITERAL("ü\0:\"\xf0\x9f\x98\x80")));
    g_assert_true(hf_json_get_integer(object, "least", INT64_MIN, 0, &number, &err));
    g_assert_cmpint(number, ==, INT64_MIN);
    g_assert_true(hf_json_get_integer(object, "whole", 0, 1000, &number, &err));
    g_assert_true(hf_json_get_integer(object, "none", 0, 1, &number, &err));
    g_assert_cmpint(number, ==, 1000);
    g_assert_false(hf_json_get_integer(object, "whole", 0, 999, &number, &err));
}

static void reads_every_escaped_pair(void)
{
    for (int high = 0xd800; high < 0xdc00; high++) {
        g_autoptr(GString) json = g_string_new("[\"");
        g_autoptr(GString) expected = g_string_new(NULL);
        for (int low = 0xdc00; low < 0xe000; low += 93) {
            g_string_append_printf(json, "\\u%x\\u%X%s", high, low, low % 2 ? "-" : "");
            g_autofree char *character = g_utf16_to_utf8(
                (gunichar2[]){(gunichar2)high, (gunichar2)low}, 2, NULL, NULL, NULL);
            g_string_append_printf(expected, "%s%s", character, low % 2 ? "-" : "");
        }
        g_string_append(json, "\"]");
        g_autoptr(json_object) array = hf_json_parse_array(hf_bytes_of(json), &(hf_err){0});
        g_assert_cmpstr(json_object_get_string(json_object_array_get_idx(array, 0)), ==,
                        expected->str);
    }
}

static void prints_reals_briefly(void)
{
    g_autoptr(json_object) reals = json_object_new_array();
    json_object_array_add(reals, hf_json_real(0.1, false));
    json_object_array_add(reals, hf_json_real(0.1F, true));
    json_object_array_add(reals, hf_json_real(2, false));
    json_object_array_add(reals, hf_json_real(0.1 + 0.2, false));
    g_assert_cmpstr(hf_json_text(reals).data, ==, "[0.1,0.1,2.0,0.30000000000000004]");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/json/refuses-what-would-change-in-silence",
                    refuses_what_would_change_in_silence);
    g_test_add_func("/json/keeps-what-is-valid", keeps_what_is_valid);
    g_test_add_func("/json/reads-every-escaped-pair", reads_every_escaped_pair);
    g_test_add_func("/json/prints-reals-briefly", prints_reals_briefly);
    return g_test_run();
}
