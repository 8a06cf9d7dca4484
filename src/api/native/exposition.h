/* exposition.h: samples, gathered in any order and written in Prometheus' text format.
 *
 * The format wants the samples of a metric together. They are kept as numbers, a quarter of the
 * size of their text, which is made piece by piece as the peer reads it. */
#pragma once

#include "base/bytes.h"
#include "base/histogram.h"

typedef struct {
    const char *name, *type, *help;
    const char *by; /* The label that tells the parts of a sample apart, or NULL. */
} hf_metric;

typedef struct hf_exposition hf_exposition;

/* Borrows metrics. The other functions name one by its index. */
hf_exposition *hf_exposition_new(const hf_metric *metrics, size_t count);
void hf_exposition_free(hf_exposition *self);

typedef struct {
    const char *name;
    hf_bytes value; /* UTF-8. */
} hf_metric_label;

/* The labels of the samples that follow. They end with a zeroed one; an empty one is left out. */
void hf_exposition_label(hf_exposition *self, const hf_metric_label *labels);
void hf_expose(hf_exposition *self, size_t metric, double value);
/* part is static, and is the value of the metric's label `by`. */
void hf_expose_part(hf_exposition *self, size_t metric, const char *part, double value);
/* In seconds, by "le". */
void hf_expose_histogram(hf_exposition *self, size_t metric, const hf_histogram *histogram);

/* For taking over another exposition's text. Lines are without their line break. */

/* The metric that a line of HELP or TYPE is about, if this exposition has it. */
bool hf_exposition_find(const hf_exposition *self, const char *comment, size_t *metric);
/* Copies a sample's line. added is NULL, or one more label for it. */
void hf_expose_line(hf_exposition *self, size_t metric, const char *line,
                    const hf_metric_label *added);

/* The memory that the samples and labels have taken since this was last called. */
size_t hf_exposition_growth(hf_exposition *self);

enum { HF_EXPOSITION_PIECE_BYTES = 64 * 1024 };

/* The next piece of the text, valid until the next call; empty at the end. Add nothing more.
 * It has the HELP and TYPE of every metric, with or without samples. */
hf_bytes hf_exposition_read(hf_exposition *self);
