/* spelling.h: what someone who mistyped a word may have meant. */
#pragma once

#include "base/error.h"

/* Adds " (did you mean 'WORD'?)" to the message, if one of the strings in known is near to typed.
 * Returns false, for a caller that is failing. */
bool hf_suggest(const char *typed, const GPtrArray *known, hf_err *err);
