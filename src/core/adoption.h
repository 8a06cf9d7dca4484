/* adoption.h: adding a backup's tenants to storage that may have others, and running nodes. Blocks,
 * and only one may be under way on a storage.
 *
 * The system journal first gets a note of a random mark. The tenants' journals are then written in
 * directories with that mark, which nothing serves. One batch lists them all, adds their users, and
 * removes the note. Whatever has the mark of a note is thus left over, and the next one removes it.
 */
#pragma once

#include "core/salvage.h"

typedef struct hf_adoption hf_adoption;

/* These two take the system journal of the storage. The first changes nothing. */
bool hf_adoption_finds_tenants(const hf_journal_conf *system, bool *has_tenants, hf_err *err);
/* Borrows both. incoming has the entries to add. Fails with HF_E_CONFLICT, having changed nothing,
 * if a tenant's or a user's name is taken. */
hf_adoption *hf_adoption_begin(const hf_journal_conf *system, const hf_salvage *incoming,
                               hf_err *err);
/* Where that tenant's journal is to be written. The caller frees it. */
char *hf_adoption_directory(const hf_adoption *adoption, const char *tenant);
/* Judges the names again. Fails with HF_E_OUTCOME_UNKNOWN if it cannot tell whether it succeeded.
 */
bool hf_adoption_finish(hf_adoption *adoption, hf_err *err);
/* Unless it has finished, removes what was written if it can. Accepts NULL. */
void hf_adoption_free(hf_adoption *adoption);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_adoption, hf_adoption_free)

#define HF_ADOPTION_PREFIX "restoring/"

/* Whether a tenant's directory is of an adoption that is under way or was cut short. */
bool hf_is_being_adopted(const hf_catalog *system, const char *directory);
