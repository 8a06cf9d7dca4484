/* request.h: the parts of a request that several routes share. */
#pragma once

#include "base/text.h"
#include "core/selector.h"
#include "http/call.h"

/* Either role shows a user the bodies of messages. */
enum { HF_NATIVE_BODY_ROLES = HF_ROLE_PAYLOAD | HF_ROLE_RECEIVE };

/* For what needs a role beyond the route's. The error begins with what. */
bool hf_native_needs(const hf_call *call, hf_roles any_of, const char *what, hf_err *err);

bool hf_native_has_body(const hf_call *call);
/* The body as a JSON object, whatever its Content-Type; no body reads as {}. Unless fields is NULL,
 * any other member is refused. The caller owns the result. */
json_object *hf_native_read_body(const hf_call *call, const char *const *fields, hf_err *err);

/* A query parameter. An empty one, as a form sends for a field left blank, is absent. */
hf_bytes hf_native_query(const hf_call *call, const char *name);
/* The same as a string, which is empty if the parameter is absent. The caller frees it. */
char *hf_native_query_text(const hf_call *call, const char *name, hf_err *err);
/* true or false. *value stays as it is if the parameter is not there. */
bool hf_native_query_flag(const hf_call *call, const char *name, bool *value, hf_err *err);
/* The parameter `limit`: the most that a page holds. */
bool hf_native_read_limit(const hf_call *call, size_t *limit, hf_err *err);

/* Blank text means no selector, and leaves *selector as it is. The caller owns the result. */
bool hf_native_read_selector(hf_bytes text, hf_selector **selector, hf_err *err);
