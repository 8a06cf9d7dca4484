/* config_file.h: the syntax of a config file: UTF-8 lines of `key = value`.
 * A "#" starts a comment at the start of a line or after a blank, unless the value is in quotes. */
#pragma once

#include "base/error.h"

/* Each is given the number of its line. */
typedef struct {
    /* key is in lower case, with hyphens for underscores. */
    bool (*entry)(void *context, const char *key, const char *value, size_t line, hf_err *err);
    /* For a line `[title]`. If this is NULL, the only such line is `[holdfast]`, and is skipped. */
    bool (*section)(void *context, const char *title, size_t line, hf_err *err);
    void *context;
} hf_config_reader;

/* Stops at the first failure, which gains the path and the line. A NULL path is standard input. */
bool hf_config_file_read(const char *path, const hf_config_reader *reader, hf_err *err);
