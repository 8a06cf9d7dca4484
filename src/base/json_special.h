/* json_special.h: the scan that reading and writing a JSON string share. */
#pragma once

#include "base/bytes.h"

#include <limits.h>

/* The first byte that a string cannot hold as it is, or end. Bodies pass through here, so it tests
 * eight at a time: subtracting sets the top bit of the first byte that is less. */
static inline const char *hf_json_find_special(const char *at, const char *end)
{
    const uint64_t each = UINT64_C(0x0101010101010101);
    for (uint64_t word; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        word = GUINT64_FROM_LE(word);
        uint64_t less =
            (word - each * ' ') | ((word ^ each * '"') - each) | ((word ^ each * '\\') - each);
        uint64_t found = less & ~word & each * 0x80;
        if (found)
            return at + __builtin_ctzll(found) / CHAR_BIT;
    }
    while (at < end && (uint8_t)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return at;
}
