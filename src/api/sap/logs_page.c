/* One scan keeps the rows that sort first, and no more than the page needs. A $skiptoken is the
 * sort key of the row before the page, so it holds whatever comes or goes. A $skip too long to keep
 * is worked off by scans that only move that key along. */
#include "api/sap/logs_page.h"

#include "api/sap/filter.h"
#include "api/sap/request.h"
#include "base/text.h"

#include <sodium.h>

enum { PAGE_ROWS = 1000, MAX_KEPT_ROWS = 10000, MAX_SKIP = 100000 };

typedef struct {
    hf_sap_log_scan scan;
    hf_sap_request *request;
    hf_sap_log_form form;
    hf_sap_sorting order;
    size_t skip, rows;
    GString *after; /* Rows with keys up to this one are passed over. */
    GString *key;   /* Of the row being looked at. */
    GTree *kept;    /* A key to a packed row; both are GString. */
    size_t room;    /* In kept, for this scan. */
    size_t largest; /* Of the rows kept, with its key, in bytes. */
    const GString *last_key;
    uint64_t matches;
} page;

static int compare_keys(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return hf_bytes_compare(hf_bytes_of(a), hf_bytes_of(b));
}

static GString *pack(const hf_value *row)
{
    GString *packed = g_string_new(NULL);
    for (unsigned column = 0; column < HF_SAP_LOG_COLUMNS; column++) {
        char name = (char)column;
        if (row[column].type != HF_NULL)
            hf_properties_add(packed, (hf_bytes){&name, 1}, row[column]);
    }
    return packed;
}

static void write_packed(const page *self, const GString *packed)
{
    hf_value row[HF_SAP_LOG_COLUMNS] = {0};
    hf_bytes rest = hf_bytes_of(packed);
    hf_bytes name;
    for (hf_value value; hf_properties_next(&rest, &name, &value);)
        row[(unsigned char)name.data[0]] = value;
    self->form.write(self->request, row);
}

static bool is_full(const page *self)
{
    return (size_t)g_tree_nnodes(self->kept) == self->room;
}

/* Whether the page's first and last keys bound LogEnd, so that most logs need no reading. */
static bool is_bounded_by_time(const page *self)
{
    const struct hf_sap_sorting_term *first = &self->order.terms[0];
    return first->column == HF_SAP_LOG_END && first->descending && !self->request->counting &&
           !self->request->inline_count;
}

static void visit(hf_sap_log_scan *scan, const hf_sap_log *log)
{
    page *self = HF_OWNER(scan, page, scan);
    if (self->form.only_failed && !log->error.data)
        return;
    self->matches++;
    if (self->request->counting || !hf_sap_has_room(self->request))
        return;
    hf_sap_sorting_key(&self->order, log->row, self->key);
    if (compare_keys(self->key, self->after, NULL) <= 0 ||
        (is_full(self) && compare_keys(self->key, self->last_key, NULL) >= 0))
        return;
    if (is_full(self))
        g_tree_remove(self->kept, self->last_key);
    GString *packed = pack(log->row);
    self->largest = MAX(self->largest, self->key->len + packed->allocated_len);
    g_tree_insert(self->kept, g_string_new_len(self->key->str, (gssize)self->key->len), packed);
    hf_sap_hold_rows(self->request, (size_t)g_tree_nnodes(self->kept) * self->largest);
    self->last_key = g_tree_node_key(g_tree_node_last(self->kept));
    if (is_full(self) && is_bounded_by_time(self))
        scan->earliest_ms = hf_sap_descending_key_time(self->last_key);
}

/* The row after the page shows that there is a next one. */
static bool reaches_page(const page *self)
{
    return self->request->counting || self->skip + self->rows + 1 <= MAX_KEPT_ROWS;
}

static void start_scan(page *self)
{
    self->room = reaches_page(self) ? self->skip + self->rows + 1 : MIN(self->skip, MAX_KEPT_ROWS);
    self->matches = 0;
    self->scan.earliest_ms = 0;
    if (self->after->len > 0 && is_bounded_by_time(self))
        self->scan.latest_ms = hf_sap_descending_key_time(self->after);
    hf_sap_log_scan_start(&self->scan);
}

static void link_next(const page *self, const GString *key)
{
    size_t size = 2 * key->len + 1;
    char *token = g_malloc(size);
    hf_sap_set_next(self->request, sodium_bin2hex(token, size, (uint8_t *)key->str, key->len));
    g_free(token);
}

static void write_page(const page *self)
{
    const hf_sap_request *request = self->request;
    GTreeNode *node = g_tree_node_first(self->kept);
    for (size_t i = 0; node && i < self->skip; i++)
        node = g_tree_node_next(node);
    const GString *written_key = NULL;
    for (size_t i = 0; node && i < self->rows; i++, node = g_tree_node_next(node)) {
        write_packed(self, g_tree_node_value(node));
        written_key = g_tree_node_key(node);
    }
    if (node && written_key && (!request->has_top || request->top > PAGE_ROWS))
        link_next(self, written_key);
}

/* $count heeds $skip and $top, and $inlinecount does not. */
static uint64_t count_of(const page *self)
{
    const hf_sap_request *request = self->request;
    if (!request->counting)
        return self->matches;
    uint64_t rest = self->matches - MIN(self->matches, self->skip);
    return request->has_top ? MIN(rest, (uint64_t)request->top) : rest;
}

static void finished(hf_sap_log_scan *scan)
{
    page *self = HF_OWNER(scan, page, scan);
    if (!reaches_page(self) && is_full(self) && hf_sap_has_room(self->request)) {
        g_string_truncate(self->after, 0);
        hf_append(self->after, hf_bytes_of(self->last_key));
        self->skip -= self->room;
        g_tree_remove_all(self->kept);
        start_scan(self);
        return;
    }
    write_page(self);
    g_tree_remove_all(self->kept);
    hf_sap_set_count(self->request, count_of(self));
    hf_sap_finish(self->request);
}

static void release(void *state)
{
    page *self = state;
    hf_sap_log_scan_cancel(&self->scan);
    hf_selector_unref(self->scan.filter);
    g_tree_unref(self->kept);
    hf_string_free(self->after);
    hf_string_free(self->key);
    g_free(self);
}

static bool read_skiptoken(hf_bytes token, GString *key, hf_err *err)
{
    g_string_set_size(key, token.size / 2);
    if (token.size > (size_t)2 * HF_HEX64_LENGTH &&
        sodium_hex2bin((uint8_t *)key->str, key->len, token.data, token.size, NULL, NULL, NULL) ==
            0)
        return true;
    return hf_fail(err, HF_E_INVALID,
                   "'%.*s' is not a $skiptoken; follow the link from the page before",
                   HF_SHOW(token));
}

static bool read_options(page *self, hf_err *err)
{
    const hf_sap_request *request = self->request;
    if (request->skip > MAX_SKIP)
        return hf_fail(err, HF_E_INVALID,
                       "$skip may be at most %d; follow the next links, or filter by LogEnd",
                       MAX_SKIP);
    self->skip = (size_t)request->skip;
    self->rows = request->has_top ? (size_t)MIN(request->top, PAGE_ROWS) : PAGE_ROWS;
    if (request->filter.data &&
        !(self->scan.filter = hf_sap_filter_compile(request->filter, hf_sap_log_properties, err)))
        return false;
    return (!request->orderby.data ||
            hf_sap_sorting_parse(request->orderby, hf_sap_log_properties, &self->order, err)) &&
           (!request->skiptoken.data || read_skiptoken(request->skiptoken, self->after, err));
}

bool hf_sap_read_log_page(hf_sap_request *request, hf_sap_log_form form, hf_err *err)
{
    page *self = g_new(page, 1);
    *self = (page){.scan = {.call = request->call, .visit = visit, .finished = finished},
                   .request = request,
                   .form = form,
                   .order = {1, {{HF_SAP_LOG_END, .descending = true}}},
                   .after = g_string_new(NULL),
                   .key = g_string_new(NULL),
                   .kept = g_tree_new_full(compare_keys, NULL, hf_string_free, hf_string_free)};
    hf_sap_attach(request, self, release);
    if (!read_options(self, err))
        return false;
    start_scan(self);
    return true;
}
