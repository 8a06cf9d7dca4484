#include "http/media.h"

#include "base/text.h"
#include "http/list.h"

hf_media_type hf_media_type_parse(hf_bytes header)
{
    hf_bytes type = hf_trim(hf_cut(&header, ';'));
    return (hf_media_type){type, hf_list_value(header, HF_LITERAL("charset"))};
}

bool hf_media_is_utf8(hf_media_type media)
{
    return media.charset.size == 0 || hf_equal_ignoring_case(media.charset, HF_LITERAL("utf-8")) ||
           hf_equal_ignoring_case(media.charset, HF_LITERAL("utf8")) ||
           hf_equal_ignoring_case(media.charset, HF_LITERAL("us-ascii"));
}
