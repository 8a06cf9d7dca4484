/* output.h: what a command says. Nothing is buffered, so a call that succeeds has written it all.
 * Whatever came from a user is escaped on its way to a person, so that it cannot steer a terminal.
 */
#pragma once

#include "base/json.h"
#include "base/printable.h"

/* To standard output, as they are. */
bool hf_write(hf_bytes bytes, hf_err *err);
/* The same, with a line break after it. */
bool hf_print(hf_bytes line, hf_err *err);
/* Byte for byte, except to a terminal, which gets it escaped but for its tabs and line breaks. */
bool hf_write_body(hf_bytes body, hf_err *err);
/* One line, in which JSON's own escapes stand for the control characters. */
bool hf_print_json(json_object *value, hf_err *err);
/* One escaped line. */
bool hf_say(hf_err *err, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The same on standard error, after the program's name. */
void hf_remark(const char *format, ...) G_GNUC_PRINTF(1, 2);
bool hf_output_is_file(void);
/* Makes what was written durable if it went to a file, or waits until it is read if to a pipe. */
bool hf_sync_output(hf_err *err);
