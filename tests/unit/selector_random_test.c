/* Selectors on seeded random input. */
#include "unit/selector_subject.h"

/* The model: random expressions, each built together with its value. It shares no code with the
 * evaluator, and computes in the machine's own int, long, float and double. */

enum { OR_LEVEL, AND_LEVEL, NOT_LEVEL, TEST_LEVEL, SUM_LEVEL, PRODUCT_LEVEL, ATOM_LEVEL };

typedef struct {
    GRand *random;
    GString *text;
} model;

static const hf_value unknown = {.type = HF_NULL};

static int pick(GRand *random, size_t count)
{
    return g_rand_int_range(random, 0, (int)count);
}

#define PICK(random, array) ((array)[pick(random, G_N_ELEMENTS(array))])
#define AS(type, value) (hf_is_real(value) ? (type)(value).real : (type)(value).integer)
#define APPLY(a, sign, b) \
    ((sign) == '+' ? (a) + (b) : (sign) == '-' ? (a) - (b) : (sign) == '*' ? (a) * (b) : (a) / (b))

static hf_value boolean(bool value)
{
    return (hf_value){HF_BOOLEAN, .boolean = value};
}

static bool numeric(hf_value value)
{
    return hf_is_integer(value) || hf_is_real(value);
}

static bool either(hf_value a, hf_value b, hf_type type)
{
    return a.type == type || b.type == type;
}

static hf_value model_calculate(hf_value a, char sign, hf_value b)
{
    if (!numeric(a) || !numeric(b))
        return unknown;
    if (either(a, b, HF_DOUBLE))
        return (hf_value){HF_DOUBLE, .real = APPLY(AS(double, a), sign, AS(double, b))};
    if (either(a, b, HF_FLOAT))
        return (hf_value){HF_FLOAT, .real = APPLY(AS(float, a), sign, AS(float, b))};
    if (sign == '/' && b.integer == 0)
        return unknown;
    __int128 exact = APPLY((__int128)a.integer, sign, b.integer);
    return either(a, b, HF_LONG) ? (hf_value){HF_LONG, .integer = (int64_t)exact}
                                 : (hf_value){HF_INT, .integer = (int32_t)exact};
}

enum { EQ, NE, LT, LE, GT, GE };
static const char *const comparisons[] = {" = ", " <> ", " < ", " <= ", " > ", " >= "};

#define COMPARE(a, how, b) \
    boolean((bool[]){(a) == (b), (a) != (b), (a) < (b), (a) <= (b), (a) > (b), (a) >= (b)}[how])

static hf_value model_compare(hf_value a, int how, hf_value b)
{
    if (either(a, b, HF_NULL))
        return unknown;
    if (!numeric(a) || !numeric(b)) {
        if (a.type != b.type || how > NE)
            return boolean(false);
        bool same =
            a.type == HF_STRING ? hf_bytes_equal(a.string, b.string) : a.boolean == b.boolean;
        return boolean(same == (how == EQ));
    }
    if (either(a, b, HF_DOUBLE))
        return COMPARE(AS(double, a), how, AS(double, b));
    if (either(a, b, HF_FLOAT))
        return COMPARE(AS(float, a), how, AS(float, b));
    return COMPARE(a.integer, how, b.integer);
}

static hf_value model_not(hf_value a)
{
    return a.type == HF_BOOLEAN ? boolean(!a.boolean) : unknown;
}

static hf_value model_or(hf_value a, hf_value b)
{
    if ((a.type == HF_BOOLEAN && a.boolean) || (b.type == HF_BOOLEAN && b.boolean))
        return boolean(true);
    return a.type == HF_BOOLEAN && b.type == HF_BOOLEAN ? boolean(false) : unknown;
}

static hf_value model_and(hf_value a, hf_value b)
{
    return model_not(model_or(model_not(a), model_not(b)));
}

static void put(model *self, const char *text)
{
    g_string_append(self->text, text);
}

static hf_value put_name(model *self)
{
    static const char *const names[] = {
        "t",      "f",       "u",       "byte", "short", "age",      "zero",    "intMax", "intMin",
        "double", "longMax", "longMin", "odd",  "float", "bigFloat", "JMSType", "nan",    "color"};
    const char *name = PICK(self->random, names);
    put(self, name);
    return look_up(message, hf_text(name));
}

static hf_value put_literal(model *self, bool may_be_string)
{
    static const property literals[] = {
        {"'blue'", {TEXT("blue")}},
        {"0", {HF_INT, .integer = 0}},
        {"-1", {HF_INT, .integer = -1}},
        {"0x11", {HF_INT, .integer = 17}},
        {"3L", {HF_LONG, .integer = 3}},
        {"16777217", {HF_INT, .integer = 16777217}},
        {"4294967296", {HF_LONG, .integer = 4294967296}},
        {"0.1f", {HF_FLOAT, .real = 0.1F}},
        {"16777216f", {HF_FLOAT, .real = 16777216}},
        {".1", {HF_DOUBLE, .real = 0.1}},
        {"17.", {HF_DOUBLE, .real = 17}},
    };
    int index = g_rand_int_range(self->random, may_be_string ? 0 : 1, G_N_ELEMENTS(literals));
    put(self, literals[index].name);
    return literals[index].value;
}

/* NOLINTBEGIN(misc-no-recursion): depth counts down. */

/* level is how tightly the surroundings bind: anything looser gets parentheses. */
static hf_value put_number(model *self, int depth, int level)
{
    if (depth == 0 || pick(self->random, 4) == 0)
        return pick(self->random, 2) ? put_name(self) : put_literal(self, false);
    if (pick(self->random, 6) == 0) {
        put(self, "-");
        hf_value value = put_number(self, depth - 1, ATOM_LEVEL);
        if (hf_is_real(value))
            return (hf_value){value.type, .real = -value.real};
        return model_calculate((hf_value){HF_INT, .integer = 0}, '-', value);
    }
    char sign = "+-*/"[pick(self->random, 4)];
    int own = sign == '+' || sign == '-' ? SUM_LEVEL : PRODUCT_LEVEL;
    put(self, own < level ? "(" : "");
    hf_value left = put_number(self, depth - 1, own);
    g_string_append_c(self->text, sign);
    hf_value right = put_number(self, depth - 1, own + 1);
    put(self, own < level ? ")" : "");
    return model_calculate(left, sign, right);
}

static hf_value put_between(model *self, bool negated)
{
    hf_value value = put_number(self, 1, SUM_LEVEL);
    put(self, negated ? " NOT BETWEEN " : " BETWEEN ");
    hf_value low = put_number(self, 1, SUM_LEVEL);
    put(self, " AND ");
    hf_value high = put_number(self, 1, SUM_LEVEL);
    return negated ? model_or(model_compare(value, LT, low), model_compare(value, GT, high))
                   : model_and(model_compare(value, GE, low), model_compare(value, LE, high));
}

static hf_value put_in(model *self, bool negated)
{
    hf_value value = put_name(self);
    hf_value result = boolean(false);
    put(self, negated ? " NOT IN (" : " IN (");
    for (int left = pick(self->random, 6); left >= 0; left--) {
        result = model_or(result, model_compare(value, EQ, put_literal(self, true)));
        put(self, left > 0 ? ", " : ")");
    }
    return negated ? model_not(result) : result;
}

static hf_value put_test(model *self)
{
    bool negated = pick(self->random, 2);
    switch (pick(self->random, 8)) {
    case 0:
        return put_name(self);
    case 1:
        return put_between(self, negated);
    case 2:
        return put_in(self, negated);
    case 3: {
        bool null = put_name(self).type == HF_NULL;
        put(self, negated ? " IS NOT NULL" : " IS NULL");
        return boolean(null != negated);
    }
    default: {
        int how = pick(self->random, G_N_ELEMENTS(comparisons));
        hf_value left = put_number(self, 3, SUM_LEVEL);
        put(self, comparisons[how]);
        return model_compare(left, how, put_number(self, 1, SUM_LEVEL));
    }
    }
}

static hf_value put_condition(model *self, int depth, int level)
{
    int own = depth == 0 ? TEST_LEVEL : pick(self->random, TEST_LEVEL + 1);
    if (own == TEST_LEVEL)
        return put_test(self);
    put(self, own < level ? "(" : "");
    put(self, own == NOT_LEVEL ? "NOT " : "");
    hf_value result = put_condition(self, depth - 1, own);
    if (own == NOT_LEVEL) {
        result = model_not(result);
    } else {
        put(self, own == OR_LEVEL ? " OR " : " AND ");
        hf_value right = put_condition(self, depth - 1, own);
        result = own == OR_LEVEL ? model_or(result, right) : model_and(result, right);
    }
    put(self, own < level ? ")" : "");
    return result;
}

/* NOLINTEND(misc-no-recursion) */

static void test_against_the_model(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) text = g_string_new("");
    for (int round = 0; round < 6000; round++) {
        model self = {random, g_string_truncate(text, 0)};
        hf_value value = put_condition(&self, round % 4, OR_LEVEL);
        assert_truth(text->str, "FTU"[value.type == HF_BOOLEAN ? value.boolean : 2]);
    }
}

enum { LONGEST_CASE = 200 };

/* The textbook table, a row at a time: fits[i] says whether the pattern so far matches the first i
 * characters. The escape character is '!'. */
static bool model_like(const char *value, const char *pattern)
{
    long length = 0;
    g_autofree gunichar *characters = g_utf8_to_ucs4_fast(value, -1, &length);
    bool fits[2 * LONGEST_CASE + 1] = {true};
    for (; *pattern; pattern = g_utf8_next_char(pattern)) {
        if (*pattern == '%') {
            for (long i = 1; i <= length; i++)
                fits[i] |= fits[i - 1];
            continue;
        }
        bool any = *pattern == '_';
        pattern += *pattern == '!';
        for (long i = length; i > 0; i--)
            fits[i] = fits[i - 1] && (any || characters[i - 1] == g_utf8_get_char(pattern));
        fits[0] = false;
    }
    return fits[length];
}

/* A value and a pattern that is made to fit it, but for a few faults. */
static void make_like_case(GRand *random, int length, GString *value, GString *pattern)
{
    static const char *const alphabet[] = {"a", "a", "a", "b", "é", "è", "語", "😀", "%", "_", "!"};
    for (int i = 0; i < length; i++) {
        const char *character = PICK(random, alphabet);
        if (pick(random, length) < 2)
            g_string_append_c(pattern, '%');
        if (pick(random, 2 * length) > 0)
            g_string_append(value, character);
        if (pick(random, 2 * length) == 0)
            g_string_append(value, PICK(random, alphabet));
        if (pick(random, 4) == 0)
            g_string_append_c(pattern, '_');
        else
            g_string_append_printf(pattern, "%s%s", strchr("%_!", *character) ? "!" : "",
                                   character);
    }
    g_string_append(pattern, pick(random, 2) ? "%" : "");
}

static void test_like_against_the_model(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    int outcomes[2] = {0};
    for (int round = 0; round < 6000; round++) {
        g_autoptr(GString) value = g_string_new("");
        g_autoptr(GString) pattern = g_string_new("");
        make_like_case(random, pick(random, round % 10 ? 8 : LONGEST_CASE), value, pattern);
        g_autofree char *quoted = g_strdup_printf("'%s' ESCAPE '!'", pattern->str);
        bool expected = model_like(value->str, pattern->str);
        if (like(hf_bytes_of(value), quoted) != expected)
            g_error("'%s' LIKE %s should be %d", value->str, quoted, expected);
        outcomes[expected]++;
    }
    g_assert_cmpint(MIN(outcomes[0], outcomes[1]), >, 1000);
}

/* Returns whether it parsed. */
static bool assert_parsed_or_placed(const GString *text)
{
    hf_err err;
    g_autoptr(hf_selector) selector = hf_selector_parse(hf_bytes_of(text), &err);
    if (selector) {
        hf_selector_matches(selector, look_up, message);
        g_assert_cmpstr(hf_selector_text(selector), ==, text->str);
        return true;
    }
    static const char prefix[] = "invalid selector at position ";
    g_assert_true(g_str_has_prefix(err.message, prefix));
    uint64_t position = g_ascii_strtoull(err.message + strlen(prefix), NULL, 10);
    g_assert_true(position >= 1 && position <= text->len + 1);
    return false;
}

static void test_random_text(void)
{
    static const char *const scraps[] = {"'",
                                         "\"",
                                         "(",
                                         ")",
                                         ",",
                                         ".",
                                         "-",
                                         "_",
                                         "0x",
                                         "0b",
                                         "e",
                                         "p",
                                         "L",
                                         "é",
                                         " NOT ",
                                         " NULL ",
                                         " IN ",
                                         " IS ",
                                         " LIKE '%a_%' ",
                                         " ESCAPE '_' ",
                                         "\"a.b\"",
                                         "''",
                                         "=",
                                         "99999999999999999999"};
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(GString) text = g_string_new("");
    int parsed = 0;
    for (int round = 0; round < 20000; round++) {
        model self = {random, g_string_truncate(text, 0)};
        bool noise = round % 4 == 0;
        if (!noise)
            put_condition(&self, 1, OR_LEVEL);
        for (int edits = pick(random, noise ? 12 : 3); edits >= 0; edits--) {
            int at = pick(random, text->len + 1);
            if (noise && round % 8 == 0)
                g_string_insert_c(text, at, (char)pick(random, 256));
            else if (pick(random, 4) > 0)
                g_string_insert(text, at, PICK(random, scraps));
            else
                g_string_truncate(text, (size_t)at);
        }
        parsed += assert_parsed_or_placed(text);
    }
    g_assert_cmpint(parsed, >, 1000);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/selector/random/expressions", test_against_the_model);
    g_test_add_func("/selector/random/like", test_like_against_the_model);
    g_test_add_func("/selector/random/text", test_random_text);
    return g_test_run();
}
