/* units.h: sizes, durations and switches as people type them, in any letter case. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Such as 4096, 512MiB, 1.5G or 100 MB. K, M, G and T alone are powers of 1024. */
bool hf_parse_size(const char *text, int64_t *bytes, hf_err *err);
/* Such as 250ms, 90s, 1.5h, 1h30m or 7d. Only 0 needs no unit. */
bool hf_parse_duration(const char *text, int64_t *milliseconds, hf_err *err);
/* on or off, true or false, yes or no, 1 or 0. */
bool hf_parse_switch(const char *text, bool *on, hf_err *err);
