#include "cli/values.h"

#include "base/text.h"
#include "server/units.h"

bool hf_option_duration(const hf_options *options, const char *name, int64_t *value, hf_err *err)
{
    const char *text = hf_options_get(options, name);
    return !text || hf_parse_duration(text, value, err) || hf_wrap(err, "--%s", name);
}

bool hf_option_count(const hf_options *options, const char *name, int64_t *value, hf_err *err)
{
    hf_bytes text = hf_text(hf_options_get(options, name));
    if (hf_equal_ignoring_case(text, HF_LITERAL("all"))) {
        *value = HF_ALL;
        return true;
    }
    g_autofree char *flag = g_strconcat("--", name, NULL);
    return !text.data || hf_parse_integer(text, flag, 1, INT32_MAX, value, err);
}
