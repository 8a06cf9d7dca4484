/* json.h: json-c, held to RFC 8259, and typed access to the members of an object. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#include <json-c/json.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

enum { HF_JSON_MAX_DEPTH = 32, HF_JSON_MAX_VALUES = 1000000 };

/* Parses one JSON object; a byte order mark before it is skipped. Refuses what json-c would take
 * or change in silence: invalid UTF-8, lone surrogates, NaN, integers beyond 64 bits, NUL in a
 * name, a repeated name. The error gives the position. The caller owns the result. */
json_object *hf_json_parse_object(hf_bytes text, hf_err *err);
json_object *hf_json_parse_array(hf_bytes text, hf_err *err);
/* One of several objects that share HF_JSON_MAX_VALUES. *values counts them, from 0. */
json_object *hf_json_parse_counted(hf_bytes text, size_t *values, hf_err *err);

/* Compact text, borrowed from value. */
hf_bytes hf_json_text(json_object *value);

/* Fails on the first member of object that is not among names, which ends with NULL. */
bool hf_json_allow_only(json_object *object, const char *const *names, hf_err *err);

/* Each getter leaves *value as it is when the member is absent or null, and fails, naming the
 * member, when it has another type or is out of range. Results are borrowed from object; strings
 * are followed by a NUL but may hold one too. */
bool hf_json_get_bool(json_object *object, const char *name, bool *value, hf_err *err);
bool hf_json_get_integer(json_object *object, const char *name, int64_t min, int64_t max,
                         int64_t *value, hf_err *err);
bool hf_json_get_real(json_object *object, const char *name, double min, double max, double *value,
                      hf_err *err);
bool hf_json_get_string(json_object *object, const char *name, hf_bytes *value, hf_err *err);
bool hf_json_get_array(json_object *object, const char *name, json_object **value, hf_err *err);
bool hf_json_get_object(json_object *object, const char *name, json_object **value, hf_err *err);

/* A string value's bytes. */
hf_bytes hf_json_bytes(json_object *string);
/* text must be UTF-8. Absent text gives NULL, which is JSON's null. */
json_object *hf_json_string(hf_bytes text);
/* Prints in its shortest form, with a fraction or an exponent. value must be finite. */
json_object *hf_json_real(double value, bool single);
/* Adds a member that object does not have yet. Takes value; name must outlive object. */
void hf_json_add(json_object *object, const char *name, json_object *value);
