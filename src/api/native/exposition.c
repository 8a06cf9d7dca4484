#include "api/native/exposition.h"

#include "base/json_writer.h"
#include "base/text.h"

enum { MAX_LINE_BYTES = 4096 };

/* The two parts of a histogram that extend its name, and have no label. */
static const char sum_suffix[] = "_sum", count_suffix[] = "_count";
/* The part of a sample whose labels are its whole line. */
static const char whole_line[] = "";

typedef struct {
    const char *labels, *part;
    double value;
} sample;

enum { SAMPLES_PER_BLOCK = HF_EXPOSITION_PIECE_BYTES / sizeof(sample) };

struct hf_exposition {
    const hf_metric *metrics;
    size_t count;
    GQueue *blocks; /* For each metric, arrays of samples: one long one would be slow to grow. */
    GStringChunk *strings;
    const char *labels;
    size_t growth;

    GString *text;
    size_t next_metric;
    guint next_sample; /* In its first block. */
    bool introduced;   /* Its HELP and TYPE are written. */
};

hf_exposition *hf_exposition_new(const hf_metric *metrics, size_t count)
{
    hf_exposition *self = g_new(hf_exposition, 1);
    *self = (hf_exposition){.metrics = metrics,
                            .count = count,
                            .blocks = g_new0(GQueue, count),
                            .strings = g_string_chunk_new(HF_EXPOSITION_PIECE_BYTES),
                            .labels = "",
                            .text = g_string_new(NULL)};
    return self;
}

void hf_exposition_free(hf_exposition *self)
{
    for (size_t i = 0; i < self->count; i++)
        g_queue_clear_full(&self->blocks[i], (GDestroyNotify)g_array_unref);
    g_free(self->blocks);
    g_string_chunk_free(self->strings);
    g_string_free(self->text, true);
    g_free(self);
}

/* Gathering. */

static void append_label(GString *out, bool first, const char *name, hf_bytes value)
{
    if (!first)
        g_string_append_c(out, ',');
    g_string_append(g_string_append(out, name), "=\"");
    for (size_t i = 0; i < value.size; i++) {
        char character = value.data[i];
        if (character == '\\' || character == '"' || character == '\n')
            g_string_append_c(out, '\\');
        g_string_append_c(out, character == '\n' ? 'n' : character);
    }
    g_string_append_c(out, '"');
}

static void keep_text_as_labels(hf_exposition *self)
{
    self->labels = g_string_chunk_insert(self->strings, self->text->str);
    self->growth += self->text->len + 1;
}

void hf_exposition_label(hf_exposition *self, const hf_metric_label *labels)
{
    GString *text = g_string_truncate(self->text, 0);
    for (; labels->name; labels++)
        if (labels->value.size > 0)
            append_label(text, text->len == 0, labels->name, labels->value);
    keep_text_as_labels(self);
}

void hf_expose_part(hf_exposition *self, size_t metric, const char *part, double value)
{
    GArray *block = g_queue_peek_tail(&self->blocks[metric]);
    if (!block || block->len == SAMPLES_PER_BLOCK) {
        block = g_array_new(false, false, sizeof(sample));
        g_queue_push_tail(&self->blocks[metric], block);
    }
    sample next = {self->labels, part, value};
    g_array_append_val(block, next);
    self->growth += sizeof next;
}

void hf_expose(hf_exposition *self, size_t metric, double value)
{
    hf_expose_part(self, metric, NULL, value);
}

static const char *name_bound(hf_exposition *self, size_t bucket)
{
    if (bucket == HF_HISTOGRAM_BOUNDS)
        return "+Inf";
    char text[HF_NUMBER_TEXT_SIZE];
    g_ascii_formatd(text, sizeof text, "%g", (double)hf_histogram_bounds_us[bucket] / 1e6);
    return g_string_chunk_insert_const(self->strings, text);
}

void hf_expose_histogram(hf_exposition *self, size_t metric, const hf_histogram *histogram)
{
    uint64_t count = 0;
    for (size_t bucket = 0; bucket <= HF_HISTOGRAM_BOUNDS; bucket++) {
        count += histogram->counts[bucket];
        hf_expose_part(self, metric, name_bound(self, bucket), (double)count);
    }
    hf_expose_part(self, metric, sum_suffix, (double)histogram->sum_us / 1e6);
    hf_expose_part(self, metric, count_suffix, (double)count);
}

bool hf_exposition_find(const hf_exposition *self, const char *comment, size_t *metric)
{
    g_auto(GStrv) words = g_strsplit(comment, " ", 4);
    for (*metric = 0; g_strv_length(words) > 2 && *metric < self->count; ++*metric) {
        if (g_str_equal(self->metrics[*metric].name, words[2]))
            return true;
    }
    return false;
}

void hf_expose_line(hf_exposition *self, size_t metric, const char *line,
                    const hf_metric_label *added)
{
    GString *text = g_string_assign(self->text, line);
    if (added) {
        size_t name_size = strcspn(line, "{ ");
        bool has_labels = line[name_size] == '{';
        g_string_append_c(g_string_truncate(text, name_size), '{');
        append_label(text, true, added->name, added->value);
        g_string_append(g_string_append_c(text, has_labels ? ',' : '}'),
                        line + name_size + has_labels);
    }
    if (text->len >= MAX_LINE_BYTES)
        return;
    keep_text_as_labels(self);
    hf_expose_part(self, metric, whole_line, 0);
}

size_t hf_exposition_growth(hf_exposition *self)
{
    size_t growth = self->growth;
    self->growth = 0;
    return growth;
}

/* Writing. */

static void append_value(GString *out, double value)
{
    char text[HF_NUMBER_TEXT_SIZE];
    if (value >= 0 && value < 0x1p63 && value == (double)(uint64_t)value)
        g_string_append_len(out, text, hf_put_digits(text, (uint64_t)value) - text);
    else
        g_string_append(out, hf_format_real(value, false, text));
}

static void append_sample(GString *out, const hf_metric *metric, sample line)
{
    if (line.part == whole_line) {
        g_string_append_c(g_string_append(out, line.labels), '\n');
        return;
    }
    g_string_append(out, metric->name);
    if (line.part == sum_suffix || line.part == count_suffix)
        g_string_append(out, g_steal_pointer(&line.part));
    else if (line.part && g_str_equal(metric->by, "le"))
        g_string_append(out, "_bucket");

    if (line.labels[0] || line.part) {
        g_string_append(g_string_append_c(out, '{'), line.labels);
        if (line.part)
            append_label(out, !line.labels[0], metric->by, hf_text(line.part));
        g_string_append_c(out, '}');
    }
    append_value(g_string_append_c(out, ' '), line.value);
    g_string_append_c(out, '\n');
}

static void write_next(hf_exposition *self, GString *out)
{
    const hf_metric *metric = &self->metrics[self->next_metric];
    GQueue *blocks = &self->blocks[self->next_metric];
    const GArray *block = g_queue_peek_head(blocks);
    if (!self->introduced) {
        g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help,
                               metric->name, metric->type);
        self->introduced = true;
    } else if (!block) {
        self->next_metric++;
        self->introduced = false;
    } else if (self->next_sample < block->len) {
        append_sample(out, metric, g_array_index(block, sample, self->next_sample++));
    } else {
        g_array_unref(g_queue_pop_head(blocks));
        self->next_sample = 0;
    }
}

hf_bytes hf_exposition_read(hf_exposition *self)
{
    GString *out = g_string_truncate(self->text, 0);
    while (self->next_metric < self->count && out->len < HF_EXPOSITION_PIECE_BYTES - MAX_LINE_BYTES)
        write_next(self, out);
    return hf_bytes_of(out);
}
