/* values.h: the typed values of options. Each leaves *value as it is if the option was not given,
 * and names the option when it fails. */
#pragma once

#include "server/options.h"

#include <stdint.h>

bool hf_option_duration(const hf_options *options, const char *name, int64_t *value, hf_err *err);
bool hf_option_integer(const hf_options *options, const char *name, int64_t min, int64_t max,
                       int64_t *value, hf_err *err);
