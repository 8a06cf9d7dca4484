/* belongings.h: what of the registry goes with a tenant to another server.
 *
 * That is its entry, its users, and what has yet to reach its audit log. Owners stay behind, since
 * they would own all that the other server has. So do the token key and the revoked tokens: a user
 * gets a new stamp on the way, which ends every token of theirs. */
#pragma once

#include "base/json.h"
#include "base/runtime.h"

bool hf_is_owner_entry(const char *key, json_object *value);
/* The value that an entry has on the way, which the caller owns; NULL if it stays behind. A NULL
 * tenant stands for any. */
json_object *hf_belonging(hf_runtime *runtime, const char *tenant, const char *key,
                          json_object *value);
