/* segment_files.h: what segments.c shares with segments_open.c and files.c. */
#pragma once

#include "journal/segments.h"

#include <pthread.h>

#define HF_SEGMENT_SUFFIX ".segment"

/* Counted, so that a read in progress keeps its file open. */
typedef struct {
    hf_disk *disk;
    hf_file file;
    uint64_t start, limit;
    gint references, holders, removed; /* These four are atomic. */
    gint era;                          /* Changes before its bytes can. */
} hf_segment;

struct hf_segments {
    hf_volume volume;
    hf_disk *disk;
    char *path;
    GPtrArray *damage; /* NULL unless it is inspected. Then manifest_file is not open. */
    hf_file manifest_file;
    pthread_mutex_t lock; /* Over the two below. Never held during I/O. */
    hf_label manifest;
    GPtrArray *files; /* Of segment, by start, with no gaps unless it is inspected. */
};

/* Takes file. */
hf_segment *hf_segment_new(hf_disk *disk, hf_file file);
void hf_segment_unref(void *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_segment, hf_segment_unref)

char *hf_segment_path(const hf_segments *segments, uint64_t start);
