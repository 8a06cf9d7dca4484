#include "core/definitions.h"

#include "core/logs.h"
#include "core/state.h"

json_object *hf_definition_get(const hf_tenant *tenant, const char *key)
{
    return tenant->serving ? hf_catalog_get(tenant->definitions, key) : NULL;
}

const char *hf_definition_next(const hf_tenant *tenant, const char *prefix, const char *after)
{
    return tenant->serving ? hf_catalog_next(tenant->definitions, prefix, after) : NULL;
}

static bool append(hf_tenant *tenant, hf_claim claim, const char *key, json_object *value,
                   hf_err *err)
{
    hf_record record = {.kind = HF_RECORD_DEFINITION,
                        .definition = {hf_text(key), value ? hf_json_text(value) : (hf_bytes){0}}};
    size_t bytes = record.definition.key.size + record.definition.text.size;
    if (bytes > HF_MAX_DEFINITION_BYTES)
        return hf_fail(err, HF_E_TOO_LARGE, "a definition can take at most %d bytes",
                       HF_MAX_DEFINITION_BYTES);
    if (!hf_journal_reserve(tenant->journal, claim, bytes + HF_AUDIT_BYTES, err))
        return false;
    hf_tenant_write(tenant, &record);
    return true;
}

bool hf_definition_put(hf_tenant *tenant, const char *key, json_object *value,
                       const hf_actor *actor, const hf_event *event, hf_err *err)
{
    /* A listener may be what drains a full disk. */
    if (!hf_tenant_check(tenant, err) || !append(tenant, HF_CLAIM_DRAIN, key, value, err))
        return false;
    hf_audit_write(tenant, actor, event, 0, NULL);
    return true;
}

bool hf_definition_copy(void *tenant, const char *key, json_object *value, hf_err *err)
{
    return append(tenant, HF_CLAIM_COMPACT, key, value, err);
}
