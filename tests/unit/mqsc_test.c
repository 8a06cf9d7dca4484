/* The syntax of MQSC's text form. */
#include "api/ibm/mqsc_syntax.h"

static void append_parameter(GString *out, const hf_mqsc_parameter *parameter)
{
    g_string_append_printf(out, " %s", parameter->keyword);
    if (parameter->value)
        g_string_append_printf(out, "<%s>", parameter->value);
}

/* What was understood, or the error. */
static char *understand(hf_bytes text)
{
    hf_err err;
    g_autoptr(hf_mqsc_command) command = hf_mqsc_parse(text, &err);
    if (!command) {
        g_assert_cmpint(err.code, ==, HF_E_INVALID);
        return g_strdup(err.message);
    }
    GString *out = g_string_new(command->verb.keyword);
    append_parameter(out, &command->object);
    for (size_t i = 0; i < command->count; i++)
        append_parameter(out, &command->parameters[i]);
    if (command->where.keyword) {
        g_string_append_printf(out, " ?%s", command->comparison);
        append_parameter(out, &command->where);
    }
    return g_string_free(out, false);
}

static void assert_begins(hf_bytes text, const char *expected)
{
    g_autofree char *understood = understand(text);
    if (!g_str_has_prefix(understood, expected))
        g_assert_cmpstr(understood, ==, expected);
}

static void test_commands_as_people_write_them(void)
{
    static const char *const cases[][2] = {
        {"def ql(a.b)", "DEF QL<A.B>"},
        {"\xef\xbb\xbf\r\n* note\r\n  DEF,QL ( 'a.b' ) ;\r\n* end", "DEF QL<a.b>"},
        {"A B C('it''s; (é), *') D() E('')", "A B C<it's; (é), *> D<> E<>"},
        {"A B C('x+\n   y') D('x-\r\n  y') E(1+  \r\n\r\n* note\n 2)", "A B C<xy> D<x  y> E<12>"},
        {"A B C(a/+/b-c)", "A B C<A/+/B-C>"},
        {"A B noreplace PURGE SHARE(no)", "A B REPLACE<NO> PURGE<YES> SHARE<NO>"},
        {"A B(*) C C where(d gt 'x y')", "A B<*> C ?GT D<x y>"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *understood = understand(hf_text(cases[i][0]));
        g_assert_cmpstr(understood, ==, cases[i][1]);
    }
}

static void test_an_error_names_its_place(void)
{
    static const char *const cases[][2] = {
        {"DEFINE", "line 1, column 7: expected a type of object"},
        {"A B(C", "line 1, column 6: expected \")\", but the command ends"},
        {"A B('é') C(D E)", "line 1, column 14: expected \")\", not \"E\""},
        {"A B +\r\n C('open\n')", "line 2, column 4: this quote is not closed"},
        {"A B(\"C\")", "line 1, column 5: expected a value, not the character U+0022"},
        {"A B(‘C’)", "line 1, column 5: expected a value, not the character U+2018"},
        {"A B REPLACE NOREPLACE", "line 1, column 13: REPLACE is given twice"},
        {"A B PURGE(ALL)", "line 1, column 5: PURGE takes no value but YES or NO"},
        {"A B WHERE(C EQ 1) WHERE(D EQ 1)", "line 1, column 25: WHERE is given twice"},
        {"A B; C D", "line 1, column 6: a request has one command"},
        {"A B('\xff')", "a command must be UTF-8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_begins(hf_text(cases[i][0]), cases[i][1]);
}

static void test_limits(void)
{
    g_autoptr(GString) text = g_string_new("A B");
    for (int i = 0; i < HF_MQSC_MAX_PARAMETERS; i++)
        g_string_append_printf(text, " P%d", i);
    assert_begins(hf_bytes_of(text), "A B P0");
    assert_begins(hf_bytes_of(g_string_append(text, " +\nMORE")),
                  "line 2, column 1: a command may have at most 200 parameters");

    g_string_printf(text, "%-*s", HF_MQSC_MAX_BYTES, "A B");
    assert_begins(hf_bytes_of(text), "A B");
    assert_begins(hf_bytes_of(g_string_append_c(text, ' ')), "a command may have at most 32768");
}

static void test_any_text_is_understood_or_refused_at_a_place(void)
{
    static const char *const pieces[] = {"A",  "WHERE", "NOSHARE", " ", " ", ",", "(", ")", "'",
                                         "\r", "\n",    "+",       "-", "*", ";", "é", "\""};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) text = g_string_new(round % 2 ? "A B" : "");
        for (int left = g_rand_int_range(random, 0, 12); left > 0; left--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        hf_err err;
        g_autoptr(hf_mqsc_command) command = hf_mqsc_parse(hf_bytes_of(text), &err);
        g_assert_true(command || g_str_has_prefix(err.message, "line "));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/mqsc/understood", test_commands_as_people_write_them);
    g_test_add_func("/mqsc/refused", test_an_error_names_its_place);
    g_test_add_func("/mqsc/limits", test_limits);
    g_test_add_func("/mqsc/any-text", test_any_text_is_understood_or_refused_at_a_place);
    return g_test_run();
}
