/* receive.h: taking messages to standard output. */
#pragma once

#include "cli/command.h"

/* Leases the entry with that key, writes it out, and only then deletes it. */
bool hf_take_entry(const hf_invocation *call, const char *store, const char *key, hf_err *err);
