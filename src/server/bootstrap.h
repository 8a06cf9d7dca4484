/* bootstrap.h: what must exist before anyone can be served: a tenant, and the user `admin`. */
#pragma once

#include "access/access.h"
#include "server/loop.h"
#include "server/settings.h"

/* Creates what is missing, and runs loop until it is on disk. On a first start admin's password is
 * HOLDFAST_ADMIN_PASSWORD, or else a random one that is saved in the data directory. */
bool hf_bootstrap(hf_loop *loop, hf_broker *broker, hf_access *access, const hf_settings *settings,
                  hf_err *err);
