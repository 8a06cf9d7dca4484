/* places.h: where in a data directory the journals are. */
#pragma once

#include "core/broker.h"
#include "journal/journal.h"

#define HF_SYSTEM_DIRECTORY "system"
#define HF_TENANTS_DIRECTORY "tenants"
#define HF_SYSTEM_TITLE "the system journal"
/* The registry's key of a tenant, whose entry has its directory. */
#define HF_TENANT_PREFIX "tenant/"

/* The caller frees these three. */
char *hf_tenant_title(const char *name);
char *hf_tenant_directory(hf_bytes name, uint32_t mark);
json_object *hf_tenant_entry(const char *directory);
const char *hf_tenant_entry_directory(json_object *entry);
/* The name that a tenant's directory was made for, which the caller frees; NULL if path is no such
 * directory. */
char *hf_tenant_name_in(const char *path);

bool hf_check_tenant_name(hf_bytes name, hf_err *err);
/* Blocks. */
bool hf_create_system_if_new(const hf_journal_conf *system, hf_err *err);

hf_storage *hf_broker_storage(const hf_broker *broker);
/* From directory to hf_tenant: all that have files, whether or not the registry still lists them.
 */
GTree *hf_broker_open_tenants(const hf_broker *broker);
hf_journal *hf_tenant_journal(const hf_tenant *tenant);
