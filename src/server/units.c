#include "server/units.h"

#include "base/text.h"

#include <math.h>

/* A word and what it is worth. A table of them ends with a NULL name. */
typedef struct {
    const char *name;
    double worth;
} word;

static const word size_units[] = {
    {"", 1},       {"B", 1},        {"K", 0x1p10},   {"KiB", 0x1p10}, {"kB", 1e3},
    {"M", 0x1p20}, {"MiB", 0x1p20}, {"MB", 1e6},     {"G", 0x1p30},   {"GiB", 0x1p30},
    {"GB", 1e9},   {"T", 0x1p40},   {"TiB", 0x1p40}, {"TB", 1e12},    {NULL, 0},
};
static const word time_units[] = {
    {"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"min", 60e3}, {"h", 3600e3}, {"d", 86400e3}, {NULL, 0},
};
static const word switches[] = {
    {"on", 1},    {"true", 1}, {"yes", 1}, {"1", 1},  {"off", 0},
    {"false", 0}, {"no", 0},   {"0", 0},   {NULL, 0},
};

/* Every whole number up to this is exact as a double. */
static const double largest_quantity = 0x1p53;

static const word *find_word(const word *words, hf_bytes name)
{
    for (; words->name; words++)
        if (hf_equal_ignoring_case(hf_text(words->name), name))
            return words;
    return NULL;
}

/* Takes a number and its unit off the front of *text, and adds their product to *sum. */
static bool take_quantity(const char **text, const word *units, double *sum)
{
    g_autofree char *digits = g_strndup(*text, strspn(*text, "0123456789."));
    char *end = NULL;
    double number = g_ascii_strtod(digits, &end);
    if (end == digits || *end)
        return false;

    hf_bytes name = {*text + strlen(digits), 0};
    name.data += strspn(name.data, " ");
    while (g_ascii_isalpha(name.data[name.size]))
        name.size++;
    const word *unit = find_word(units, name);
    if (!unit)
        return false;

    *text = name.data + name.size + strspn(name.data + name.size, " ");
    *sum += number * unit->worth;
    return *sum <= largest_quantity;
}

bool hf_parse_size(const char *text, int64_t *bytes, hf_err *err)
{
    const char *rest = text;
    double sum = 0;
    if (!take_quantity(&rest, size_units, &sum) || *rest)
        return hf_fail(err, HF_E_INVALID, "'%.100s' is not a size such as 512MiB or 2GB", text);
    *bytes = llround(sum);
    return true;
}

bool hf_parse_duration(const char *text, int64_t *milliseconds, hf_err *err)
{
    double sum = 0;
    if (!g_str_equal(text, "0")) {
        const char *rest = text;
        do {
            if (!take_quantity(&rest, time_units, &sum))
                return hf_fail(err, HF_E_INVALID,
                               "'%.100s' is not a duration such as 90s or 1h30m; "
                               "the units are ms, s, m, h and d",
                               text);
        } while (*rest);
    }
    *milliseconds = llround(sum);
    return true;
}

bool hf_parse_switch(const char *text, bool *on, hf_err *err)
{
    const word *found = find_word(switches, hf_text(text));
    if (!found)
        return hf_fail(err, HF_E_INVALID, "'%.100s' is neither on nor off", text);
    *on = found->worth > 0;
    return true;
}
