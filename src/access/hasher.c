#include "access/hasher.h"

static void start_next(hf_hasher *hasher)
{
    if (hasher->running || !hasher->backlog.head)
        return;
    hasher->running = hasher->backlog.head->data;
    hf_hash_job_withdraw(hasher->running);
    hf_offload(hasher->runtime, HF_LANE_HASH, &hasher->running->work);
}

static void compute(hf_work *work)
{
    hf_hash_job *job = HF_OWNER(work, hf_hash_job, work);
    hf_password_hash_compute(&job->hash, job->password, &job->failure);
}

static void computed(hf_work *work)
{
    hf_hash_job *job = HF_OWNER(work, hf_hash_job, work);
    hf_task_soon(job->hasher->runtime, job->done);
    job->hasher->running = NULL;
    start_next(job->hasher);
}

void hf_hasher_submit(hf_hasher *hasher, hf_hash_job *job)
{
    job->work = (hf_work){.run = compute, .done = computed};
    job->hasher = hasher;
    job->link.data = job;
    GList *before = hasher->backlog.tail;
    while (before && ((hf_hash_job *)before->data)->rank > job->rank)
        before = before->prev;
    g_queue_insert_after_link(&hasher->backlog, before, &job->link);

    if (hasher->backlog.length > HF_MAX_HASH_BACKLOG) {
        hf_hash_job *last = hasher->backlog.tail->data;
        hf_hash_job_withdraw(last);
        hf_err_set(&last->failure, HF_E_UNAVAILABLE,
                   "%d passwords are waiting to be hashed; try again shortly", HF_MAX_HASH_BACKLOG);
        hf_task_soon(hasher->runtime, last->done);
    }
    start_next(hasher);
}

bool hf_hash_job_withdraw(hf_hash_job *job)
{
    if (!job->link.data)
        return false;
    g_queue_unlink(&job->hasher->backlog, &job->link);
    job->link.data = NULL;
    return true;
}
