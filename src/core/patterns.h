/* patterns.h: values filed under patterns of topics, in a tree of levels. A look-up follows every
 * branch that could match at once, so no pattern can make it backtrack. */
#pragma once

#include "base/bytes.h"

typedef struct hf_patterns hf_patterns;

hf_patterns *hf_patterns_new(void);
void hf_patterns_free(hf_patterns *patterns);

/* link, whose data is the value, must stay where it is until it is removed. */
void hf_patterns_add(hf_patterns *patterns, hf_bytes pattern, GList *link);
void hf_patterns_remove(hf_patterns *patterns, hf_bytes pattern, GList *link);

/* These append values to found: of the patterns that match topic, or of that very pattern. */
void hf_patterns_match(hf_patterns *patterns, hf_bytes topic, GPtrArray *found);
void hf_patterns_find(hf_patterns *patterns, hf_bytes pattern, GPtrArray *found);

bool hf_has_wildcard(hf_bytes pattern);

enum { HF_MAX_SAMPLED_WILDCARDS = 4 };

/* A topic for each shape that pattern can take, since each '#' may stand for levels or for none.
 * A wildcard is filled in with a byte that no UTF-8 has, and so only a wildcard can match. NULL if
 * it is no valid pattern, or has more '#' than the limit above. The caller owns the result. */
GPtrArray *hf_pattern_samples(hf_bytes pattern);
