/* target.h: a request's path and query, split and then percent-decoded. */
#pragma once

#include "http/call.h"

enum { HF_MAX_SEGMENTS = 16, HF_MAX_QUERY_PARAMETERS = 512 };

typedef struct {
    hf_bytes path; /* As it was sent. */
    /* Without the empty one after a trailing slash. They lie in one run of bytes, with a slash
     * between each two. Of a longer path, the last but one holds all that there is no room for. */
    hf_bytes segments[HF_MAX_SEGMENTS];
    size_t segment_count;
    GArray *queries;  /* Of hf_field. */
    GString *decoded; /* Holds the pieces that decoding changed. */
} hf_target;

void hf_target_init(hf_target *target);
void hf_target_clear(hf_target *target);
void hf_target_reset(hf_target *target);

/* Borrows text. Even when it fails the segments are there, to tell whose refusal is due. */
bool hf_target_parse(hf_target *target, hf_bytes text, hf_err *err);
