/* files.h: the files that users name, and those of the data directory that commands share. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#define HF_ADMIN_PASSWORD_FILE "admin-password"
#define HF_SELF_SIGNED_CERTIFICATE_FILE "self-signed.crt"
#define HF_SELF_SIGNED_KEY_FILE "self-signed.key"

/* path, or "standard input" if it is NULL. */
const char *hf_describe_file(const char *path);

/* As read(2), but it waits even if whoever shares a pipe has made it non-blocking. */
ssize_t hf_read_some(int descriptor, void *out, size_t size);

/* The caller frees each result. */

char *hf_default_data_directory(void);

/* path made absolute. A relative one starts from directory, or from the working directory if that
 * is NULL. A leading "~/" is the home directory, as it would be to a shell. */
char *hf_resolve_path(const char *path, const char *directory);

/* All of a file or pipe, or of standard input if path is NULL. Fails past limit bytes. */
GString *hf_read_file(const char *path, size_t limit, hf_err *err);
/* The same for UTF-8 text, without its byte order mark. */
GString *hf_read_text_file(const char *path, size_t limit, hf_err *err);
