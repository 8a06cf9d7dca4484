/* order.h: the body of a move or a retry. Only a body with no selecting field at all takes the
 * whole queue: one that is empty, null or misspelt is refused. */
#pragma once

#include "core/browse.h"
#include "http/call.h"

typedef struct {
    json_object *body; /* Owned; the bytes below point into it. */
    hf_bytes source, target;
    hf_bytes one_id; /* A message that must exist. With it, filter is zeroed. */
    hf_filter filter;
    GArray *ids; /* Behind filter. */
} hf_sap_order;

/* Fills in order from its body. Fails with HF_E_INVALID or HF_E_BAD_SELECTOR. */
bool hf_sap_read_order(hf_sap_order *order, const hf_call *call, bool moves, hf_err *err);
void hf_sap_order_clear(hf_sap_order *order);
