/* subscriptions.h: subscriptions as parts of a queue's or a topic's JSON. */
#pragma once

#include "access/user.h"

/* Writes the count of subscriptions, an array of hf_subscription, and the first `most` of them,
 * into an object that is open. */
void hf_native_write_subscriptions(GString *out, const hf_user *user,
                                   const GPtrArray *subscriptions, size_t most);
