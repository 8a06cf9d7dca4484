/* output.h: standard output. Nothing is buffered, so a call that succeeds has written it all. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

bool hf_write(hf_bytes bytes, hf_err *err);
/* The same, with a line break after it. */
bool hf_print(hf_bytes line, hf_err *err);
/* Makes what was written durable, if it went to a file. */
bool hf_sync_output(hf_err *err);

/* text with its control characters escaped, so that it cannot steer a terminal. The caller frees
 * it. */
char *hf_printable(hf_bytes text);
