/* ids.h: message and correlation ids as each version spells them. Every id that is shown selects
 * its message when it is given back. IBM takes an id of all zeros to mean none. */
#pragma once

#include "api/ibm/dialect.h"
#include "core/ids.h"
#include "core/selector.h"

/* Each result is kept in space or borrowed from the arguments, and is absent for none. */

/* A binary id without its prefix before version 3. */
hf_bytes hf_ibm_show_binary_id(hf_ibm_version version, const hf_binary_id *id);
hf_bytes hf_ibm_show_message_id(hf_ibm_version version, const hf_queued *queued,
                                hf_binary_id *space);
hf_bytes hf_ibm_show_correlation_id(hf_ibm_version version, hf_bytes stored, hf_binary_id *space);
/* Gives the form that is stored. The error calls the value what. */
bool hf_ibm_parse_correlation_id(hf_ibm_version version, hf_bytes text, const char *what,
                                 hf_binary_id *space, hf_bytes *stored, hf_err *err);

/* What the parameters messageId and correlationId ask for. The caller owns *selector, which is
 * NULL for any message. */
bool hf_ibm_select_ids(const hf_call *call, hf_selector **selector, hf_err *err);
