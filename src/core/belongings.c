#include "core/belongings.h"

#include "core/places.h"

#include <inttypes.h>

bool hf_is_owner_entry(const char *key, json_object *value)
{
    json_object *roles = json_object_object_get(value, "roles");
    if (!g_str_has_prefix(key, HF_USER_PREFIX) || !json_object_is_type(roles, json_type_array))
        return false;
    for (size_t i = 0; i < json_object_array_length(roles); i++) {
        if (g_strcmp0(json_object_get_string(json_object_array_get_idx(roles, i)), "owner") == 0)
            return true;
    }
    return false;
}

static const char *tenant_of(const char *key, json_object *value)
{
    return g_str_has_prefix(key, HF_TENANT_PREFIX)
               ? key + strlen(HF_TENANT_PREFIX)
               : json_object_get_string(json_object_object_get(value, "tenant"));
}

static json_object *with_new_stamp(hf_runtime *runtime, json_object *user)
{
    uint64_t chance[2];
    hf_random(runtime, chance, sizeof chance);
    g_autofree char *stamp = g_strdup_printf("%016" PRIx64 "%016" PRIx64, chance[0], chance[1]);
    json_object *copy = NULL;
    json_object_deep_copy(user, &copy, NULL);
    json_object_object_add(copy, "stamp", json_object_new_string(stamp));
    return copy;
}

json_object *hf_belonging(hf_runtime *runtime, const char *tenant, const char *key,
                          json_object *value)
{
    const char *own = tenant_of(key, value);
    if (!own || (tenant && !g_str_equal(own, tenant)) || hf_is_owner_entry(key, value))
        return NULL;
    return g_str_has_prefix(key, HF_USER_PREFIX) ? with_new_stamp(runtime, value)
                                                 : json_object_get(value);
}
