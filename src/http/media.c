#include "http/media.h"

#include "base/text.h"
#include "http/list.h"

hf_media_type hf_media_type_parse(hf_bytes header)
{
    hf_bytes type = hf_trim(hf_cut(&header, ';'));
    return (hf_media_type){type, hf_list_value(header, HF_LITERAL("charset"))};
}

double hf_media_quality(hf_bytes range)
{
    hf_bytes given = hf_list_value(range, HF_LITERAL("q"));
    double quality = 1;
    bool is_number = !given.data || hf_parse_real(given, false, &quality);
    return is_number && quality >= 0 && quality <= 1 ? quality : -1;
}

bool hf_media_is_utf8(hf_media_type media)
{
    return media.charset.size == 0 || hf_equal_ignoring_case(media.charset, HF_LITERAL("utf-8")) ||
           hf_equal_ignoring_case(media.charset, HF_LITERAL("utf8")) ||
           hf_equal_ignoring_case(media.charset, HF_LITERAL("us-ascii"));
}
