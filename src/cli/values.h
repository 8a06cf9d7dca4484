/* values.h: the typed values of options. Each leaves *value as it is if the option was not given,
 * and names the option when it fails. */
#pragma once

#include "server/options.h"

#include <stdint.h>

#define HF_ALL (INT64_MAX - 1)

/* From 1, or HF_ALL for the word "all". */
bool hf_option_count(const hf_options *options, const char *name, int64_t *value, hf_err *err);
bool hf_option_duration(const hf_options *options, const char *name, int64_t *value, hf_err *err);
