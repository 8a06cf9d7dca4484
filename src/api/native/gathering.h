/* gathering.h: the other nodes' share of a scrape. They are asked side by side, as the caller.
 *
 * A tenant's samples are taken from the first node to give any, so that they appear once even while
 * it changes hands. A node's own samples gain the label `node`. */
#pragma once

#include "api/native/exposition.h"
#include "http/call.h"

typedef struct hf_gathering hf_gathering;

/* Adds to out, and runs wake when hf_gathering_advance is worth calling. With `only`, it asks no
 * node but the one that reports on that tenant, and does not say which nodes have answered. */
hf_gathering *hf_gathering_start(const hf_call *call, const hf_tenant *only, hf_exposition *out,
                                 hf_task *wake);
/* At any time. Accepts NULL. */
void hf_gathering_free(hf_gathering *self);

/* Takes in a slice. Returns whether each node has finished, has failed or has been silent too long.
 */
bool hf_gathering_advance(hf_gathering *self);
bool hf_gathering_has(const hf_gathering *self, const hf_tenant *tenant);
