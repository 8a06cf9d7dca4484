/* scopes.h: SAP's OAuth scopes. An OAuth client is an ordinary user, and a scope is another name
 * for one of their roles. */
#pragma once

#include "access/user.h"

/* Reads a list of scopes, separated by blanks, all of which user must have. */
bool hf_sap_parse_scopes(hf_bytes list, const hf_user *user, hf_roles *roles, hf_err *err);
/* The scopes that user has among roles, under both of their names. The caller frees the result. */
char *hf_sap_format_scopes(const hf_user *user, hf_roles roles);
