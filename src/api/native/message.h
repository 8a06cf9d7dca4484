/* message.h: a message in the native API's JSON, in both directions. */
#pragma once

#include "base/json.h"
#include "core/lease.h"

/* Text if it is UTF-8 and its content type says text/..., JSON or XML; otherwise bytes. */
hf_body_kind hf_native_body_kind(const hf_message *message);

/* Adds the members of object to properties, a list for hf_message. */
bool hf_native_read_properties(json_object *object, GString *properties, hf_err *err);

/* Writes queued as one object. details, hf_detail bits, says which of the body and the attempts to
 * include. receipt may be NULL. */
void hf_native_write_message(GString *out, const hf_queued *queued, unsigned details,
                             const hf_receipt *receipt);
void hf_native_write_receipt(GString *out, const char *name, hf_receipt receipt);
