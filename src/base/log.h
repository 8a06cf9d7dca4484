/* log.h: one line an event on standard error. Any thread. */
#pragma once

#include <glib.h>

typedef enum { HF_LOG_INFO, HF_LOG_WARNING, HF_LOG_ERROR, HF_LOG_NOTHING } hf_log_level;

/* Control characters are escaped, so users' text cannot forge a line. Never pass a secret. */
void hf_log(hf_log_level level, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Drops events below level. Call before any thread starts. */
void hf_log_set_level(hf_log_level level);
