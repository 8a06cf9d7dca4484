/* value_json.h: JMS's typed values as JSON, in both directions. A value is a plain JSON scalar.
 * Where that does not tell its type, a second object gives the type under the same name or index.
 */
#pragma once

#include "base/json.h"
#include "core/message.h"

/* Appends the members of values to out, a list of properties. Either object may be NULL. */
bool hf_properties_from_json(json_object *values, json_object *types, GString *out, hf_err *err);
/* Appends a body to out: a map of an object, or a stream of an array. types may be NULL. */
bool hf_items_from_json(json_object *values, json_object *types, GString *out, hf_body_kind *kind,
                        hf_err *err);

static inline bool hf_has_types(json_object *types)
{
    return types && json_object_object_length(types) > 0;
}

/* Each of these writes one value called name, as in base/json_writer.h, and returns the object of
 * its types, or NULL if there is none to tell. The caller frees that. */
GString *hf_properties_to_json(GString *out, const char *name, hf_bytes properties);
GString *hf_items_to_json(GString *out, const char *name, const hf_message *message);

/* Whether message is a map or a stream whose items could be read back from JSON. */
bool hf_has_json_items(const hf_message *message);

/* Appends what text, in base64, stands for. */
bool hf_decode_base64(hf_bytes text, GString *out);
