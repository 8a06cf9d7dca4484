/* registry_owner.h: the broker's side of the registry. */
#pragma once

#include "core/catalog.h"
#include "core/registry.h"

/* The caller opens and closes its journal. loaded is called each time it has been read from disk.
 */
hf_registry *hf_registry_new(hf_journal_conf conf, void (*loaded)(void *context), void *context);
void hf_registry_free(hf_registry *registry);
hf_journal *hf_registry_journal(const hf_registry *registry);
/* Its entries, whether or not it serves. */
hf_catalog *hf_registry_catalog(const hf_registry *registry);
/* Appends the record that gives key this JSON text. */
void hf_registry_encode(GString *records, const char *key, hf_bytes text);
/* Fails as hf_registry_put does, but sooner on a disk that is filling. */
bool hf_registry_reserve_beside(hf_registry *registry, hf_err *err);
/* Adds one small entry, just after that or hf_registry_put. */
void hf_registry_put_beside(hf_registry *registry, const char *key, json_object *value);
