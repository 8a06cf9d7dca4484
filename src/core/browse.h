/* browse.h: looking through a queue in delivery order, which changes nothing. It runs in slices, so
 * any depth is safe, and covers the messages that were there when it began. The rules in tenant.h
 * apply. */
#pragma once

#include "core/queue.h"
#include "core/rank.h"
#include "core/selector.h"

/* A place in delivery order. It stays valid whatever leaves or joins the queue, and across a
 * restart. Zeroed, it lies before the first message. */
typedef hf_rank hf_cursor;

enum { HF_CURSOR_TEXT_SIZE = 18 };

/* Returns out. */
const char *hf_cursor_format(hf_cursor cursor, char out[HF_CURSOR_TEXT_SIZE]);
bool hf_cursor_parse(hf_bytes text, hf_cursor *cursor, hf_err *err);

/* A message must meet every condition. Zeroed, it takes all. */
typedef struct {
    hf_selector *selector;
    hf_bytes contains; /* In the body. */
    unsigned states;   /* Bits 1 << hf_state; 0 for any. */
} hf_filter;

/* What to read from disk for each match, beside its headers and properties. */
typedef enum { HF_WITH_BODY = 1, HF_WITH_ATTEMPTS = 2 } hf_detail;

/* One browse. Embed it, zeroed, and fill in the first group. */
typedef struct hf_browser hf_browser;
struct hf_browser {
    hf_filter filter; /* What it points to must outlive the browse. */
    unsigned details; /* hf_detail bits. */
    hf_cursor cursor; /* Where to start; during visit, the place of that message. */
    /* Called for each match; returns whether to go on. It must not call the core. */
    bool (*visit)(hf_browser *browser, const hf_queued *queued);
    /* Called once, never from within hf_browse; it may free browser. failure is NULL on success. */
    void (*finished)(hf_browser *browser, const hf_err *failure);

    /* The core's. */
    hf_queue *queue;
    GList link;
    hf_task task;
    hf_err *failure;
    uint64_t horizon;
};

void hf_browse(hf_queue *queue, hf_browser *browser);
/* Ends it with no further callback. Accepts one that has ended. */
void hf_browse_cancel(hf_browser *browser);
