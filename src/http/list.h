/* list.h: header values that are lists, such as "a=1; b=\"two\"". */
#pragma once

#include "base/bytes.h"

/* Returns what comes before the first separator, and leaves in *rest what follows it. *rest is
 * absent once the last piece has been taken. */
hf_bytes hf_cut(hf_bytes *rest, char separator);

/* The value of name, in any letter case, among semicolon-separated name=value pairs: a media type's
 * parameters, or cookies. Without blanks or quotes; absent if there is none. */
hf_bytes hf_list_value(hf_bytes pairs, hf_bytes name);
