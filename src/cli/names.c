#include "cli/names.h"

#include "base/spelling.h"
#include "cli/listing.h"

enum { MOST_NAMES = 10000 };

static const struct {
    const char *collection;
    hf_code missing;
    bool takes_prefix, is_unpaged;
} kinds[] = {
    {"queues", HF_E_NO_QUEUE, .takes_prefix = true},
    {"stores", HF_E_NO_STORE, .takes_prefix = true},
    {"topics", HF_E_NO_TOPIC, .takes_prefix = true},
    {"subscriptions", .missing = HF_E_NO_SUBSCRIPTION},
    {"listeners", .missing = HF_E_NO_LISTENER},
    {"users", .missing = HF_E_NO_USER},
    {"tenants", HF_E_NO_TENANT, .is_unpaged = true},
};

GPtrArray *hf_fetch_names(hf_client *client, const char *collection, const char *prefix)
{
    g_autoptr(json_object) query = json_object_new_object();
    hf_listing listing = {.request = {.path = {collection}, .query = query}, .member = collection};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!g_str_equal(kinds[i].collection, collection))
            continue;
        listing.is_unpaged = kinds[i].is_unpaged;
        if (prefix && kinds[i].takes_prefix)
            hf_json_add(query, "prefix", json_object_new_string(prefix));
    }
    g_autoptr(json_object) rows = hf_fetch_listing(client, &listing, MOST_NAMES, &(hf_err){0});
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; rows && i < json_object_array_length(rows); i++) {
        const char *name = hf_text_at(json_object_array_get_idx(rows, i), "/name");
        if (name)
            g_ptr_array_add(names, g_strdup(name));
    }
    return names;
}

void hf_suggest_name(hf_client *client, hf_err *err)
{
    g_auto(GStrv) parts = g_regex_split_simple("no [a-z]+ '([^']+)'", err->message, 0, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (kinds[i].missing != err->code || g_strv_length(parts) < 2)
            continue;
        g_autoptr(GPtrArray) names = hf_fetch_names(client, kinds[i].collection, NULL);
        hf_suggest(parts[1], names, err);
    }
}
