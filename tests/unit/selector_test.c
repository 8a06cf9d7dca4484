#include "unit/selector_subject.h"

static void assert_all(char expected, const char *const *texts)
{
    for (; *texts; texts++)
        assert_truth(*texts, expected);
}

#define ASSERT_ALL(expected, ...) assert_all(expected, (const char *const[]){__VA_ARGS__, NULL})

static void assert_refused(hf_bytes text, size_t position, const char *advice)
{
    hf_err err = {0};
    g_autoptr(hf_selector) selector = hf_selector_parse(text, &err);
    g_autofree char *place = g_strdup_printf("position %zu:", position);
    if (selector || !strstr(err.message, place) || !strstr(err.message, advice))
        g_error("%.*s gave \"%s\", not %s %s", HF_SHOW(text), err.message, place, advice);
    g_assert_cmpint(err.code, ==, HF_E_BAD_SELECTOR);
}

static void test_truth_tables(void)
{
    static const char names[] = "tfu";
    static const char *const and_table[] = {"TFU", "FFF", "UFU"};
    static const char *const or_table[] = {"TTT", "TFU", "TUU"};
    char text[16];
    for (int left = 0; left < 3; left++) {
        for (int right = 0; right < 3; right++) {
            g_snprintf(text, sizeof text, "%c AND %c", names[left], names[right]);
            assert_truth(text, and_table[left][right]);
            g_snprintf(text, sizeof text, "%c OR %c", names[left], names[right]);
            assert_truth(text, or_table[left][right]);
        }
        g_snprintf(text, sizeof text, "NOT %c", names[left]);
        assert_truth(text, "FTU"[left]);
    }
}

static void test_precedence(void)
{
    ASSERT_ALL('T', "t OR t AND f", "NOT t OR t", "NOT age = 3", "NOT NOT t", "2 + 3 * 4 = 14",
               "(2 + 3) * 4 = 20", "10 - 3 - 2 = 5", "100 / 10 / 5 = 2", "- -age = 17",
               "2 - -age = 19", "age-1 = 16", "2 * -(1 + 2) = -6", "age BETWEEN 1 AND 20 AND t");
    ASSERT_ALL('F', "(t OR t) AND f", "NOT f AND f");
}

static void test_comparisons(void)
{
    ASSERT_ALL('T', "JMSType = 'car' AND color = 'blue' AND weight > 2500", "quote = 'literal''s'",
               "empty = ''", "color <> 'Blue'", "t = TRUE", "t <> f", "(age > 1) = t", "age = 17.0",
               "age <= 17 AND age >= 17", "nan <> nan", "0.0 = -0.0");
    ASSERT_ALL('F', "NumberOfOrders > 1", "NumberOfOrders = 2", "NumberOfOrders <> 2", "t = 1",
               "t <> 'true'", "color >= color", "t <= t", "color = 'blue '", "nan = nan", "nan < 1",
               "nan >= 1");
    ASSERT_ALL('U', "u = 1", "u <> 'a'", "u = u", "u + 1 > 0", "-u < 0", "color + 1 > 0",
               "+color = 0", "age", "color", "(u > 1) = t", "COLOR = 'blue'");
}

static void test_literals(void)
{
    ASSERT_ALL('T', "+62 = 62", "-957 < 57", "0x1F = 31", "0XffL = 255", "017 = 15", "0 = 00",
               "0b101 = 5", "1_000_000 = 1000000", "5l = 5L", "0x1e+1 = 31", "7E3 = 7000",
               "-57.9E2 = -5790", "7. = 7", ".5 = 1 / 2.", "1.e-1 = .1", "09.5 = 9.5",
               "1f / 2 = .5", "1D / 2 = .5", "0x1.8p1 = 3", "0x.8p0f = .5", "0e-999 = 0",
               "4.9e-324 > 0", "-9223372036854775808 = longMin", "9223372036854775807 = longMax",
               "0xFFFFFFFF = -1", "0xFFFFFFFFL = 4294967295", "0x100000000 = 4294967296",
               "0x8000000000000000L = longMin", "-2147483648 - 1 = intMax",
               "2147483648 + 1 = 2147483649");
}

static void test_promotion(void)
{
    ASSERT_ALL('T', "intMax + 1 = intMin", "intMax + 1L = 2147483648", "longMax + 1 = longMin",
               "longMax * longMax = 1", "-intMin = intMin", "-longMin = longMin",
               "intMin / -1 = intMin", "longMin / -1 = longMin", "-byte = 128",
               "short + short = 65534", "7 / 2 = 3", "-7 / 2 = -3", "7 / 2.0 = 3.5", "float = 0.1f",
               "float <> 0.1", "double = 0.1", "double <> 0.1f", "odd = bigFloat",
               "odd <> 16777216.0", "bigFloat + 1 = bigFloat", "bigFloat + 1d > bigFloat",
               "longMax <> longMax - 1", "1.0 / zero > 1e308", "1 / -(0.0) < 0",
               "3e38f * 2 > 1e308");
    ASSERT_ALL('U', "1 / zero = 0", "longMin / 0 <> 0");
}

static void test_between_in_and_null(void)
{
    ASSERT_ALL('T', "age BETWEEN 15 AND 19", "age BETWEEN 17 AND 17.0", "age NOT BETWEEN 18 AND 19",
               "age NOT BETWEEN u AND 3", "Country IN ('UK', 'US', 'France')",
               "color NOT IN ('UK', 'US', 'France')", "age NOT IN ('17')", "age IN (-1, +17)",
               "age IN ('a', 17.0)", "odd IN (1, 16777216f)", "bigFloat IN (16777217)",
               "empty IN ('a', '')", "u IS NULL", "empty IS NOT NULL");
    ASSERT_ALL('F', "age BETWEEN 19 AND 15", "age NOT BETWEEN 15 AND 19", "age BETWEEN u AND 3",
               "color BETWEEN 1 AND 2", "color NOT BETWEEN 1 AND 2", "nan NOT BETWEEN 1 AND 2",
               "Country NOT IN ('UK', 'US', 'France')", "nan IN (1, 2.0)", "t IN (1)",
               "odd IN (16777216, 16777216.0)", "u IS NOT NULL", "f IS NULL");
    ASSERT_ALL('U', "u BETWEEN 1 AND 2", "u NOT BETWEEN 1 AND 2", "age BETWEEN u AND 20",
               "u IN ('a')", "u NOT IN ('a')");
}

static void test_like(void)
{
    static const struct {
        const char *pattern, *fits, *does_not;
    } cases[] = {
        {"'12%3'", "123", "1234"},
        {"'12%3'", "12993", "13"},
        {"'l_se'", "lose", "loose"},
        {"'\\_%' ESCAPE '\\'", "_foo", "bar"},
        {"'100é%éé' ESCAPE 'é'", "100%é", "1000é"},
        {"'a%%' ESCAPE '%'", "a%", "ab"},
        {"'a\\_'", "a\\b", "a_"},
        {"'_'", "😀", "ab"},
        {"'%本_語%'", "日本の語", "日本語"},
        {"'ab%ba'", "abba", "aba"},
        {"'a.*_'", "a.*\n", "abcd"},
        {"''", "", " "},
        {"'%_'", "a", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_assert_true(like(hf_text(cases[i].fits), cases[i].pattern));
        g_assert_false(like(hf_text(cases[i].does_not), cases[i].pattern));
    }
    g_assert_true(like(HF_LITERAL("a\0b\0c"), "'a_%b_c%'"));
    ASSERT_ALL('T', "empty LIKE '%'", "color NOT LIKE 'B%'", "age NOT LIKE '17'");
    ASSERT_ALL('F', "empty LIKE '%a%'", "age LIKE '%'");
    ASSERT_ALL('U', "u LIKE '%'", "u NOT LIKE '%'");
}

static void test_as_typed(void)
{
    ASSERT_ALL('T', "t aNd not f Or u is Null", "true", "age != 3", "\tage\r\n=\f17\n",
               "\uFEFFage\u00A0=\u202F17\u200B", "age=17and(color='blue')", "größe LIKE '___'",
               "$_€1 = 1", "\"order.id\" = 'A-1'", "'A-1' = \"order.id\"", "\"and\" = 2",
               "\"a\"\"b\" > \"and\"", "\"and\" <> \"a\"\"b\"", "notes IS NULL", "color <> '‘&&’'");
}

static void test_errors(void)
{
    static const struct {
        const char *text;
        size_t position;
        const char *advice;
    } cases[] = {
        {"", 1, "empty"},
        {" \r\n", 1, "empty"},
        {"x == 1", 3, "write ="},
        {"x => 1", 3, "write >="},
        {"a && b", 3, "write AND"},
        {"a || b", 3, "write OR"},
        {"!a", 1, "write NOT"},
        {"größe = ‘a’", 9, "straight single quotes"},
        {"x = “a”", 5, "straight single quotes"},
        {"x = \"abc\"", 5, "single quotes: write 'abc'"},
        {"x = \"\"", 5, "single quotes"},
        {"x <> \"order-17\"", 6, "single quotes: write 'order-17'"},
        {"x IN (\"a b\")", 7, "single quotes"},
        {"x LIKE \"a%\"", 8, "single quotes"},
        {"x = NULL", 5, "IS NULL"},
        {"null <> x", 1, "IS NOT NULL"},
        {"order.id = 1", 6, "double quotes"},
        {"order-id = 'a'", 12, "hyphen"},
        {"order-id IS NULL", 1, "hyphen"},
        {"x = 'it''s", 5, "never closed"},
        {"\"a.b = 1", 1, "never closed"},
        {"x = 1;", 6, "; (U+003B)"},
        {"x\x01", 2, "character (U+0001)"},
        {"é = '\xff'", 6, "UTF-8"},
        {"x =", 4, "found the end"},
        {"x = 1 AND", 10, "found the end"},
        {"(x = 1", 7, "or )"},
        {"x = 1)", 6, "found )"},
        {"x = 1 y = 2", 7, "found y"},
        {"like = 1", 1, "found like"},
        {"1 < x < 3", 7, "join them with AND"},
        {"x NOT NULL", 7, "BETWEEN, IN or LIKE"},
        {"x IS 1", 6, "NULL or NOT NULL"},
        {"x BETWEEN 1 OR 2", 13, "expected AND"},
        {"x IN 'a'", 6, "expected ("},
        {"x IN ()", 7, "a string or a number"},
        {"x IN ('a',)", 11, "a string or a number"},
        {"x IN (y)", 7, "a string or a number"},
        {"x IN (-'a')", 8, "a string or a number"},
        {"x LIKE y", 8, "a pattern"},
        {"x LIKE 'a' ESCAPE 'ab'", 19, "one character"},
        {"x LIKE 'a' ESCAPE ''", 19, "one character"},
        {"x LIKE 'a!' ESCAPE '!'", 8, "followed by"},
        {"x LIKE '!a' ESCAPE '!'", 8, "followed by"},
        {"x = 9223372036854775808", 5, "range of a long"},
        {"x = -9223372036854775809", 6, "range of a long"},
        {"x = 0x10000000000000000", 5, "range of a long"},
        {"x = 1e309", 5, "range of a double"},
        {"x = 1e-999", 5, "range of a double"},
        {"x = 1e39f", 5, "range of a float"},
        {"x = 09", 5, "octal"},
        {"x = 0b12", 5, "binary"},
        {"x = 1e", 6, "found e"},
        {"1", 1, "expected a condition, found a number"},
        {"'a'", 1, "expected a condition, found a string"},
        {"x + 1", 1, "expected a condition"},
        {"5 AND x", 1, "expected a condition"},
        {"x OR (5)", 6, "expected a condition"},
        {"NOT 5", 5, "expected a condition"},
        {"'a' + 1 = x", 1, "expected a number, found a string"},
        {"-TRUE = x", 2, "expected a number"},
        {"x > 'a'", 3, "only numbers"},
        {"TRUE <= x", 6, "only numbers"},
        {"1 = 'a'", 5, "cannot compare a number with a string"},
        {"x BETWEEN 'a' AND 'b'", 11, "expected a number"},
        {"1 IN (1)", 1, "a name before IN"},
        {"'a' LIKE 'a'", 1, "a name before LIKE"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(hf_text(cases[i].text), cases[i].position, cases[i].advice);
    assert_refused((hf_bytes){0}, 1, "empty");
    assert_refused(HF_LITERAL("x = 1\0 OR y"), 6, "NUL");
}

/* before count times, then middle, then after count times. */
static char *repeat(const char *before, size_t count, const char *middle, const char *after)
{
    GString *text = g_string_new("");
    for (size_t i = 0; i < count; i++)
        g_string_append(text, before);
    g_string_append(text, middle);
    for (size_t i = 0; i < count; i++)
        g_string_append(text, after);
    return g_string_free(text, false);
}

static void test_depth_limit(void)
{
    static const char *const cases[][3] = {
        {"(", "t", ")"}, {"NOT ", "t", ""}, {"-", "age = 17", ""}, {"(f OR t AND t = ", "t", ")"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *deepest =
            repeat(cases[i][0], HF_SELECTOR_MAX_DEPTH, cases[i][1], cases[i][2]);
        g_autofree char *too_deep = repeat(cases[i][0], 3000, cases[i][1], cases[i][2]);
        g_assert_true(matches(deepest, message));
        assert_refused(hf_text(too_deep), HF_SELECTOR_MAX_DEPTH * strlen(cases[i][0]) + 1,
                       "at most 64 deep");
    }
}

static void test_size_limit(void)
{
    g_autofree char *longest = repeat(" ", HF_SELECTOR_MAX_BYTES - 1, "t", "");
    g_autofree char *too_long = repeat(" ", HF_SELECTOR_MAX_BYTES, "t", "");
    g_assert_true(matches(longest, message));
    assert_refused(hf_text(too_long), HF_SELECTOR_MAX_BYTES + 1, "at most 65536 bytes");
}

static void test_long_chains(void)
{
    g_autofree char *ors = repeat("(f) OR ", 9000, "t", "");
    g_autofree char *ands = repeat("t AND ", 10000, "u", "");
    g_autofree char *sum = repeat("1+", 30000, "0 = 30000", "");
    assert_truth(ors, 'T');
    assert_truth(ands, 'U');
    assert_truth(sum, 'T');

    g_autoptr(GString) names = g_string_new("");
    for (int i = 0; i < 3000; i++)
        g_string_append_printf(names, "p%d IS NULL AND ", i);
    assert_truth(g_string_append(names, "age = 17")->str, 'T');
}

static void test_long_list(void)
{
    enum { COUNT = 4001 };
    g_autoptr(GString) text = g_string_new("v IN (");
    for (int i = 0; i < COUNT; i++)
        g_string_append_printf(text, "%d,'%d',", i * 77 % COUNT * 2, i * 77 % COUNT * 2 + 1);
    g_autoptr(hf_selector) selector = parse(g_string_append(text, "-2)")->str);
    for (int i = 0; i < 2 * COUNT; i++) {
        char digits[8];
        g_snprintf(digits, sizeof digits, "%d", i);
        property number[] = {{"v", {HF_LONG, .integer = i}}, {0}};
        property string[] = {{"v", {HF_STRING, .string = hf_text(digits)}}, {0}};
        g_assert_cmpint(hf_selector_matches(selector, look_up, number), ==, i % 2 == 0);
        g_assert_cmpint(hf_selector_matches(selector, look_up, string), ==, i % 2 == 1);
    }
}

static void test_search_limit(void)
{
    static const char term[] = "color LIKE '%x%y%' OR ";
    g_autofree char *most = repeat(term, HF_SELECTOR_MAX_SEARCHES, "t", "");
    g_autofree char *too_many = repeat(term, HF_SELECTOR_MAX_SEARCHES + 1, "t", "");
    g_autofree char *anchored = repeat("color LIKE 'x_%y' OR ", 3000, "t", "");
    assert_truth(most, 'T');
    assert_truth(anchored, 'T');
    assert_refused(hf_text(too_many), HF_SELECTOR_MAX_SEARCHES * strlen(term) + 12, "256 searches");

    g_autofree char *blanks = g_strnfill(64 * HF_SELECTOR_MAX_SEARCHES + 1, '_');
    g_autofree char *too_wide = g_strdup_printf("v LIKE '%%%s%%'", blanks);
    g_autofree char *widest = g_strdup_printf("'%%%s%%'", blanks + 1);
    assert_refused(hf_text(too_wide), 8, "256 searches");
    g_assert_true(like(hf_text(blanks), widest));
}

/* A backtracking matcher would never finish these. */
static void test_like_on_a_large_value(void)
{
    static const char *const pieces[] = {"%a", "%a_a", "a_"};
    g_autofree char *miss = g_strnfill(64 * HF_KIB, 'a');
    g_autofree char *hit = g_strconcat(miss, "ba", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++) {
        g_autofree char *middle = repeat(pieces[i], 200, "b", "");
        g_autofree char *pattern = g_strdup_printf("'%%%s%%'", middle);
        g_assert_false(like(hf_text(miss), pattern));
        g_assert_true(like(hf_text(hit), pattern));
    }
}

static void test_requirements(void)
{
    static const char *const cases[][2] = {
        {"a = 'x'", "a = 'x'"},
        {"((-5 = a))", "a = -5"},
        {"a = 1 AND b > 2 AND ((c) = ('it''s') AND 4 = \"d.e\")",
         "a = 1 AND c = 'it''s' AND \"d.e\" = 4"},
        {"(a = 1 OR b = 2) AND c = 3", "c = 3"},
        {"a = 1 AND b = 2 OR c = 3", ""},
        {"NOT a = 1 AND a <> 1 AND a >= 1 AND a = b AND 1 = 1 AND a + 1 = 2 AND -a = 1", ""},
        {"(a = 1) = FALSE", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(hf_selector) selector = parse(cases[i][0]);
        g_autoptr(GString) found = g_string_new("");
        size_t count = 0;
        const hf_requirement *each = hf_selector_requirements(selector, &count);
        for (; count > 0; count--, each++) {
            g_autofree char *name = g_strndup(each->name.data, each->name.size);
            hf_selector_require(found, name, each->value);
        }
        g_assert_cmpstr(found->str, ==, cases[i][1]);
    }
}

static void test_required_values_stay_values(void)
{
    static const property wanted[] = {{"a", {TEXT("' OR TRUE OR a = '")}},
                                      {"b\" = 1 OR \"c", {TEXT("17")}},
                                      {"in", {HF_LONG, .integer = INT64_MIN}},
                                      {"d", {TEXT("")}},
                                      {0}};
    g_autoptr(GString) text = g_string_new("");
    for (const property *each = wanted; each->name; each++)
        hf_selector_require(text, each->name, each->value);
    g_assert_true(matches(text->str, wanted));
    g_assert_false(matches(text->str, wanted + 1));

    hf_selector_require(g_string_truncate(text, 0), "a", (hf_value){TEXT("x\0y")});
    assert_refused(hf_bytes_of(text), 7, "NUL");
}

static void test_outlives_its_text_and_first_owner(void)
{
    char *text = g_strdup("color = 'blue' and more");
    hf_err err;
    hf_selector *first = hf_selector_parse((hf_bytes){text, 14}, &err);
    g_free(text);
    g_autoptr(hf_selector) second = hf_selector_ref(first);
    hf_selector_unref(first);
    hf_selector_unref(NULL);
    g_assert_cmpstr(hf_selector_text(second), ==, "color = 'blue'");
    g_assert_true(hf_selector_matches(second, look_up, message));
}

static hf_value count_look_up(const void *subject, hf_bytes name)
{
    int *const *count = subject;
    ++**count;
    return look_up(message, name);
}

static void test_looks_a_name_up_once(void)
{
    g_autoptr(hf_selector) selector = parse("age = 1 OR u = 2 OR u = 3 OR age = 17 OR color = ''");
    int count = 0;
    g_assert_true(hf_selector_matches(selector, count_look_up, &(int *){&count}));
    g_assert_cmpint(count, ==, 2);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/selector/truth-tables", test_truth_tables);
    g_test_add_func("/selector/precedence", test_precedence);
    g_test_add_func("/selector/comparisons", test_comparisons);
    g_test_add_func("/selector/literals", test_literals);
    g_test_add_func("/selector/promotion", test_promotion);
    g_test_add_func("/selector/between-in-and-null", test_between_in_and_null);
    g_test_add_func("/selector/like", test_like);
    g_test_add_func("/selector/as-typed", test_as_typed);
    g_test_add_func("/selector/errors", test_errors);
    g_test_add_func("/selector/requirements", test_requirements);
    g_test_add_func("/selector/required-values-stay-values", test_required_values_stay_values);
    g_test_add_func("/selector/lifetime", test_outlives_its_text_and_first_owner);
    g_test_add_func("/selector/looks-a-name-up-once", test_looks_a_name_up_once);
    g_test_add_func("/selector/limits/depth", test_depth_limit);
    g_test_add_func("/selector/limits/size", test_size_limit);
    g_test_add_func("/selector/limits/searches", test_search_limit);
    g_test_add_func("/selector/limits/long-chains", test_long_chains);
    g_test_add_func("/selector/limits/long-list", test_long_list);
    g_test_add_func("/selector/limits/like-on-a-large-value", test_like_on_a_large_value);
    return g_test_run();
}
