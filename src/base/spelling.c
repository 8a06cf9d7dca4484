#include "base/spelling.h"

#include <stdint.h>
#include <string.h>

enum { LONGEST_WORD = 255, MOST_SLIPS = 3, LETTERS_PER_SLIP = 3, SHORTEST_BEGINNING = 3 };

static bool same(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

/* How many letters were added, dropped, replaced or swapped with their neighbour. */
static size_t slips(const char *a, size_t a_size, const char *b, size_t b_size)
{
    size_t rows[3][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a_size; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_size; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + !same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_size % 3][b_size];
}

/* Lower is nearer, and SIZE_MAX is too far. A word that was cut short comes after any slip. */
static size_t distance(const char *typed, const char *word)
{
    size_t typed_size = strlen(typed);
    size_t size = strlen(word);
    size_t letters = typed_size - strspn(typed, "-");
    size_t allowed = CLAMP(letters / LETTERS_PER_SLIP, 1, (size_t)MOST_SLIPS);
    size_t longer = MAX(typed_size, size);
    if (longer <= LONGEST_WORD && longer - MIN(typed_size, size) <= allowed) {
        size_t count = slips(typed, typed_size, word, size);
        if (count <= allowed)
            return count;
    }
    bool begins = letters >= SHORTEST_BEGINNING && g_str_has_prefix(word, typed);
    return begins ? MOST_SLIPS + size : SIZE_MAX;
}

bool hf_suggest(const char *typed, const GPtrArray *known, hf_err *err)
{
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (guint i = 0; i < known->len; i++) {
        size_t found = distance(typed, known->pdata[i]);
        if (found < least && strcmp(typed, known->pdata[i]) != 0) {
            least = found;
            nearest = known->pdata[i];
        }
    }
    if (nearest)
        hf_err_set(err, err->code, "%s (did you mean '%s'?)", err->message, nearest);
    return false;
}
