/* json_writer.h: JSON written straight into a buffer, for texts that grow with the traffic: a
 * json-c tree would cost an allocation for each field and a copy of each body.
 *
 * Every function puts a comma first where one is due. name, the member's, must need no escapes; it
 * is NULL for an element of an array, or after hf_write_name. */
#pragma once

#include "base/json.h"
#include "base/text.h"

/* bracket is '{' or '[' to open, and its match to close. */
void hf_write_open(GString *out, const char *name, char bracket);
void hf_write_close(GString *out, char bracket);

/* A member's name that may be any UTF-8. */
void hf_write_name(GString *out, hf_bytes name);

/* json is a whole value. */
void hf_write_raw(GString *out, const char *name, hf_bytes json);
/* text must be UTF-8. */
void hf_write_string(GString *out, const char *name, hf_bytes text);
void hf_write_base64(GString *out, const char *name, hf_bytes bytes);
/* The same with no name and no quotes. */
void hf_append_base64(GString *out, hf_bytes bytes);
void hf_write_bool(GString *out, const char *name, bool value);
void hf_write_null(GString *out, const char *name);
void hf_write_integer(GString *out, const char *name, int64_t value);
/* In its shortest form, with a fraction or an exponent. value must be finite. */
void hf_write_real(GString *out, const char *name, double value, bool single);
/* As a string, since many readers of JSON would round a number this large. */
void hf_write_id(GString *out, const char *name, uint64_t id);

/* These write nothing for empty text or for 0. */
void hf_write_optional_string(GString *out, const char *name, hf_bytes text);
void hf_write_optional_integer(GString *out, const char *name, int64_t value);
void hf_write_optional_id(GString *out, const char *name, uint64_t id);

/* With no name and no comma: text, which must be UTF-8, in quotes. */
void hf_json_append_string(GString *out, hf_bytes text);
/* The same without the quotes, for any piece of such text. */
void hf_json_append_escaped(GString *out, hf_bytes text);
/* A whole compact JSON text, in printable ASCII: peers disagree on any other byte in a header. */
void hf_json_append_ascii(GString *out, const char *json);
