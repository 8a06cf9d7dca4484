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

#define LOWEST_RATE 0.001
#define HIGHEST_RATE 1e6

static bool has(json_object *object, const char *name)
{
    return json_object_object_get(object, name) != NULL;
}

static bool read_address(json_object *object, hf_address *address, hf_err *err)
{
    if (has(object, "queue") == has(object, "store"))
        return hf_fail(err, HF_E_INVALID, "give exactly one of 'queue' and 'store'");
    address->kind = has(object, "queue") ? HF_QUEUE : HF_STORE;
    hf_bytes name = {0};
    return hf_json_get_string(object, hf_kind_name(address->kind), &name, err) &&
           hf_check_destination_name(address->kind, name, err) &&
           hf_copy_text(address->name, sizeof address->name, name);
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

static bool read_target(hf_listener_definition *definition, hf_err *err)
{
    json_object *fields = definition->fields;
    json_object *to = json_object_object_get(fields, "to");
    bool replay = false;
    if (!hf_json_get_bool(fields, "replay", &replay, err))
        return false;
    if (has(fields, "url") + (to != NULL) + replay != 1)
        return hf_fail(err, HF_E_INVALID, "give exactly one of 'url', 'to' and 'replay': true");
    if (has(fields, "url"))
        return (definition->endpoint = hf_endpoint_parse(fields, err)) != NULL;

    static const char *const for_urls[] = {HF_ENDPOINT_FIELDS};
    for (size_t i = 0; i < G_N_ELEMENTS(for_urls); i++)
        if (has(fields, for_urls[i]))
            return hf_fail(err, HF_E_INVALID, "'%s' goes only with 'url'", for_urls[i]);
    definition->target = replay ? HF_TO_ORIGIN : HF_TO_DESTINATION;
    definition->every_ms = replay ? DEFAULT_REPLAY_EVERY_MS : 0;
    return replay || hf_address_from_json(to, "to", &definition->to, err);
}

static bool read_schedule(hf_listener_definition *definition, hf_err *err)
{
    json_object *schedule = NULL;
    if (!hf_json_get_object(definition->fields, "schedule", &schedule, err))
        return false;
    return !schedule ||
           (hf_json_allow_only(schedule, (const char *const[]){"everyMs", NULL}, err) &&
            (has(schedule, "everyMs") || hf_fail(err, HF_E_INVALID, "'everyMs' is missing")) &&
            hf_json_get_integer(schedule, "everyMs", SHORTEST_EVERY_MS, HF_MAX_DURATION_MS,
                                &definition->every_ms, err)) ||
           hf_wrap(err, "schedule");
}

static bool read_fields(hf_listener_definition *definition, hf_err *err)
{
    json_object *fields = definition->fields;
    return read_address(fields, &definition->source, err) && read_selector(definition, err) &&
           read_target(definition, err) && read_schedule(definition, err) &&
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

hf_listener_definition *hf_listener_definition_new(const hf_listener_definition *base,
                                                   json_object *changes, hf_err *err)
{
    static const char *const names[] = {"queue",
                                        "store",
                                        "url",
                                        "to",
                                        "replay",
                                        "selector",
                                        "enabled",
                                        "schedule",
                                        "maxConcurrency",
                                        "ratePerSecond",
                                        HF_ENDPOINT_FIELDS,
                                        NULL};
    if (!hf_json_allow_only(changes, names, err))
        return NULL;
    hf_listener_definition *definition = g_new(hf_listener_definition, 1);
    *definition = (hf_listener_definition){.fields = json_object_new_object(),
                                           .enabled = true,
                                           .max_concurrency = DEFAULT_CONCURRENCY};
    if (base)
        copy_members(base->fields, definition->fields);
    copy_members(changes, definition->fields);
    if (read_fields(definition, err) &&
        (!base || check_secrets_stay(base->endpoint, definition->endpoint, changes, err)))
        return definition;
    hf_listener_definition_free(definition);
    return NULL;
}

void hf_listener_definition_free(hf_listener_definition *definition)
{
    if (!definition)
        return;
    hf_endpoint_free(definition->endpoint);
    json_object_put(definition->fields);
    g_free(definition);
}

static json_object *object_of(const char *name, json_object *value)
{
    json_object *object = json_object_new_object();
    hf_json_add(object, name, value);
    return object;
}

void hf_listener_definition_show(const hf_listener_definition *definition, json_object *object)
{
    const hf_address *source = &definition->source;
    const hf_address *to = &definition->to;
    hf_json_add(object, hf_kind_name(source->kind), json_object_new_string(source->name));
    if (definition->selector)
        hf_json_add(object, "selector", json_object_new_string(definition->selector));
    if (definition->target == HF_TO_URL)
        copy_members(definition->endpoint->shown, object);
    else if (definition->target == HF_TO_ORIGIN)
        hf_json_add(object, "replay", json_object_new_boolean(true));
    else
        hf_json_add(object, "to",
                    object_of(hf_kind_name(to->kind), json_object_new_string(to->name)));
    hf_json_add(object, "enabled", json_object_new_boolean(definition->enabled));
    if (definition->every_ms)
        hf_json_add(object, "schedule",
                    object_of("everyMs", json_object_new_int64(definition->every_ms)));
    hf_json_add(object, "maxConcurrency", json_object_new_int64(definition->max_concurrency));
    if (definition->rate > 0)
        hf_json_add(object, "ratePerSecond",
                    json_object_get(json_object_object_get(definition->fields, "ratePerSecond")));
}

/* Of a URL only the origin, since some services keep a secret in the path. */
char *hf_listener_definition_summary(const hf_listener_definition *definition)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "from %s '%s' to ", hf_kind_name(definition->source.kind),
                    definition->source.name);
    if (definition->target == HF_TO_DESTINATION)
        g_string_append_printf(text, "%s '%s'", hf_kind_name(definition->to.kind),
                               definition->to.name);
    else
        g_string_append(text, definition->endpoint ? definition->endpoint->origin : "the origin");
    g_string_append(text, definition->enabled ? "" : ", disabled");
    return g_string_free(text, false);
}

static bool check_reach(const hf_address *address, const hf_actor *actor, hf_err *err)
{
    return hf_actor_reaches(actor, hf_text(address->name)) ||
           hf_fail(err, HF_E_FORBIDDEN, "%s '%s' is not among this user's destinations",
                   hf_kind_name(address->kind), address->name);
}

bool hf_listener_definition_check_reach(const hf_listener_definition *definition,
                                        const hf_actor *actor, hf_err *err)
{
    /* No destination has the empty name, so only a user who reaches every name reaches it. */
    if (definition->target == HF_TO_ORIGIN && !hf_actor_reaches(actor, HF_LITERAL("")))
        return hf_fail(err, HF_E_FORBIDDEN,
                       "a listener that replays can reach any queue, and this user cannot");
    return check_reach(&definition->source, actor, err) &&
           (definition->target != HF_TO_DESTINATION || check_reach(&definition->to, actor, err));
}
