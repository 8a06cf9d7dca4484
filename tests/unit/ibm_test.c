/* The IBM dialect's encodings: the header ibm-mq-usr, and ids that no HTTP client can set. */
#include "api/ibm/ids.h"
#include "api/ibm/properties.h"

#include <math.h>

static hf_value string_value(hf_bytes text)
{
    return (hf_value){.type = HF_STRING, .string = text};
}

static void test_headers_come_back_in_their_clean_form(void)
{
    static const char *const cases[][2] = {
        {"z;1;long,ab;2;byte,a;3;short,B;4;integer", "B;4;integer,a;3;short,ab;2;byte,z;1;long"},
        {" a ; TRUE ; Boolean ,, b\t;\"\" ;STRING,", "a;true;boolean,b;\"\";string"},
        {"a;-128;byte,b;+32767;short", "a;-128;byte,b;32767;short"},
        {"$_9;-9223372036854775808;long", "$_9;-9223372036854775808;long"},
        {"a;0.1;float,b;0.1;double,c;-1E3;double", "a;0.1;float,b;0.1;double,c;-1000;double"},
        {"a;\" x, \\\"y\\\" é\";string", "a;\" x, \\\"y\\\" é\";string"},
        {"a;\"end\\\\\";string,b;1;long", "a;\"end\\\\\";string,b;1;long"},
        {"a;\"C:\\temp\";string", "a;\"C:\\\\temp\";string"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) properties = g_string_new(NULL);
        g_autoptr(GString) header = g_string_new(NULL);
        hf_err err;
        g_assert_true(hf_ibm_parse_properties(hf_text(cases[i][0]), properties, &err));
        g_assert_cmpuint(hf_ibm_format_properties(hf_bytes_of(properties), header), ==, 0);
        g_assert_cmpstr(header->str, ==, cases[i][1]);
    }
}

static void test_a_bad_header_is_refused_with_its_cause(void)
{
    static const char *const cases[][2] = {
        {"a", "name;value;type"},
        {"a;1", "name;value;type"},
        {"a;1;long;", "name;value;type"},
        {"a;\"open;string", "quote open"},
        {"a;\"open\\\";string", "quote open"},
        {"a;\"open\\", "quote open"},
        {";1;long", "the name ''"},
        {"9a;1;long", "the name '9a'"},
        {"a-b;1;long", "the name 'a-b'"},
        {"a;1;", "the type"},
        {"a;1;int", "not 'int'"},
        {"a;yes;boolean", "true or false"},
        {"a;128;byte", "-128 to 127"},
        {"a;-32769;short", "-32768 to 32767"},
        {"a;2147483648;integer", "to 2147483647"},
        {"a;9223372036854775808;long", "whole number"},
        {"a;1.5;long", "whole number"},
        {"a;;double", "decimal number"},
        {"a;1e;double", "decimal number"},
        {"a;NaN;double", "decimal number"},
        {"a;0x10;double", "decimal number"},
        {"a;1e999;double", "fits a double"},
        {"a;1e39;float", "fits a float"},
        {"a;;string", "double quotes"},
        {"a;bare;string", "double quotes"},
        {"a;\"x\"y\"z\";string", "double quotes"},
        {"a;\"x;y\";string", "semicolon"},
        {"a;\"x\ty\";string", "control"},
        {"a;\"\xe9\";string", "UTF-8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) properties = g_string_new(NULL);
        hf_err err;
        g_assert_false(hf_ibm_parse_properties(hf_text(cases[i][0]), properties, &err));
        g_assert_cmpint(err.code, ==, HF_E_INVALID);
        if (!strstr(err.message, cases[i][1]))
            g_error("%s: %s", cases[i][0], err.message);
    }
}

static void test_what_the_header_cannot_carry_is_left_out(void)
{
    g_autofree char *quotes = g_strnfill(HF_IBM_MAX_PROPERTIES_BYTES / 2, '"');
    const struct {
        const char *name;
        hf_value value;
    } odd[] = {
        {"a;1;long,b", {.type = HF_LONG}},
        {"null", {.type = HF_NULL}},
        {"nan", {.type = HF_DOUBLE, .real = NAN}},
        {"infinite", {.type = HF_FLOAT, .real = INFINITY}},
        {"forged", string_value(HF_LITERAL("\";string,admin;true;boolean"))},
        {"lines", string_value(HF_LITERAL("a\r\nb"))},
        {"nul", string_value(HF_LITERAL("a\0b"))},
        {"huge", string_value(hf_text(quotes))},
    };
    g_autoptr(GString) properties = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(odd); i++)
        hf_properties_add(properties, hf_text(odd[i].name), odd[i].value);
    hf_properties_add(properties, HF_LITERAL("kept"), (hf_value){.type = HF_INT, .integer = 7});

    g_autoptr(GString) header = g_string_new(NULL);
    g_assert_cmpuint(hf_ibm_format_properties(hf_bytes_of(properties), header), ==,
                     G_N_ELEMENTS(odd));
    g_assert_cmpstr(header->str, ==, "kept;7;integer");
}

static void test_any_strings_round_trip_or_are_left_out(void)
{
    static const char alphabet[] = "\"\"\\\\,, ab;\n";
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        g_autoptr(GString) all = g_string_new(NULL);
        g_autoptr(GString) carried = g_string_new(NULL);
        for (const char *name = "abc"; *name; name++) {
            char text[8] = "";
            for (int i = g_rand_int_range(random, 0, sizeof text); i-- > 0;)
                text[i] = alphabet[g_rand_int_range(random, 0, sizeof alphabet - 1)];
            hf_properties_add(all, (hf_bytes){name, 1}, string_value(hf_text(text)));
            if (!strpbrk(text, ";\n"))
                hf_properties_add(carried, (hf_bytes){name, 1}, string_value(hf_text(text)));
        }
        g_autoptr(GString) header = g_string_new(NULL);
        g_autoptr(GString) again = g_string_new(NULL);
        hf_err err;
        hf_ibm_format_properties(hf_bytes_of(all), header);
        g_assert_true(hf_ibm_parse_properties(hf_bytes_of(header), again, &err));
        g_assert_true(g_string_equal(again, carried));
    }
}

static void assert_shown_id(const char *own, const char *expected)
{
    hf_queued queued = {.id = 7, .tenant = "QM1", .message.message_id = hf_text(own)};
    hf_binary_id space;
    hf_bytes shown = hf_ibm_show_message_id(HF_IBM_V3, &queued, false, &space);
    g_assert_true(hf_bytes_equal(shown, hf_text(expected)));
}

static void test_a_senders_id_is_shown_only_if_it_selects_the_message(void)
{
    const char *binary = "ID:0123456789abcdef0123456789abcdef0123456789abcdef";
    assert_shown_id(binary, binary);

    hf_binary_id made = hf_made_message_id("QM1", 7), another = hf_made_message_id("QM1", 8);
    assert_shown_id(NULL, made.text);
    assert_shown_id("ID:client-1:1:1", made.text);
    assert_shown_id("ID:0123456789ABCDEF0123456789ABCDEF0123456789ABCDEF", made.text);
    assert_shown_id("ID:000000000000000000000000000000000000000000000000", made.text);
    assert_shown_id(another.text, made.text);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ibm/properties/clean-form", test_headers_come_back_in_their_clean_form);
    g_test_add_func("/ibm/properties/refused", test_a_bad_header_is_refused_with_its_cause);
    g_test_add_func("/ibm/properties/left-out", test_what_the_header_cannot_carry_is_left_out);
    g_test_add_func("/ibm/properties/round-trip", test_any_strings_round_trip_or_are_left_out);
    g_test_add_func("/ibm/ids/own", test_a_senders_id_is_shown_only_if_it_selects_the_message);
    return g_test_run();
}
