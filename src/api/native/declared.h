/* declared.h: reading a definition, as its own route and /apply both do. */
#pragma once

#include "core/topic.h"
#include "http/call.h"

/* Sets the fields that changes names. A dead-letter place must be within the caller's reach. */
bool hf_native_update_policy(const hf_call *call, hf_policy *policy, json_object *changes,
                             hf_err *err);

/* All of conf but its name. It borrows from fields. */
bool hf_native_read_subscription(json_object *fields, hf_subscription_conf *conf, hf_err *err);
