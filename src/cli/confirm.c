#include "cli/confirm.h"

#include "cli/output.h"

#include <stdio.h>
#include <unistd.h>

enum { ANSWER_BYTES = 16 };

void hf_confirm_declare(hf_options *options)
{
    hf_options_declare(options, &(hf_option){"yes", NULL, "Do not ask first"});
}

bool hf_should_confirm(const hf_options *options)
{
    return !hf_options_has(options, "yes") && isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

static bool answers_yes(void)
{
    char answer[ANSWER_BYTES] = "";
    if (!fgets(answer, sizeof answer, stdin))
        return false;
    g_strstrip(answer);
    return g_ascii_strcasecmp(answer, "y") == 0 || g_ascii_strcasecmp(answer, "yes") == 0;
}

bool hf_confirm_deletion(hf_err *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *shown = hf_printable(hf_text(what));
    (void)fprintf(stderr, "Delete %s for good? [y/N] ", shown);
    return answers_yes() || hf_fail(err, HF_E_CONFLICT, "nothing was deleted");
}
