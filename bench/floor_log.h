/* floor_log.h: the one pre-written file that a floor appends to, round and round. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* Ends the program, naming what and errno, unless condition holds. */
static inline void require(bool condition, const char *what)
{
    if (condition)
        return;
    perror(what);
    exit(EXIT_FAILURE);
}

void log_prepare(const char *path);
/* Writes and syncs. */
void log_append(const char *bytes, size_t size);
