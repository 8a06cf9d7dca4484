/* listeners.h: message push listeners. They are those of push/push.h, in Oracle's words. */
#pragma once

#include "push/format.h"

extern const hf_push_format hf_oracle_push_format;
