/* listing.h: answering with one page of a tenant's definitions or clients. It runs in slices, since
 * any number of them may lie between two that a user may see. */
#pragma once

#include "http/call.h"

typedef struct {
    const char *name; /* Of the array. */
    /* The first item after position, or NULL. It moves position, which is a cursor, to that item.
     */
    const void *(*next)(const hf_call *call, GString *position);
    /* Optional: whether the user may see it. */
    bool (*admits)(const hf_call *call, const void *item);
    /* Writes it as one object. Returns how many other things that had to look at. */
    size_t (*write)(GString *out, const hf_call *call, const void *item);
} hf_listing_form;

/* Ends a handler. It begins at the request's cursor. form must be static. */
bool hf_native_reply_listing(hf_call *call, const hf_listing_form *form, hf_err *err);
