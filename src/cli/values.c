#include "cli/values.h"

#include "base/text.h"
#include "server/units.h"

bool hf_option_duration(const hf_options *options, const char *name, int64_t *value, hf_err *err)
{
    const char *text = hf_options_get(options, name);
    return !text || hf_parse_duration(text, value, err) || hf_wrap(err, "--%s", name);
}

bool hf_option_integer(const hf_options *options, const char *name, int64_t min, int64_t max,
                       int64_t *value, hf_err *err)
{
    const char *text = hf_options_get(options, name);
    g_autofree char *flag = g_strconcat("--", name, NULL);
    return !text || hf_parse_integer(hf_text(text), flag, min, max, value, err);
}
