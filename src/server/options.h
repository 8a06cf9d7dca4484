/* options.h: a command line, parsed by GLib and read by name. Values keep their bytes. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *name;     /* Without the dashes. */
    const char *argument; /* What the help calls its value; NULL for a switch. */
    const char *help;
} hf_option;

typedef struct hf_options hf_options;

/* The help shows operands in its usage line, summary before the options and epilogue after. */
hf_options *hf_options_new(const char *operands, const char *summary, const char *epilogue);
void hf_options_free(hf_options *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_options, hf_options_free)

/* Copies the help; the other strings must be static. The switch "help" is always declared. */
void hf_options_declare(hf_options *options, const hf_option *option);
/* The same for each row of a table that ends with a NULL name. */
void hf_options_declare_all(hf_options *options, const hf_option *table);
/* Each hf_option, in order; or the one of that name, or NULL. Borrowed. */
const GArray *hf_options_declared(const hf_options *options);
const hf_option *hf_options_find(const hf_options *options, const char *name);
/* The caller frees it. */
char *hf_options_help(hf_options *options);

/* arguments ends with NULL, and its first element is skipped. */
bool hf_options_parse(hf_options *options, char **arguments, hf_err *err);

/* Results are borrowed from options, and name must have been declared. */

bool hf_options_has(const hf_options *options, const char *name);
/* The last value given, or NULL. */
const char *hf_options_get(const hf_options *options, const char *name);
/* The same, or else the environment variable that goes with the option. */
const char *hf_options_get_or_variable(const hf_options *options, const char *name);
/* All values given, then NULL. */
const char *const *hf_options_all(const hf_options *options, const char *name);
size_t hf_options_operand_count(const hf_options *options);
/* NULL past the last one. */
const char *hf_options_operand(const hf_options *options, size_t index);

/* Fails if the option's value is a URL with a password, which the process list would show. */
bool hf_options_check_no_password(const hf_options *options, const char *name, hf_err *err);

/* The variable that goes with an option: HOLDFAST_TLS_CERT for "tls-cert". The caller frees it. */
char *hf_variable_name(const char *option_name);
/* Its value, or NULL if it is unset or empty. */
const char *hf_variable(const char *option_name);
