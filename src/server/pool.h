/* pool.h: threads that take jobs from one queue, in order. A thread starts when a job finds none
 * idle. GLib's pool would do, but ThreadSanitizer cannot see its locks, and so takes every job that
 * is handed over for a race. */
#pragma once

#include <glib.h>

typedef struct hf_pool hf_pool;

/* run is called with each job and context. name is what top shows: it is borrowed, and at most 15
 * bytes. */
hf_pool *hf_pool_new(const char *name, guint max_threads, GFunc run, void *context);
/* Waits for every job. */
void hf_pool_free(hf_pool *pool);

/* Only from the thread that made the pool. */
void hf_pool_push(hf_pool *pool, void *job);
