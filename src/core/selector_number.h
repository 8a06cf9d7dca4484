/* selector_number.h: numbers as Java writes, promotes and computes them. */
#pragma once

#include "core/value.h"

/* A numeric literal without its sign, which decides whether it is in range. */
typedef struct {
    hf_bytes digits; /* With any point, exponent and underscores, and the 0x of a real. */
    unsigned base;
    hf_type type; /* HF_INT stands for any integer with no suffix. */
} hf_numeral;

/* Reads the longest literal at the start of text, which is a digit, or a point and a digit.
 * text is NUL-terminated. Returns where the literal ends. */
const char *hf_numeral_scan(const char *text, hf_numeral *numeral);
/* Returns NULL, or what is wrong, in words that can follow the literal. */
const char *hf_numeral_value(hf_numeral numeral, bool negative, hf_value *value);

/* How two values stand to each other. These are bits, so a comparison is the set that it accepts.
 */
typedef enum {
    HF_UNLIKE = 0, /* Of types that do not compare. */
    HF_LESS = 1,
    HF_EQUAL = 2,
    HF_GREATER = 4,
    HF_SAME = 8,       /* Of types with no order. */
    HF_DIFFERENT = 16, /* Of types with no order, or with a NaN. */
} hf_relation;

hf_relation hf_relate_numbers(hf_value left, hf_value right);

/* operation is '+', '-', '*' or '/'. Gives NULL for an operand that is not a number, and for an
 * integer divided by zero. */
hf_value hf_calculate(hf_value left, char operation, hf_value right);

static inline bool hf_is_number(hf_value value)
{
    return hf_is_integer(value) || hf_is_real(value);
}
