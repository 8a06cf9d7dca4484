/* config_file.h: the syntax of a config file: UTF-8 lines of `key = value`.
 * A "#" starts a comment at the start of a line or after a blank, unless the value is in quotes. */
#pragma once

#include "base/error.h"

/* key is in lower case, with hyphens for underscores. */
typedef bool hf_config_entry(void *context, const char *key, const char *value, hf_err *err);

/* Passes each entry on, and stops at the first failure, which gains the path and the line. */
bool hf_config_file_read(const char *path, hf_config_entry *entry, void *context, hf_err *err);
