/* times.h: moments as people type and read them, in the local time zone unless they name one. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* A date with or without a time of day, epoch milliseconds, or a duration, which means that long
 * ago. Refuses what has two readings, such as 03/04/2027. */
bool hf_parse_time(const char *text, int64_t *epoch_ms, hf_err *err);
/* ISO 8601, to the second. The caller frees it. */
char *hf_format_time(int64_t epoch_ms);
