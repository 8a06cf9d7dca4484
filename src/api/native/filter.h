/* filter.h: from the ways in which a request names messages to the core's one filter. */
#pragma once

#include "core/browse.h"
#include "http/call.h"

/* Reads an id, or the messageId that was made from one. */
bool hf_native_parse_id(const hf_call *call, hf_bytes text, uint64_t *id);

/* Joins a user's own selector, which may be blank, and terms, which may be empty. With neither,
 * *selector stays NULL. The caller owns the result. */
bool hf_native_join_selector(hf_bytes own, const GString *terms, hf_selector **selector,
                             hf_err *err);

/* Adds the bit of each state in a list with commas, which may be absent. */
bool hf_native_read_states(hf_bytes list, unsigned *states, hf_err *err);

/* Reads the filters of every listing: a route has already refused those that are not its own. The
 * caller owns filter's selector, even after a failure. */
bool hf_native_read_filter(const hf_call *call, hf_filter *filter, hf_err *err);

/* The selector for the path's {id}. It fails as hf_native_fail_no_message does. */
hf_selector *hf_native_select_by_path(const hf_call *call, hf_err *err);
/* Says that the path's destination lacks the message {id}. */
bool hf_native_fail_no_message(const hf_call *call, hf_err *err);
