/* charset.h: text in another character set than UTF-8. Any thread. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* text in UTF-8, or NULL with HF_E_CHARSET. The caller frees it. */
GString *hf_convert_to_utf8(hf_bytes text, hf_bytes charset, hf_err *err);
