/* policy.h: a queue's policy as options. The server checks the fields and their ranges. */
#pragma once

#include "base/json.h"
#include "server/options.h"

void hf_policy_options_declare(hf_options *options);
/* The object that --policy gives, or an empty one, with the fields that other options set. The
 * caller owns the result. */
json_object *hf_policy_from_options(const hf_options *options, hf_err *err);
