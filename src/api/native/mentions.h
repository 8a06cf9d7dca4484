/* mentions.h: the filter `mentions`, for someone who knows a number but not where it was put. */
#pragma once

#include "core/message.h"
#include "http/call.h"

bool hf_native_check_mentions(const hf_call *call, hf_err *err);
/* Whether each word of that parameter, if it is given, is part of a header or a property. */
bool hf_native_is_mentioned(const hf_call *call, const hf_queued *queued);
