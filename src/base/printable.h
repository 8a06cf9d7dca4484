/* printable.h: users' text, made safe for a terminal or a log. */
#pragma once

#include "base/bytes.h"

typedef enum {
    HF_ONE_LINE,
    HF_MANY_LINES, /* Keeps line ends and tabs. */
    HF_JSON_TEXT,  /* For JSON, which then still means the same. */
} hf_text_form;

/* text with escapes for control characters, for those that reorder or break a line, and for bytes
 * that are not UTF-8. The caller frees it. */
char *hf_printable_as(hf_bytes text, hf_text_form form);

static inline char *hf_printable(hf_bytes text)
{
    return hf_printable_as(text, HF_ONE_LINE);
}
