/* url.h: an http or https URL, read by the parser that will be used to connect to it. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

typedef struct {
    char *text;            /* Without its credentials. */
    char *user, *password; /* Both or neither. */
    char *origin;          /* Scheme, host and port. */
    char *shown;           /* With its credentials and query masked. */
    char **secrets;        /* The query and its values. Ends with NULL. */
} hf_url;

/* url starts zeroed. The error never repeats text. */
bool hf_url_parse(hf_bytes text, hf_url *url, hf_err *err);
void hf_url_clear(hf_url *url);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(hf_url, hf_url_clear)
