#include "push/definition.h"

#include "base/text.h"
#include "core/receive.h"

enum {
    DEFAULT_CONCURRENCY = 256,
    SHORTEST_EVERY_MS = 100,
    /* A replayed message may fail again at once, so a replay always has a schedule. */
    DEFAULT_REPLAY_EVERY_MS = 10000,
    MAX_SELECTOR_BYTES = 16 * 1024, /* The listener needs room to add terms of its own. */
};

#define KEEPER "keeper"
#define LOWEST_RATE 0.001
#define HIGHEST_RATE 1e6

static bool has(json_object *object, const char *name)
{
    return json_object_object_get(object, name) != NULL;
}

static bool read_selector(hf_listener_definition *definition, hf_err *err)
{
    hf_bytes text = {0};
    if (!hf_json_get_string(definition->fields, "selector", &text, err))
        return false;
    if (hf_trim(text).size == 0)
        return true;
    if (text.size > MAX_SELECTOR_BYTES)
        return hf_fail(err, HF_E_BAD_SELECTOR, "a listener's selector can have at most %d bytes",
                       MAX_SELECTOR_BYTES);
    g_autoptr(hf_selector) alone = hf_selector_parse(text, err);
    g_autofree char *term = g_strdup_printf("(%s)", text.data);
    g_autoptr(hf_selector) nested = alone ? hf_selector_parse(hf_text(term), err) : NULL;
    definition->selector = text.data;
    return nested != NULL;
}

static bool read_targets(hf_listener_definition *definition, hf_err *err)
{
    GPtrArray *targets = definition->targets;
    if (!hf_target_read(definition->fields, targets, &definition->target, err))
        return false;
    if (!definition->target)
        return hf_fail(err, HF_E_INVALID, "give exactly one of 'url', 'to' and 'replay': true");
    if (!hf_rules_read(definition->fields, targets, &definition->on_failure, err))
        return false;
    for (guint i = 0; i < targets->len; i++)
        definition->has_url |= ((hf_push_target *)targets->pdata[i])->kind == HF_TO_URL;
    definition->every_ms = definition->target->kind == HF_TO_ORIGIN ? DEFAULT_REPLAY_EVERY_MS : 0;
    return true;
}

static bool read_format(hf_listener_definition *definition, const hf_push_format *const *others,
                        hf_err *err)
{
    hf_bytes name = hf_text(hf_native_push_format.name);
    if (!hf_json_get_string(definition->fields, "format", &name, err))
        return false;
    g_autoptr(GString) known = g_string_new(NULL);
    for (const hf_push_format *format = &hf_native_push_format; format; format = *others++) {
        definition->format = format;
        if (hf_equal_ignoring_case(hf_trim(name), hf_text(format->name)))
            return true;
        g_string_append_printf(known, "%s%s", known->len > 0 ? ", " : "", format->name);
    }
    return hf_fail(err, HF_E_INVALID, "'format' must be one of: %s", known->str);
}

static bool read_schedule(hf_listener_definition *definition, hf_err *err)
{
    json_object *schedule = NULL;
    if (!hf_json_get_object(definition->fields, "schedule", &schedule, err))
        return false;
    return !schedule ||
           (hf_json_allow_only(schedule, HF_NAMES("everyMs"), err) &&
            (has(schedule, "everyMs") || hf_fail(err, HF_E_INVALID, "'everyMs' is missing")) &&
            hf_json_get_integer(schedule, "everyMs", SHORTEST_EVERY_MS, HF_MAX_DURATION_MS,
                                &definition->every_ms, err)) ||
           hf_wrap(err, "schedule");
}

static bool read_fields(hf_listener_definition *definition, hf_err *err)
{
    json_object *fields = definition->fields;
    return hf_source_parse(fields, &definition->source, err) && read_selector(definition, err) &&
           read_targets(definition, err) && read_schedule(definition, err) &&
           hf_json_get_bool(fields, "exclusive", &definition->exclusive, err) &&
           hf_json_get_bool(fields, "enabled", &definition->enabled, err) &&
           hf_json_get_integer(fields, "maxConcurrency", 1, HF_MAX_RECEIVE_MESSAGES,
                               &definition->max_concurrency, err) &&
           hf_json_get_real(fields, "ratePerSecond", LOWEST_RATE, HIGHEST_RATE, &definition->rate,
                            err);
}

static void copy_members(json_object *from, json_object *to)
{
    json_object_iter member;
    json_object_object_foreachC (from, member) {
        json_object *copy = NULL;
        if (member.val && json_object_deep_copy(member.val, &copy, NULL) == 0)
            json_object_object_add(to, member.key, copy);
        else
            json_object_object_del(to, member.key);
    }
}

static bool check_secrets_stay(const hf_endpoint *before, const hf_endpoint *after,
                               json_object *changes, hf_err *err)
{
    static const char *const secrets[] = {HF_ENDPOINT_SECRET_FIELDS};
    if (!before || !after || g_str_equal(before->origin, after->origin))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(secrets); i++)
        if (has(after->fields, secrets[i]) && !has(changes, secrets[i]))
            return hf_fail(err, HF_E_INVALID,
                           "the new URL has another scheme, host or port, and secrets do not move "
                           "there by themselves; give '%s' again, or null to remove it",
                           secrets[i]);
    return true;
}

hf_listener_definition *
hf_listener_definition_new(hf_bytes name, const hf_listener_definition *base, json_object *changes,
                           const hf_push_format *const *formats, hf_err *err)
{
    static const char *const names[] = {
        HF_SOURCE_FIELDS, HF_TARGET_FIELDS, "replay",   "selector",       "onFailure",     "format",
        "exclusive",      "enabled",        "schedule", "maxConcurrency", "ratePerSecond", NULL};
    if (!hf_json_allow_only(changes, names, err))
        return NULL;
    hf_listener_definition *definition = g_new(hf_listener_definition, 1);
    *definition = (hf_listener_definition){.name = g_strndup(name.data, name.size),
                                           .fields = json_object_new_object(),
                                           .targets = hf_targets_new(),
                                           .enabled = true,
                                           .max_concurrency = DEFAULT_CONCURRENCY};
    if (base)
        copy_members(base->fields, definition->fields);
    copy_members(changes, definition->fields);
    if (read_fields(definition, err) && read_format(definition, formats, err) &&
        (!base ||
         check_secrets_stay(base->target->endpoint, definition->target->endpoint, changes, err)))
        return definition;
    hf_listener_definition_free(definition);
    return NULL;
}

json_object *hf_listener_definition_save(const hf_listener_definition *definition)
{
    json_object *saved = json_object_new_object();
    copy_members(definition->fields, saved);
    if (definition->keeper)
        hf_json_add(saved, KEEPER, json_object_new_string(definition->keeper));
    return saved;
}

hf_listener_definition *hf_listener_definition_load(hf_bytes name, json_object *saved,
                                                    const hf_push_format *const *formats,
                                                    hf_err *err)
{
    g_autoptr(json_object) fields = json_object_new_object();
    copy_members(saved, fields);
    json_object_object_del(fields, KEEPER);
    hf_listener_definition *definition =
        hf_listener_definition_new(name, NULL, fields, formats, err);
    if (definition)
        definition->keeper =
            g_strdup(json_object_get_string(json_object_object_get(saved, KEEPER)));
    return definition;
}

void hf_listener_definition_free(hf_listener_definition *definition)
{
    if (!definition)
        return;
    hf_rules_free(definition->on_failure);
    g_ptr_array_unref(definition->targets);
    json_object_put(definition->fields);
    g_free(definition->keeper);
    g_free(definition->name);
    g_free(definition);
}

json_object *hf_listener_definition_show(const hf_listener_definition *definition)
{
    json_object *object = json_object_new_object();
    hf_json_add(object, "name", json_object_new_string(definition->name));
    hf_source_show(&definition->source, object);
    if (definition->selector)
        hf_json_add(object, "selector", json_object_new_string(definition->selector));
    hf_target_show(definition->target, object);
    hf_rules_show(definition->on_failure, object);
    if (definition->format != &hf_native_push_format)
        hf_json_add(object, "format", json_object_new_string(definition->format->name));
    if (definition->exclusive)
        hf_json_add(object, "exclusive", json_object_new_boolean(true));
    hf_json_add(object, "enabled", json_object_new_boolean(definition->enabled));
    if (definition->every_ms) {
        json_object *schedule = json_object_new_object();
        hf_json_add(schedule, "everyMs", json_object_new_int64(definition->every_ms));
        hf_json_add(object, "schedule", schedule);
    }
    hf_json_add(object, "maxConcurrency", json_object_new_int64(definition->max_concurrency));
    if (definition->rate > 0)
        hf_json_add(object, "ratePerSecond",
                    json_object_get(json_object_object_get(definition->fields, "ratePerSecond")));
    return object;
}

char *hf_listener_definition_summary(const hf_listener_definition *definition)
{
    g_autofree char *source = hf_source_summary(&definition->source);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "from %s to ", source);
    for (guint i = 0; i < definition->targets->len; i++)
        hf_target_summarize(definition->targets->pdata[i], g_string_append(text, i ? " or " : ""));
    g_string_append(text, definition->enabled ? "" : ", disabled");
    return g_string_free(text, false);
}

bool hf_listener_definition_check_reach(const hf_listener_definition *definition, hf_tenant *tenant,
                                        const hf_actor *actor, hf_err *err)
{
    for (guint i = 0; i < definition->targets->len; i++)
        if (!hf_target_check_reach(definition->targets->pdata[i], actor, err))
            return false;
    return hf_source_check_reach(tenant, &definition->source, actor, err);
}
