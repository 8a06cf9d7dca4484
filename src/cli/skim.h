/* skim.h: finding the values in JSON text without parsing them, for text that is only passed on.
 * Nothing is checked: malformed text gives pieces of itself. Results point into the text. */
#pragma once

#include "base/bytes.h"

/* Takes the next element off *rest, which at first is a whole array. In an object, names and values
 * take turns. False at the end. */
bool hf_skim_next(hf_bytes *rest, hf_bytes *element);
/* The text of a member's value, a string's quotes included; absent if there is none. */
hf_bytes hf_skim_member(hf_bytes object, const char *name);
/* What lies between a string's quotes, escapes and all; absent for any other value. */
hf_bytes hf_skim_unquote(hf_bytes value);
