/* log.h: one line an event on standard error. Any thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum { HF_LOG_INFO, HF_LOG_WARNING, HF_LOG_ERROR, HF_LOG_NOTHING } hf_log_level;

/* By level. Ends with NULL. */
extern const char *const hf_log_level_names[];

/* Control characters are escaped, so users' text cannot forge a line. Never pass a secret. */
void hf_log(hf_log_level level, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Call these two before any thread starts. */

/* Drops events below level. */
void hf_log_set_level(hf_log_level level);
/* Makes each line an object with time, level and message. */
void hf_log_set_json(bool json);
bool hf_log_is_json(void);
