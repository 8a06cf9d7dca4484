/* builder.h: writing a new journal from start to end, for a repair or a restore. Blocks.
 * It is a journal that can be opened only once it is finished, so build it out of the way. */
#pragma once

#include "journal/journal.h"

typedef struct hf_builder hf_builder;

typedef struct {
    uint64_t salt;
    uint64_t start;   /* The offset of the first batch. */
    uint64_t last_id; /* Its ids will go on after this. Not for a copy. */
} hf_new_journal;

/* Makes conf->path, in place of anything there. */
hf_builder *hf_builder_new(const hf_journal_conf *conf, hf_new_journal journal, hf_err *err);
/* Goes on with the journal at conf->path, to add one batch of records and finish. On shared storage
 * it fails with HF_E_IN_USE while a node has the journal, and the finish fails if one has had it
 * since. */
hf_builder *hf_builder_extend(const hf_journal_conf *conf, uint64_t last_id, hf_err *err);
/* Accepts NULL. */
void hf_builder_free(hf_builder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_builder, hf_builder_free)

/* One way, for files only: the bytes of another journal with that salt and start. */
bool hf_builder_copy(hf_builder *builder, hf_bytes bytes, hf_err *err);
bool hf_builder_finish_copy(hf_builder *builder, hf_err *err);

/* The other way, as in journal.h. A blob whose body is absent will read as having a damaged one. */
GString *hf_builder_records(hf_builder *builder);
hf_blob hf_builder_add_blob(hf_builder *builder, hf_bytes head, hf_bytes body);
/* Call it between records. Writes a batch if there is enough for one. */
bool hf_builder_step(hf_builder *builder, hf_err *err);
bool hf_builder_finish(hf_builder *builder, hf_err *err);
