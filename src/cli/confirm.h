/* confirm.h: asking before something is destroyed. */
#pragma once

#include "server/options.h"

/* Declares --yes. */
void hf_confirm_declare(hf_options *options);
/* Whether a person is there to see a question and answer it, and has not given --yes. */
bool hf_should_confirm(const hf_options *options);
/* Asks "Delete WHAT for good?", and fails unless the answer is yes. */
bool hf_confirm_deletion(hf_err *err, const char *format, ...) G_GNUC_PRINTF(2, 3);
