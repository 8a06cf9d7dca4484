/* reach.h: what a user may see often points to a destination that they may not, as a queue does to
 * its dead-letter queue, or a dead letter to its origin. Such a name reads as three stars. */
#pragma once

#include "access/user.h"
#include "core/policy.h"

/* name itself, unless it lies beyond the user's reach. NULL stays NULL. */
const char *hf_shown_name(const hf_user *user, const char *name);
hf_bytes hf_shown_bytes(const hf_user *user, hf_bytes name);

hf_policy hf_shown_policy(const hf_user *user, const hf_policy *policy);
/* The same for each name that text gives as queue 'NAME' or "queue":"NAME", or as a store or a
 * topic. The caller frees the result. */
char *hf_shown_text(const hf_user *user, hf_bytes text);
