/* progress.h: a line on standard error that follows long work. Only a terminal gets it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *activity; /* Such as "importing". Borrowed. */
    int64_t total;        /* 0 if it is not known. */
    bool is_wanted;
    int64_t began_us, drawn_us;
} hf_progress;

hf_progress hf_progress_begin(const char *activity, int64_t total);
/* Draws the line, at most ten times a second. */
void hf_progress_update(hf_progress *progress, int64_t done);
/* Takes the line away. */
void hf_progress_end(hf_progress *progress);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(hf_progress, hf_progress_end)
