#include "journal/internal.h"

enum { SPANS_PER_SEGMENT = 4 };

void hf_spans_reset(hf_spans *spans, uint64_t start)
{
    hf_spans_clear(spans);
    *spans = (hf_spans){.list = g_array_new(false, false, sizeof(hf_span))};
    g_array_append_vals(spans->list, &(hf_span){.start = start}, 1);
}

void hf_spans_clear(hf_spans *spans)
{
    g_clear_pointer(&spans->list, g_array_unref);
}

void hf_spans_advance(hf_spans *spans, uint64_t offset, uint64_t segment_bytes)
{
    uint64_t bytes = offset - hf_span_at(spans, spans->list->len - 1)->start;
    if (bytes < segment_bytes / SPANS_PER_SEGMENT)
        return;
    spans->largest_bytes = MAX(spans->largest_bytes, bytes);
    g_array_append_vals(spans->list, &(hf_span){.start = offset}, 1);
}

/* NULL before the start: replay meets records about blobs that were moved and dropped later. */
static hf_span *span_of(const hf_spans *spans, uint64_t offset)
{
    guint low = 0;
    guint high = spans->list->len;
    if (offset >= hf_span_at(spans, high - 1)->start)
        return hf_span_at(spans, high - 1);
    while (low < high) {
        guint middle = (low + high) / 2;
        if (hf_span_at(spans, middle)->start <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? hf_span_at(spans, low - 1) : NULL;
}

void hf_journal_retain(hf_journal *journal, uint64_t offset, size_t bytes)
{
    hf_span *span = span_of(&journal->spans, offset);
    if (!span)
        return;
    span->live_bytes += bytes;
    journal->spans.live_bytes += bytes;
}

void hf_journal_release(hf_journal *journal, uint64_t offset, size_t bytes)
{
    hf_span *span = span_of(&journal->spans, offset);
    if (!span)
        return;
    HF_ASSERT(span->live_bytes >= bytes);
    span->live_bytes -= bytes;
    journal->spans.live_bytes -= bytes;
}

uint64_t hf_spans_live_before(const hf_spans *spans, uint64_t horizon)
{
    uint64_t bytes = 0;
    for (guint i = 0; i < spans->list->len && hf_span_at(spans, i)->start < horizon; i++)
        bytes += hf_span_at(spans, i)->live_bytes;
    return bytes;
}

void hf_spans_drop_before(hf_spans *spans, uint64_t horizon)
{
    HF_ASSERT(hf_spans_live_before(spans, horizon) == 0);
    guint count = 0;
    while (hf_span_at(spans, count)->start < horizon)
        count++;
    g_array_remove_range(spans->list, 0, count);

    spans->largest_bytes = 0;
    for (guint i = 1; i < spans->list->len; i++)
        spans->largest_bytes = MAX(spans->largest_bytes,
                                   hf_span_at(spans, i)->start - hf_span_at(spans, i - 1)->start);
}
