/* properties.h: the header ibm-mq-usr, a comma-separated list of name;value;type.
 * A string is in double quotes, where \" is a quote and \\ a backslash. */
#pragma once

#include "core/message.h"

#define HF_IBM_PROPERTIES "ibm-mq-usr"

/* Common HTTP clients give up on a line of 64 KiB, and by then a taken message is gone. */
enum { HF_IBM_MAX_PROPERTIES_BYTES = 60 * 1024 };

/* Adds the properties of one header line to an encoded list. Repeated names are left for the send
 * to refuse. */
bool hf_ibm_parse_properties(hf_bytes header, GString *properties, hf_err *err);
/* Fills header, which starts empty, in order of name. Leaves out each property that
 * hf_ibm_parse_properties would not read back or that does not fit, and returns their number. */
size_t hf_ibm_format_properties(hf_bytes properties, GString *header);

/* Whether a header can carry text unchanged: it is UTF-8 without control characters. */
bool hf_ibm_is_header_text(hf_bytes text);
