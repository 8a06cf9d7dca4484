/* errors.c: the failed messages of a queue or a store, grouped by origin and latest error.
 *
 * Errors that differ only in an order number or a time are one fault, so they are grouped by their
 * shape, in which each word with a digit is a gap. A group comes with a selector for its messages.
 */
#include "api/native/handlers.h"

#include "api/native/filter.h"
#include "api/native/request.h"
#include "api/native/writer.h"
#include "api/reach.h"
#include "core/ids.h"

enum { MAX_GROUPS = 1000, LISTED_GROUPS = 50, SHAPE_BYTES = 256, MAX_GAPS = 12 };

#define GAP "\x01"

typedef struct {
    char *origin; /* Empty unless they are dead letters. */
    char *shape;
    char *example; /* The first one's error. */
    bool varies;
    uint64_t count;
    int64_t last_ms;
} group;

typedef struct {
    hf_browser browser;
    hf_call *call;
    GHashTable *by_key;
    GPtrArray *groups;
    uint64_t count;
    int64_t sample; /* Unless 0, it stops at this count. */
} tally;

/* An HTTP status says what went wrong, so it is no gap. */
static void append_shape(GString *out, hf_bytes error)
{
    hf_bytes head = hf_shorten(error, SHAPE_BYTES);
    size_t at = 0;
    for (int gaps = 0; at < head.size && gaps < MAX_GAPS;) {
        size_t start = at;
        bool has_digit = false;
        for (; at < head.size && g_ascii_isalnum(head.data[at]); at++)
            has_digit |= g_ascii_isdigit(head.data[at]);
        at += at == start;
        bool is_status = start >= 5 && memcmp(head.data + start - 5, "HTTP ", 5) == 0;
        bool is_gap =
            (has_digit && !is_status) || head.data[start] == '\0' || head.data[start] == GAP[0];
        hf_append(out, is_gap ? HF_LITERAL(GAP) : (hf_bytes){head.data + start, at - start});
        gaps += is_gap;
    }
    if (at < error.size)
        g_string_append(out, GAP);
}

/* NULL if there are too many. */
static group *find_group(tally *self, const char *origin, hf_bytes error)
{
    g_autoptr(GString) key = g_string_new(origin);
    size_t shape_at = g_string_append_c(key, '\n')->len;
    append_shape(key, error);
    group *found = g_hash_table_lookup(self->by_key, key->str);
    if (found || self->groups->len == MAX_GROUPS)
        return found;
    found = g_new(group, 1);
    *found = (group){g_strdup(origin), g_strdup(key->str + shape_at),
                     .example = g_strndup(error.size > 0 ? error.data : "", error.size)};
    g_hash_table_insert(self->by_key, g_strdup(key->str), found);
    g_ptr_array_add(self->groups, found);
    return found;
}

static bool wants_none(G_GNUC_UNUSED const hf_browser *browser, G_GNUC_UNUSED int64_t arrived_ms)
{
    return false;
}

static bool visit(hf_browser *browser, const hf_queued *queued)
{
    tally *self = HF_OWNER(browser, tally, browser);
    hf_attempt latest = queued->attempts.size > 0 ? hf_attempts_latest(queued->attempts)
                                                  : (hf_attempt){.at_ms = queued->arrived_ms};
    self->count++;
    group *found = find_group(self, queued->origin ? queued->origin : "", latest.error);
    if (found) {
        found->count++;
        found->varies |= !hf_bytes_equal(latest.error, hf_text(found->example));
        found->last_ms = MAX(found->last_ms, latest.at_ms);
    }
    return self->count != (uint64_t)self->sample;
}

/* Whether text, which may be a shape itself, fits a shape with gaps. */
static bool fits(const char *text, const char *shape)
{
    g_auto(GStrv) parts = g_strsplit(shape, GAP, -1);
    if (!g_str_has_prefix(text, parts[0]))
        return false;
    text += strlen(parts[0]);
    char **part = parts + 1;
    for (; part[1]; part++) {
        if (!(text = strstr(text, *part)))
            return false;
        text += strlen(*part);
    }
    return g_str_has_suffix(text, *part);
}

static void append_condition(GString *out, const group *of)
{
    if (!of->varies && !*of->example) {
        g_string_append(out, HF_FIELD_ERROR " IS NULL");
        return;
    }
    g_autoptr(GString) text = g_string_new(of->varies ? of->shape : of->example);
    g_string_replace(text, "'", "''", 0);
    if (!of->varies) {
        g_string_append_printf(out, HF_FIELD_ERROR " = '%s'", text->str);
        return;
    }
    g_string_replace(text, "!", "!!", 0);
    g_string_replace(text, "%", "!%", 0);
    g_string_replace(text, "_", "!_", 0);
    bool escapes = strchr(text->str, '!') != NULL;
    g_string_replace(text, GAP, "%", 0);
    g_string_append_printf(out, HF_FIELD_ERROR " LIKE '%s'%s", text->str,
                           escapes ? " ESCAPE '!'" : "");
}

/* In a selector a gap takes any text, so the other listed groups that would fit are left out. */
static void append_exceptions(GString *out, const group *of, const GPtrArray *groups)
{
    for (guint i = 0; of->varies && i < groups->len; i++) {
        const group *other = groups->pdata[i];
        if (other == of || !g_str_equal(other->origin, of->origin) || !*other->example ||
            !fits(other->varies ? other->shape : other->example, of->shape))
            continue;
        append_condition(g_string_append(out, " AND NOT "), other);
    }
}

static void write_group(GString *out, const tally *self, const group *listed)
{
    const char *origin = hf_shown_name(hf_call_user(self->call), listed->origin);
    g_autoptr(GString) selector = g_string_new(NULL);
    append_condition(selector, listed);
    append_exceptions(selector, listed, self->groups);
    if (!*listed->origin)
        g_string_append(selector, " AND " HF_FIELD_ORIGIN " IS NULL");
    else if (g_str_equal(origin, listed->origin))
        hf_selector_require_text(selector, HF_FIELD_ORIGIN, hf_text(origin));

    g_autoptr(GString) error = g_string_new(listed->varies ? listed->shape : listed->example);
    g_string_replace(error, GAP, "…", 0);
    hf_write_open(out, NULL, '{');
    hf_write_string(out, "error", hf_bytes_of(error));
    if (*listed->origin)
        hf_write_string(out, "origin", hf_text(origin));
    hf_write_integer(out, "count", (int64_t)listed->count);
    hf_write_integer(out, "lastAt", listed->last_ms);
    hf_write_string(out, "selector", hf_bytes_of(selector));
    hf_write_close(out, '}');
}

static int largest_first(const void *a, const void *b)
{
    uint64_t first = (*(group *const *)a)->count;
    uint64_t second = (*(group *const *)b)->count;
    return (first < second) - (first > second);
}

static void finished(hf_browser *browser, const hf_err *failure)
{
    tally *self = HF_OWNER(browser, tally, browser);
    if (failure) {
        hf_refuse(self->call, failure);
        return;
    }
    g_ptr_array_sort(self->groups, largest_first);
    g_ptr_array_set_size(self->groups, (int)MIN(self->groups->len, (guint)LISTED_GROUPS));
    g_autoptr(GString) out = g_string_new("{");
    hf_write_integer(out, "count", (int64_t)self->count);
    hf_write_open(out, "groups", '[');
    for (guint i = 0; i < self->groups->len; i++)
        write_group(out, self, self->groups->pdata[i]);
    hf_write_close(out, ']');
    hf_write_reply(self->call, 200, out);
}

static void free_group(void *data)
{
    group *self = data;
    g_free(self->origin);
    g_free(self->shape);
    g_free(self->example);
    g_free(self);
}

static void ended(void *state, G_GNUC_UNUSED hf_reply_fate fate)
{
    tally *self = state;
    hf_browse_cancel(&self->browser);
    g_ptr_array_unref(self->groups);
    g_hash_table_unref(self->by_key);
    g_free(self);
}

bool hf_native_list_errors(hf_call *call, hf_err *err)
{
    static const hf_call_hooks hooks = {.ended = ended};
    hf_queue *queue = hf_call_queue(call, err);
    hf_bytes given = hf_native_query(call, "sample");
    int64_t sample = 0;
    if (!queue || (given.data && !hf_parse_integer(given, "'sample'", 1, INT32_MAX, &sample, err)))
        return false;
    tally *self = g_new(tally, 1);
    *self = (tally){.browser = {.details = HF_WITH_ATTEMPTS,
                                .sequence = HF_OLDEST_FIRST,
                                .actor = hf_call_actor(call),
                                .visit = visit,
                                .wants_arrival = wants_none,
                                .finished = finished},
                    .call = call,
                    .sample = sample,
                    .by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_group),
                    .groups = g_ptr_array_new()};
    hf_call_attach(call, &hooks, self);
    hf_browse(queue, &self->browser);
    return true;
}
