/* definitions.h: JSON objects that the layers above keep in a tenant's journal, such as listeners.
 * They are all in memory. The rules in tenant.h apply; a tenant that is not serving has none. */
#pragma once

#include "core/audit.h"

enum { HF_MAX_DEFINITION_BYTES = 256 * 1024 };

/* Borrowed until control returns to the loop, and not to be modified; NULL if there is none. */
json_object *hf_definition_get(const hf_tenant *tenant, const char *key);
/* The first key that begins with prefix and sorts after `after` (NULL to start), or NULL. */
const char *hf_definition_next(const hf_tenant *tenant, const char *prefix, const char *after);

/* Copies value; NULL removes the key. event goes in the audit log. */
bool hf_definition_put(hf_tenant *tenant, const char *key, json_object *value,
                       const hf_actor *actor, const hf_event *event, hf_err *err);
