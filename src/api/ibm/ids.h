/* ids.h: message and correlation ids as each version spells them. Every id that is shown selects
 * its message when it is given back. IBM takes an id of all zeros to mean none. */
#pragma once

#include "api/ibm/dialect.h"
#include "core/ids.h"
#include "core/selector.h"

/* Whether a subscription fills the call's queue. There a published copy goes by the id that its
 * publisher was told, which takes a search to find. Elsewhere it goes by the id of the copy, so
 * that a made id is always looked up at once. */
bool hf_ibm_is_subscribed(const hf_call *call);

/* Each result is kept in space or borrowed from the arguments, and is absent for none. */

/* A binary id without its prefix before version 3. */
hf_bytes hf_ibm_show_binary_id(hf_ibm_version version, const hf_binary_id *id);
/* subscribed is as hf_ibm_is_subscribed says of the message's queue. */
hf_bytes hf_ibm_show_message_id(hf_ibm_version version, const hf_queued *queued, bool subscribed,
                                hf_binary_id *space);
hf_bytes hf_ibm_show_correlation_id(hf_ibm_version version, hf_bytes stored, hf_binary_id *space);
/* Gives the form that is stored. The error calls the value what. */
bool hf_ibm_parse_correlation_id(hf_ibm_version version, hf_bytes text, const char *what,
                                 hf_binary_id *space, hf_bytes *stored, hf_err *err);

/* What the parameters messageId and correlationId ask for. The caller owns *selector, which is
 * NULL for any message. */
bool hf_ibm_select_ids(const hf_call *call, hf_selector **selector, hf_err *err);
