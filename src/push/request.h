/* request.h: the headers of a push, as lines that are each ended by a NUL. No I/O. */
#pragma once

#include "base/bytes.h"

/* A control character in value goes as %XX, so that no value can end its line. */
void hf_add_header(GString *headers, hf_bytes name, hf_bytes value);

/* All of first, and those of second whose names are not among them. The caller owns the result. */
GString *hf_join_headers(hf_bytes first, hf_bytes second);
