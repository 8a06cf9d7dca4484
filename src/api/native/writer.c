#include "api/native/writer.h"

void hf_write_page_end(GString *out, const char *cursor)
{
    hf_write_close(out, ']');
    if (cursor)
        hf_write_string(out, "cursor", hf_text(cursor));
    else
        hf_write_null(out, "cursor");
}

void hf_write_reply(hf_call *call, int status, GString *out)
{
    hf_write_close(out, '}');
    hf_reply(call, status, "application/json", hf_bytes_of(out));
}
