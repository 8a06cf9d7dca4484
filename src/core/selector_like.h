/* selector_like.h: the pattern of a LIKE. Matching never backtracks. */
#pragma once

#include "base/bytes.h"

/* What the patterns of one selector may cost together. A search is at most one pass over a value:
 * a pattern needs one if it has plain text between two %, and one for every 64 bytes of each
 * stretch between two % that has a _. */
#define HF_SELECTOR_MAX_SEARCHES 256

typedef struct hf_like hf_like;

/* pattern is UTF-8; escape is one character, or empty. Adds the pattern's cost to *searches.
 * Returns NULL and sets *problem if an escape is misplaced or the sum passes the limit. */
hf_like *hf_like_new(hf_bytes pattern, hf_bytes escape, size_t *searches, const char **problem);
/* Accepts NULL. */
void hf_like_free(hf_like *like);

bool hf_like_matches(const hf_like *like, hf_bytes text);
