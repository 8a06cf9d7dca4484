/* selector_list.h: the literals of an IN, a GArray of strings and numbers as hf_value. */
#pragma once

#include "core/value.h"

/* Call it once, after the last literal is added. */
void hf_list_sort(GArray *list);
/* Whether `value = literal` is true for one of them, in logarithmic time. */
bool hf_list_contains(const GArray *list, hf_value value);
