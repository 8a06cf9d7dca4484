#include "core/selector_number.h"

#include <errno.h>
#include <math.h>

/* Takes the low bits as a two's complement int or long. */
static hf_value wrap(hf_type type, uint64_t bits)
{
    return (hf_value){.type = type, .integer = type == HF_INT ? (int32_t)bits : (int64_t)bits};
}

static hf_value round_to(hf_type type, double real)
{
    return (hf_value){.type = type, .real = type == HF_FLOAT ? (float)real : real};
}

static bool is_digit(char character, unsigned base)
{
    return (unsigned)g_ascii_xdigit_value(character) < base;
}

/* Underscores may stand between digits. */
static const char *skip_digits(const char *text, unsigned base)
{
    const char *end = text;
    while (is_digit(*text, base)) {
        end = text + 1;
        text = end + strspn(end, "_");
    }
    return end;
}

static const char *skip_fraction(const char *text, unsigned base)
{
    return *text == '.' ? skip_digits(text + 1, base) : text;
}

static const char *skip_exponent(const char *text, char letter)
{
    if (g_ascii_tolower(*text) != letter)
        return text;
    const char *digits = text + (text[1] == '+' || text[1] == '-' ? 2 : 1);
    return is_digit(*digits, 10) ? skip_digits(digits, 10) : text;
}

static bool has_prefix(const char *text, char letter)
{
    return text[0] == '0' && g_ascii_tolower(text[1]) == letter;
}

/* Returns where the real at text ends, suffix included, or NULL if text is an integer. */
static const char *scan_real(const char *text, hf_numeral *numeral)
{
    bool hex = has_prefix(text, 'x') &&
               (is_digit(text[2], 16) || (text[2] == '.' && is_digit(text[3], 16)));
    unsigned base = hex ? 16 : 10;
    const char *point = skip_digits(hex ? text + 2 : text, base);
    const char *exponent = skip_fraction(point, base);
    const char *end = skip_exponent(exponent, hex ? 'p' : 'e');
    char suffix = g_ascii_tolower(*end);
    bool has_suffix = suffix == 'f' || suffix == 'd';
    if (hex ? end == exponent : end == point && !has_suffix)
        return NULL;
    *numeral =
        (hf_numeral){{text, (size_t)(end - text)}, base, suffix == 'f' ? HF_FLOAT : HF_DOUBLE};
    return has_suffix ? end + 1 : end;
}

static const char *scan_integer(const char *text, hf_numeral *numeral)
{
    unsigned base = has_prefix(text, 'x') ? 16 : 2;
    if ((has_prefix(text, 'x') || has_prefix(text, 'b')) && is_digit(text[2], base))
        text += 2;
    else
        base = text[0] == '0' ? 8 : 10;
    const char *end = skip_digits(text, MAX(base, 10)); /* 09 is one faulty literal, not two. */
    bool has_suffix = g_ascii_tolower(*end) == 'l';
    *numeral = (hf_numeral){{text, (size_t)(end - text)}, base, has_suffix ? HF_LONG : HF_INT};
    return has_suffix ? end + 1 : end;
}

const char *hf_numeral_scan(const char *text, hf_numeral *numeral)
{
    const char *end = scan_real(text, numeral);
    return end ? end : scan_integer(text, numeral);
}

static const char *real_value(const char *digits, hf_type type, bool negative, hf_value *value)
{
    double real = g_ascii_strtod(digits, NULL);
    bool zero = real == 0 && errno != ERANGE;
    *value = round_to(type, negative ? -real : real);
    if (isinf(value->real) || (value->real == 0 && !zero))
        return type == HF_FLOAT ? "is out of the range of a float"
                                : "is out of the range of a double";
    return NULL;
}

static const char *integer_value(const char *digits, hf_numeral numeral, bool negative,
                                 hf_value *value)
{
    char *end = NULL;
    errno = 0;
    uint64_t magnitude = g_ascii_strtoull(digits, &end, numeral.base);
    if (*end != '\0')
        return numeral.base == 8 ? "starts with 0, which makes it octal; leave out the 0"
                                 : "is binary, so its digits must be 0 or 1";
    /* In other bases a literal is a pattern of bits, which may include the sign bit. */
    bool decimal = numeral.base == 10;
    uint64_t int_limit = decimal ? (uint64_t)INT32_MAX + negative : UINT32_MAX;
    uint64_t long_limit = decimal ? (uint64_t)INT64_MAX + negative : UINT64_MAX;
    if (errno == ERANGE || magnitude > long_limit)
        return "is out of the range of a long";
    *value =
        wrap(magnitude > int_limit ? HF_LONG : numeral.type, negative ? -magnitude : magnitude);
    return NULL;
}

const char *hf_numeral_value(hf_numeral numeral, bool negative, hf_value *value)
{
    char *digits = g_malloc0(numeral.digits.size + 1);
    for (size_t from = 0, to = 0; from < numeral.digits.size; from++)
        if (numeral.digits.data[from] != '_')
            digits[to++] = numeral.digits.data[from];
    const char *problem = numeral.type >= HF_FLOAT
                              ? real_value(digits, numeral.type, negative, value)
                              : integer_value(digits, numeral, negative, value);
    g_free(digits);
    return problem;
}

/* hf_type lists the numbers from narrow to wide. */
static hf_type promoted_type(hf_value left, hf_value right)
{
    hf_type wider = MAX(left.type, right.type);
    return MAX(wider, HF_INT);
}

static double as_real(hf_value number, hf_type type)
{
    if (hf_is_real(number))
        return number.real;
    return type == HF_FLOAT ? (float)number.integer : (double)number.integer;
}

hf_relation hf_relate_numbers(hf_value left, hf_value right)
{
    hf_type type = promoted_type(left, right);
    if (type <= HF_LONG) {
        if (left.integer == right.integer)
            return HF_EQUAL;
        return left.integer < right.integer ? HF_LESS : HF_GREATER;
    }
    double a = as_real(left, type);
    double b = as_real(right, type);
    if (isunordered(a, b))
        return HF_DIFFERENT;
    if (a == b)
        return HF_EQUAL;
    return a < b ? HF_LESS : HF_GREATER;
}

/* Unsigned arithmetic wraps as Java's does; signed overflow would be undefined. */
static hf_value calculate_integers(hf_type type, int64_t left, char operation, int64_t right)
{
    switch (operation) {
    case '+':
        return wrap(type, (uint64_t)left + (uint64_t)right);
    case '-':
        return wrap(type, (uint64_t)left - (uint64_t)right);
    case '*':
        return wrap(type, (uint64_t)left * (uint64_t)right);
    default:
        if (right == 0)
            return (hf_value){.type = HF_NULL};
        return wrap(type, right == -1 ? -(uint64_t)left : (uint64_t)(left / right));
    }
}

/* A double is so much wider than a float that rounding twice gives the float operation's result. */
static hf_value calculate_reals(hf_type type, double left, char operation, double right)
{
    switch (operation) {
    case '+':
        return round_to(type, left + right);
    case '-':
        return round_to(type, left - right);
    case '*':
        return round_to(type, left * right);
    default:
        return round_to(type, left / right);
    }
}

hf_value hf_calculate(hf_value left, char operation, hf_value right)
{
    if (!hf_is_number(left) || !hf_is_number(right))
        return (hf_value){.type = HF_NULL};
    hf_type type = promoted_type(left, right);
    if (type <= HF_LONG)
        return calculate_integers(type, left.integer, operation, right.integer);
    return calculate_reals(type, as_real(left, type), operation, as_real(right, type));
}
