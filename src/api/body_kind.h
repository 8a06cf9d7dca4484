/* body_kind.h: telling text from bytes where a protocol does not. */
#pragma once

#include "core/message.h"

/* HF_BODY_TEXT for UTF-8 whose content type is text, JSON or XML; otherwise HF_BODY_BYTES.
 * Sets known_utf8 for text. */
hf_body_kind hf_body_kind_of(hf_message *message);
