/* serve.h: the server's life.
 *
 * Start: lock the data directory, recover the broker, create what a first start needs, listen.
 * Stop, on SIGTERM or SIGINT: the same in reverse, finishing the calls in flight first. A second
 * signal ends the process at once, which is as safe as any other crash. */
#pragma once

#include "server/settings.h"

/* Returns true after a signal has stopped it, and false if it could not start. */
bool hf_serve(const hf_settings *settings, hf_err *err);
