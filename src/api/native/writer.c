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

void hf_write_depths(GString *out, const hf_queue_stats *stats)
{
    hf_write_integer(out, "depth", (int64_t)stats->depth);
    for (hf_state state = 0; state < HF_STATE_COUNT; state++)
        hf_write_integer(out, hf_state_name(state), (int64_t)stats->in_state[state]);
    hf_write_integer(out, "overdue", (int64_t)stats->overdue);
    hf_write_optional_integer(out, "oldestAt", stats->oldest_ms);
    hf_write_integer(out, "held", (int64_t)stats->held);
}

void hf_write_traffic(GString *out, const hf_traffic *traffic)
{
    hf_write_integer(out, "arrived", (int64_t)traffic->arrived);
    hf_write_integer(out, "delivered", (int64_t)traffic->delivered);
    hf_write_integer(out, "completed", (int64_t)traffic->completed);
    hf_write_integer(out, "failed", (int64_t)traffic->failed);
}
