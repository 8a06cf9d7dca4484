/* hasher.h: hashes passwords off the loop, one at a time, from a bounded backlog. The backlog is
 * ordered by rank, so that whoever asks for many hashes waits behind those who ask for few. */
#pragma once

#include "access/password.h"

enum { HF_MAX_HASH_BACKLOG = 1024 };

typedef struct hf_hasher hf_hasher;

/* Embed it, zeroed, and set the first four members. */
typedef struct hf_hash_job hf_hash_job;
struct hf_hash_job {
    hf_task *done;         /* Scheduled when the job has ended. */
    hf_bytes password;     /* Borrowed until then. */
    hf_password_hash hash; /* Gets its digest. */
    unsigned rank;         /* The lowest goes first; a full backlog fails the highest. */
    hf_err failure;        /* Its code stays HF_OK on success. */
    hf_work work;
    hf_hasher *hasher;
    GList link;
};

/* Start it zeroed, with runtime set. */
struct hf_hasher {
    hf_runtime *runtime;
    GQueue backlog;
    hf_hash_job *running;
};

void hf_hasher_submit(hf_hasher *hasher, hf_hash_job *job);
/* Takes job out of the backlog. False if it has started or ended, so that done runs as usual. */
bool hf_hash_job_withdraw(hf_hash_job *job);
