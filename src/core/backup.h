/* backup.h: all that a broker had on disk at one moment, as a stream. Loop thread only.
 *
 * It is what a power cut at that moment would have left, so it holds all that was confirmed and no
 * half of anything. In a cluster it comes from the database, whoever owns the tenants. A thread
 * reads and compresses each piece. A backup that is freed lingers until a thread has closed its
 * files, and the broker must outlive that. */
#pragma once

#include "core/broker.h"

typedef struct hf_backup hf_backup;

enum {
    HF_BACKUP_PIECE_BYTES = 576 * HF_KIB, /* No piece is longer. */
    HF_BACKUP_MEMORY_BYTES = 4 * HF_MIB,  /* Nor does it take more. */
};

/* These audit it in the log of that tenant, by a change of the registry: await that, and on
 * HF_E_AGAIN retry when it says so. On its own, a broker refuses unless the journals are serving.
 */
hf_backup *hf_backup_start(hf_broker *broker, hf_tenant *tenant, const hf_actor *actor,
                           hf_err *err);
/* Only that tenant and its belongings.h. */
hf_backup *hf_backup_start_tenant(hf_broker *broker, hf_tenant *tenant, const hf_actor *actor,
                                  hf_err *err);
/* Accepts NULL. */
void hf_backup_free(hf_backup *backup);

/* The next piece, valid until the next call; an empty one after the last. Fails with HF_E_AGAIN
 * while a thread reads, after which wake is run. Any other failure is final. */
bool hf_backup_next(hf_backup *backup, hf_bytes *piece, hf_task *wake, hf_err *err);
