/* value.h: a typed value of a JMS property or header. */
#pragma once

#include "base/bytes.h"

/* The numbers are stored. */
typedef enum {
    HF_NULL,
    HF_BOOLEAN,
    HF_BYTE,
    HF_SHORT,
    HF_INT,
    HF_LONG,
    HF_FLOAT,
    HF_DOUBLE,
    HF_STRING,
    HF_CHAR, /* This and the next are only for the items of a body. */
    HF_BINARY
} hf_type;

typedef struct {
    hf_type type;
    union {
        bool boolean;
        int64_t integer; /* HF_BYTE to HF_LONG, and the code point of HF_CHAR. */
        double real;     /* HF_FLOAT and HF_DOUBLE. */
        hf_bytes string; /* Borrowed. UTF-8, unless it is HF_BINARY. */
    };
} hf_value;

static inline bool hf_is_integer(hf_value value)
{
    return value.type >= HF_BYTE && value.type <= HF_LONG;
}

static inline bool hf_is_real(hf_value value)
{
    return value.type == HF_FLOAT || value.type == HF_DOUBLE;
}

/* An HF_CHAR for UTF-8, where half of a surrogate pair has to be U+FFFD. */
static inline gunichar hf_shown_char(hf_value value)
{
    return g_unichar_validate((gunichar)value.integer) ? (gunichar)value.integer : 0xfffd;
}
