/* table.h: JSON laid out for people, on standard output. */
#pragma once

#include "base/json.h"

typedef struct {
    const char *heading;
    const char *member;
} hf_column;

/* A line for each object in the array rows. The first column is aligned left, the others right. */
bool hf_print_table(json_object *rows, const hf_column *columns, size_t count, hf_err *err);
/* A line for each value in object, with those of the objects within it indented. */
bool hf_print_members(json_object *object, hf_err *err);
