/* catalog.h: small JSON objects by key, all in memory, whose records are in some journal. */
#pragma once

#include "base/json.h"
#include "journal/journal.h"

typedef struct hf_catalog hf_catalog;

hf_catalog *hf_catalog_new(void);
void hf_catalog_free(hf_catalog *catalog);

/* Applies a record at the journal's position. Empty text removes the key. */
bool hf_catalog_apply(hf_catalog *catalog, hf_journal *journal, hf_bytes key, hf_bytes text,
                      hf_err *err);

/* Borrowed until the key's value changes; NULL if there is none. */
json_object *hf_catalog_get(const hf_catalog *catalog, const char *key);
/* The first key that begins with prefix and sorts after `after` (NULL to start), or NULL. */
const char *hf_catalog_next(const hf_catalog *catalog, const char *prefix, const char *after);

/* Appends a record that gives key this value. */
typedef bool hf_catalog_writer(void *context, const char *key, json_object *value, hf_err *err);

/* Compaction: has write called for a slice of the keys whose records lie before horizon. *done says
 * whether that was all of them. */
bool hf_catalog_relocate(hf_catalog *catalog, uint64_t horizon, bool first,
                         hf_catalog_writer *write, void *context, bool *done, hf_err *err);
