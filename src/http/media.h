/* media.h: the parts of a Content-Type header that a broker cares about. */
#pragma once

#include "base/bytes.h"

/* Both point into the header. */
typedef struct {
    hf_bytes type;    /* Such as "text/plain", in the sender's letter case. */
    hf_bytes charset; /* Without quotes. Absent if there is none. */
} hf_media_type;

/* An absent header gives an absent type. */
hf_media_type hf_media_type_parse(hf_bytes header);
/* The q of one range in an Accept header: 1 if it has none, and -1 unless it is from 0 to 1. */
double hf_media_quality(hf_bytes range);
/* Whether text of this type can be taken as UTF-8: it names no charset, UTF-8 or US-ASCII. */
bool hf_media_is_utf8(hf_media_type media);
