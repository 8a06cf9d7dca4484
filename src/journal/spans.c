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

static hf_span *last_span(const hf_spans *spans)
{
    return hf_span_at(spans, spans->list->len - 1);
}

static uint64_t excess_of(const hf_span *span, uint64_t end)
{
    return span->live_bytes - MIN(span->live_bytes, end - span->start);
}

void hf_spans_advance(hf_spans *spans, uint64_t offset, uint64_t segment_bytes)
{
    uint64_t bytes = offset - last_span(spans)->start;
    if (bytes < segment_bytes / SPANS_PER_SEGMENT)
        return;
    spans->largest_bytes = MAX(spans->largest_bytes, bytes);
    spans->excess_bytes = hf_spans_excess(spans, offset);
    g_array_append_vals(spans->list, &(hf_span){.start = offset}, 1);
}

/* NULL before the start: replay meets records about blobs that were moved and dropped later. */
static hf_span *span_of(const hf_spans *spans, uint64_t offset)
{
    guint low = 0;
    guint high = spans->list->len;
    if (offset >= last_span(spans)->start)
        return last_span(spans);
    while (low < high) {
        guint middle = (low + high) / 2;
        if (hf_span_at(spans, middle)->start <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? hf_span_at(spans, low - 1) : NULL;
}

static void change_live(hf_journal *journal, uint64_t offset, int64_t bytes)
{
    hf_spans *spans = &journal->spans;
    hf_span *span = span_of(spans, offset);
    if (!span)
        return;
    HF_ASSERT(bytes >= 0 || span->live_bytes >= (uint64_t)-bytes);
    uint64_t end = span == last_span(spans) ? UINT64_MAX : span[1].start;
    spans->excess_bytes -= excess_of(span, end);
    span->live_bytes += (uint64_t)bytes;
    spans->live_bytes += (uint64_t)bytes;
    spans->excess_bytes += excess_of(span, end);
    if (bytes < 0)
        span->released_by = journal->commit.open.offset;
}

void hf_journal_retain(hf_journal *journal, uint64_t offset, size_t bytes)
{
    change_live(journal, offset, (int64_t)bytes);
}

void hf_journal_release(hf_journal *journal, uint64_t offset, size_t bytes)
{
    change_live(journal, offset, -(int64_t)bytes);
}

uint64_t hf_spans_excess(const hf_spans *spans, uint64_t end)
{
    return spans->excess_bytes + excess_of(last_span(spans), end);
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
