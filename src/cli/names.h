/* names.h: the names of the things on a server, for suggestions and for completion. */
#pragma once

#include "cli/client.h"

/* The first 10,000 in that collection, such as "queues". prefix, which may be NULL, is only a hint.
 * If the server does not tell, there are none. The caller owns the result. */
GPtrArray *hf_fetch_names(hf_client *client, const char *collection, const char *prefix);

/* If err says that a queue or the like is missing, adds the name that may have been meant. */
void hf_suggest_name(hf_client *client, hf_err *err);
