/* lines.h: the lines of a file of any size, which can be read more than once. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

typedef struct hf_line_file hf_line_file;

/* path is NULL or "-" for standard input. A pipe is first copied to a temporary file. */
hf_line_file *hf_line_file_open(const char *path, size_t longest_line, hf_err *err);
void hf_line_file_close(hf_line_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_line_file, hf_line_file_close)

/* The next line that is not blank, without the blanks around it or a byte order mark; absent at the
 * end. Borrowed until the next call. Fails if the file has changed since it was opened. */
bool hf_line_file_next(hf_line_file *file, hf_bytes *line, hf_err *err);
/* That of the last line, from 1. */
size_t hf_line_file_number(const hf_line_file *file);
const char *hf_line_file_name(const hf_line_file *file);
void hf_line_file_rewind(hf_line_file *file);
