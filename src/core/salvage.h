/* salvage.h: all that can still be read of one journal, and a sound copy of that. Blocks.
 *
 * The journal is replayed into a tenant or a registry that never serves. What the lost records
 * leave contradictory is settled in memory, and each such step is among the findings. */
#pragma once

#include "core/catalog.h"
#include "core/state.h"
#include "journal/builder.h"
#include "journal/inspection.h"

#define HF_LOST_AND_FOUND "lost-and-found"

typedef struct {
    hf_inspection found;
    hf_journal *journal;
    hf_tenant *tenant; /* Either this or the next is NULL. */
    hf_registry *registry;
    size_t destinations, messages; /* Of users, so without the logs. */

    hf_commons commons;
    GHashTable *spoiled; /* From the handle of a message to its hf_content_state, unless intact. */
} hf_salvage;

/* These verify every body. Damage is no failure. */
hf_salvage *hf_salvage_tenant(hf_journal_conf conf, hf_err *err);
hf_salvage *hf_salvage_system(hf_journal_conf conf, hf_err *err);
/* Accepts NULL. */
void hf_salvage_free(hf_salvage *salvage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_salvage, hf_salvage_free)

static inline bool hf_salvage_is_damaged(const hf_salvage *salvage)
{
    return salvage->found.damage->len > 0;
}

/* Writes it as a new journal at conf->path. A message that cannot be read keeps its place and what
 * is left of its headers, so that the server dead-letters it. Messages up to the doubtful id are
 * marked as redelivered. */
bool hf_salvage_write(hf_salvage *salvage, const hf_journal_conf *conf, hf_err *err);
