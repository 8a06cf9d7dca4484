/* scan.h: going through a queue's ready messages in delivery order, and passing each only once.
 *
 * A scan remembers, for each priority, the last message that it passed. New messages arrive after
 * that. One that becomes ready again may lie behind it, so the queue lists those for its scans. */
#pragma once

#include "core/index.h"

/* The latest messages to become ready behind some scan. Starts zeroed. */
typedef struct {
    uint64_t furthest; /* The highest position that any scan has passed. */
    uint64_t count;    /* Ever; only the latest are kept. */
    hf_rank *ring;
} hf_returns;

void hf_returns_clear(hf_returns *returns);
/* The message at rank has become ready. */
void hf_returns_note(hf_returns *returns, hf_rank rank);

/* Zeroed, it is at the start. */
typedef struct {
    uint64_t passed[HF_PRIORITY_COUNT];
    uint64_t returns_seen;
    GArray *behind; /* Ranks to look at again, the first one last. */
} hf_scan;

void hf_scan_clear(hf_scan *scan);
void hf_scan_copy(hf_scan *to, const hf_scan *from);

/* A scan at work. Valid until the queue changes. */
typedef struct {
    hf_scan *scan;
    hf_returns *returns;
    const hf_index *index;
    const hf_set *ready;
    hf_set_iterator ahead;
    bool is_behind;
    const hf_entry *entry; /* The first that has not been passed; NULL at the end. */
} hf_scanning;

hf_scanning hf_scan_resume(hf_scan *scan, hf_returns *returns, const hf_index *index,
                           const hf_set *ready);
/* Passes the present entry, for good. */
void hf_scan_pass(hf_scanning *scanning);
