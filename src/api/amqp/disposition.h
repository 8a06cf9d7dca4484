/* disposition.h: trimming a disposition before the engine has it. The engine copies the frame's
 * state into every delivery of its range, so one long error could take gigabytes. */
#pragma once

#include "base/bytes.h"

/* frame is a disposition that has passed hf_amqp_frame_read. Returns it, or its like in space, with
 * no more of its state than the broker reads. Sets rejection to the error that it gave, as short
 * UTF-8, or to nothing. */
hf_bytes hf_amqp_trim_disposition(hf_bytes frame, GString *space, GString *rejection);
