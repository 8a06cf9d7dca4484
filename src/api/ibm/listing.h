/* listing.h: an answer with an entry for each of any number of objects, made in slices. */
#pragma once

#include "api/ibm/attributes.h"
#include "api/ibm/dialect.h"
#include "core/topic.h"

typedef struct hf_ibm_listing hf_ibm_listing;

/* Moves the listing's cursor to the next object, and offers it if the caller is to see it. Returns
 * false if there is none. */
typedef bool hf_ibm_step(hf_ibm_listing *listing);

struct hf_ibm_listing {
    hf_call *call;
    hf_ibm_step *step;
    const char *pattern; /* For hf_ibm_fits. */
    hf_ibm_view view;
    const char *opening; /* Of the answer, up to the first entry. */
    void (*write)(hf_ibm_listing *listing, const void *facts);
    /* Completes text; or else answers the call itself, and returns false. */
    bool (*finish)(hf_ibm_listing *listing);
    const void *data; /* This and the next are for those two. */
    bool json;

    GString *text; /* What this slice adds to the answer. */
    hf_spool answer;
    size_t count;
    char after[HF_MAX_NAME_LENGTH + 1], after_client_id[HF_MAX_NAME_LENGTH + 1]; /* The cursor. */
    hf_task task;
};

/* Starts a copy of plan, whose first group is filled in. It lives as long as the call. */
void hf_ibm_list_objects(const hf_ibm_listing *plan);
/* Writes an entry for the object, if its name fits the pattern and the view admits it. */
void hf_ibm_offer(hf_ibm_listing *listing, hf_bytes name, const void *facts);
