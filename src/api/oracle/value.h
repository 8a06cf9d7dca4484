/* value.h: typed values as Java writes them, in properties and in maps and streams. Any thread. */
#pragma once

#include "base/error.h"
#include "core/value.h"

/* "boolean", "int", "bytes" and so on. type must not be HF_NULL. */
const char *hf_oracle_type_name(hf_type type);
/* In any letter case; HF_NULL if there is no such type. */
hf_type hf_oracle_type_named(hf_bytes name);

/* The value borrows from text, or from space, which it overwrites. */
bool hf_oracle_parse_value(hf_type type, hf_bytes text, GString *space, hf_value *value,
                           hf_err *err);
/* Appends its text. */
void hf_oracle_format_value(GString *out, hf_value value);

/* Appends the bytes. The digits must be in upper case. */
bool hf_oracle_parse_hex(hf_bytes digits, GString *out);
