#include "server/pool.h"

#include "base/log.h"

#include <pthread.h>
#include <stdbool.h>

struct hf_pool {
    const char *name;
    guint max_threads;
    GFunc run;
    void *context;
    GArray *threads;

    pthread_mutex_t lock; /* Over all below. */
    pthread_cond_t changed;
    GPtrArray *jobs;
    guint idle;
    bool ending;
};

/* NULL at the end. */
static void *await_job(hf_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->idle++;
    while (pool->jobs->len == 0 && !pool->ending)
        pthread_cond_wait(&pool->changed, &pool->lock);
    pool->idle--;
    void *job = pool->jobs->len > 0 ? g_ptr_array_steal_index(pool->jobs, 0) : NULL;
    pthread_mutex_unlock(&pool->lock);
    return job;
}

static void *work(void *data)
{
    hf_pool *pool = data;
    pthread_setname_np(pthread_self(), pool->name);
    for (void *job; (job = await_job(pool));)
        pool->run(job, pool->context);
    return NULL;
}

static void add_thread(hf_pool *pool)
{
    pthread_t thread;
    int error = pthread_create(&thread, NULL, work, pool);
    if (error == 0)
        g_array_append_val(pool->threads, thread);
    else
        hf_log(HF_LOG_WARNING, "work has to wait for a thread: %s", g_strerror(error));
}

hf_pool *hf_pool_new(const char *name, guint max_threads, GFunc run, void *context)
{
    hf_pool *pool = g_new(hf_pool, 1);
    *pool = (hf_pool){.name = name,
                      .max_threads = max_threads,
                      .run = run,
                      .context = context,
                      .threads = g_array_new(false, false, sizeof(pthread_t)),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .changed = PTHREAD_COND_INITIALIZER,
                      .jobs = g_ptr_array_new()};
    return pool;
}

void hf_pool_free(hf_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->ending = true;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->changed);
    for (guint i = 0; i < pool->threads->len; i++)
        pthread_join(g_array_index(pool->threads, pthread_t, i), NULL);

    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    g_ptr_array_unref(pool->jobs);
    g_array_unref(pool->threads);
    g_free(pool);
}

void hf_pool_push(hf_pool *pool, void *job)
{
    pthread_mutex_lock(&pool->lock);
    g_ptr_array_add(pool->jobs, job);
    bool all_busy = pool->jobs->len > pool->idle;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->changed);
    if (all_busy && pool->threads->len < pool->max_threads)
        add_thread(pool);
}
