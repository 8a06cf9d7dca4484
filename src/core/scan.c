#include "core/scan.h"

/* A scan that has missed more returns than this starts over. */
enum { RETURNS_KEPT = 4096 };

void hf_returns_clear(hf_returns *returns)
{
    g_free(returns->ring);
}

void hf_returns_note(hf_returns *returns, hf_rank rank)
{
    if (rank.minor > returns->furthest)
        return;
    if (!returns->ring)
        returns->ring = g_new(hf_rank, RETURNS_KEPT);
    returns->ring[returns->count++ % RETURNS_KEPT] = rank;
}

void hf_scan_clear(hf_scan *scan)
{
    g_clear_pointer(&scan->behind, g_array_unref);
    *scan = (hf_scan){0};
}

void hf_scan_copy(hf_scan *to, const hf_scan *from)
{
    hf_scan_clear(to);
    *to = *from;
    to->behind = from->behind && from->behind->len > 0 ? g_array_copy(from->behind) : NULL;
}

static bool has_passed(const hf_scan *scan, hf_rank rank)
{
    return rank.minor <= scan->passed[rank.major];
}

static int last_first(const void *a, const void *b)
{
    return hf_rank_compare(*(const hf_rank *)b, *(const hf_rank *)a);
}

static void catch_up(hf_scan *scan, const hf_returns *returns)
{
    uint64_t missed = returns->count - scan->returns_seen;
    if (missed == 0)
        return;
    if (missed + (scan->behind ? scan->behind->len : 0) > RETURNS_KEPT) {
        hf_scan_clear(scan);
        scan->returns_seen = returns->count;
        return;
    }
    if (!scan->behind)
        scan->behind = g_array_new(false, false, sizeof(hf_rank));
    for (; scan->returns_seen < returns->count; scan->returns_seen++) {
        hf_rank rank = returns->ring[scan->returns_seen % RETURNS_KEPT];
        if (has_passed(scan, rank))
            g_array_append_val(scan->behind, rank);
    }
    g_array_sort(scan->behind, last_first);
}

/* The first of the entries behind that is still ready. */
static const hf_entry *first_behind(const hf_scanning *scanning)
{
    GArray *behind = scanning->scan->behind;
    for (; behind && behind->len > 0; g_array_set_size(behind, behind->len - 1)) {
        hf_handle handle =
            hf_set_find(scanning->ready, g_array_index(behind, hf_rank, behind->len - 1));
        if (handle)
            return hf_entry_at(scanning->index, handle);
    }
    return NULL;
}

/* Moves over what each priority has passed already. */
static const hf_entry *first_ahead(hf_scanning *scanning)
{
    while (scanning->ahead.handle) {
        const hf_entry *entry = hf_entry_at(scanning->index, scanning->ahead.handle);
        hf_rank rank = hf_entry_rank(entry);
        if (!has_passed(scanning->scan, rank))
            return entry;
        scanning->ahead = hf_set_after(scanning->ready,
                                       (hf_rank){rank.major, scanning->scan->passed[rank.major]});
    }
    return NULL;
}

static void choose(hf_scanning *scanning)
{
    const hf_entry *ahead = first_ahead(scanning);
    const hf_entry *behind = first_behind(scanning);
    scanning->is_behind =
        behind && (!ahead || hf_rank_before(hf_entry_rank(behind), hf_entry_rank(ahead)));
    scanning->entry = scanning->is_behind ? behind : ahead;
}

hf_scanning hf_scan_resume(hf_scan *scan, hf_returns *returns, const hf_index *index,
                           const hf_set *ready)
{
    catch_up(scan, returns);
    hf_scanning scanning = {.scan = scan,
                            .returns = returns,
                            .index = index,
                            .ready = ready,
                            .ahead = hf_set_after(ready, (hf_rank){0})};
    choose(&scanning);
    return scanning;
}

void hf_scan_pass(hf_scanning *scanning)
{
    hf_scan *scan = scanning->scan;
    hf_rank rank = hf_entry_rank(scanning->entry);
    if (scanning->is_behind) {
        g_array_set_size(scan->behind, scan->behind->len - 1);
    } else {
        scan->passed[rank.major] = rank.minor;
        scanning->returns->furthest = MAX(scanning->returns->furthest, rank.minor);
        hf_set_advance(&scanning->ahead);
    }
    choose(scanning);
}
