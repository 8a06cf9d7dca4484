/* apply.c: declaring destinations, subscriptions and listeners, all or none. What differs is noted
 * in the rehearsal, which is all that a dry run has. */
#include "api/native/handlers.h"

#include "api/native/declared.h"
#include "api/native/request.h"
#include "api/services.h"
#include "core/rehearsal.h"

enum { MAX_DECLARATIONS = 1000 };

/* Each may refer to those before it. A subscription's own queue can be given a policy. */
typedef enum {
    OWNING_SUBSCRIPTION,
    DESTINATION,
    FEEDING_SUBSCRIPTION,
    LISTENER,
    STAGE_COUNT
} stage;

typedef struct {
    stage stage;
    hf_kind kind; /* Of a destination. */
    hf_bytes name, client_id;
    json_object *fields;
    json_object *outcome;
} declaration;

typedef struct {
    hf_call *call;
    declaration *declarations;
    size_t count;
    hf_listener_plan *listeners;
} application;

static void add_change(json_object *changes, const char *group, const char *name, json_object *from,
                       json_object *to, bool is_new)
{
    g_autofree char *field = g_strconcat(group ? group : "", group ? "." : "", name, NULL);
    json_object *change = json_object_new_object();
    hf_json_add(change, "field", json_object_new_string(field));
    if (!is_new)
        hf_json_add(change, "from", json_object_get(from));
    hf_json_add(change, "to", json_object_get(to));
    json_object_array_add(changes, change);
}

/* Both sides of a comparison: as they are shown, and as they are stored if that has secrets. */
typedef struct {
    json_object *before, *after, *stored_before, *stored_after;
    bool is_new;
} comparison;

static bool differs(json_object *before, json_object *after, const char *name)
{
    return !json_object_equal(json_object_object_get(before, name),
                              json_object_object_get(after, name));
}

static void add_changes(json_object *changes, const char *group, comparison sides)
{
    json_object_iter member;
    json_object_object_foreachC (sides.after, member) {
        if (!g_str_equal(member.key, "retry") &&
            (differs(sides.before, sides.after, member.key) ||
             differs(sides.stored_before, sides.stored_after, member.key)))
            add_change(changes, group, member.key, json_object_object_get(sides.before, member.key),
                       member.val, sides.is_new);
    }
    if (sides.is_new)
        return;
    json_object_object_foreachC (sides.before, member) {
        if (!json_object_object_get_ex(sides.after, member.key, NULL))
            add_change(changes, group, member.key, member.val, NULL, false);
    }
}

static void note_outcome(const declaration *declared, comparison sides)
{
    json_object *changes = json_object_new_array();
    add_changes(changes, NULL, sides);
    json_object *retry = json_object_object_get(sides.after, "retry");
    if (retry)
        add_changes(changes, "retry",
                    (comparison){json_object_object_get(sides.before, "retry"), retry,
                                 .is_new = sides.is_new});
    const char *action = json_object_array_length(changes) > 0 ? "change" : "none";
    json_object_object_add(declared->outcome, "action",
                           json_object_new_string(sides.is_new ? "create" : action));
    json_object_object_add(declared->outcome, "changes", changes);
}

/* A pause is an operator's doing, and lasts unless the declaration names that switch. */
static bool define_destination(hf_call *call, const declaration *declared, bool is_rehearsal,
                               hf_err *err)
{
    hf_tenant *tenant = hf_call_tenant(call);
    const hf_user *user = hf_call_user(call);
    if (!hf_check_destination_name(declared->kind, declared->name, err) ||
        !hf_user_may(user, 0, declared->name, err))
        return false;
    const hf_queue *old = hf_tenant_find(tenant, declared->kind, declared->name, err);
    hf_policy policy = hf_policy_default(declared->kind, declared->name.data);
    hf_policy before = old ? *hf_queue_policy(old) : policy;
    policy.send_enabled = before.send_enabled;
    policy.deliver_enabled = before.deliver_enabled;
    bool created = false;
    if (!hf_native_update_policy(call, &policy, declared->fields, err) ||
        !hf_queue_define(tenant, declared->kind, declared->name, &policy, hf_call_actor(call),
                         &created, err))
        return false;
    if (is_rehearsal) {
        g_autoptr(json_object) shown_before = hf_native_shown_policy(user, &before);
        g_autoptr(json_object) shown_after = hf_native_shown_policy(user, &policy);
        note_outcome(declared, (comparison){shown_before, shown_after, .is_new = created});
    }
    return true;
}

static json_object *subscription_fields(const hf_subscription_conf *conf)
{
    json_object *fields = json_object_new_object();
    hf_json_add(fields, "topic", hf_json_string(conf->pattern));
    hf_json_add(fields, "selector",
                conf->selector.size > 0 ? hf_json_string(conf->selector) : NULL);
    hf_json_add(fields, "queue", conf->feeds.size > 0 ? hf_json_string(conf->feeds) : NULL);
    hf_json_add(fields, "noLocal", json_object_new_boolean(conf->no_local));
    return fields;
}

static bool define_subscription(hf_call *call, const declaration *declared, bool is_rehearsal,
                                hf_err *err)
{
    hf_subscription_conf conf = {.called = {declared->client_id, declared->name}};
    const hf_subscription *old =
        hf_subscription_find(hf_call_tenant(call), conf.called, hf_call_actor(call), err);
    g_autoptr(json_object) before = subscription_fields(old ? &old->conf : &conf);
    bool created = false;
    if (!hf_native_read_subscription(declared->fields, &conf, err) ||
        !hf_subscribe(hf_call_tenant(call), &conf, hf_call_actor(call), &created, err))
        return false;
    g_autoptr(json_object) after = subscription_fields(&conf);
    if (is_rehearsal)
        note_outcome(declared, (comparison){before, after, .is_new = created});
    return true;
}

static bool plan_listener(const application *self, const declaration *declared, hf_err *err)
{
    hf_call *call = self->call;
    const hf_listener_definition *old = hf_listener_get(hf_call_push(call), hf_call_tenant(call),
                                                        declared->name, hf_call_actor(call), err);
    json_object *enabled = old ? json_object_object_get(old->fields, "enabled") : NULL;
    if (enabled && !json_object_object_get(declared->fields, "enabled"))
        json_object_object_add(declared->fields, "enabled", json_object_get(enabled));
    const hf_listener_definition *planned =
        hf_listener_plan_add(self->listeners, declared->name, declared->fields, err);
    if (!planned)
        return false;
    g_autoptr(json_object) before = old ? hf_listener_definition_show(old) : NULL;
    g_autoptr(json_object) after = hf_listener_definition_show(planned);
    if (!old)
        json_object_object_del(after, "name");
    note_outcome(declared,
                 (comparison){before, after, old ? old->fields : NULL, planned->fields, !old});
    return true;
}

static bool define(const application *self, const declaration *declared, bool is_rehearsal,
                   hf_err *err)
{
    switch (declared->stage) {
    case DESTINATION:
        return define_destination(self->call, declared, is_rehearsal, err);
    case LISTENER:
        return !is_rehearsal || plan_listener(self, declared, err);
    default:
        return define_subscription(self->call, declared, is_rehearsal, err);
    }
}

static bool check_listeners(const application *self, hf_err *err)
{
    const char *culprit = NULL;
    if (hf_listener_plan_check(self->listeners, &culprit, err))
        return true;
    size_t i = 0;
    while (self->declarations[i].stage != LISTENER ||
           !hf_bytes_equal(self->declarations[i].name, hf_text(culprit)))
        i++;
    return hf_wrap(err, "declarations[%zu]", i);
}

static bool define_all(void *context, bool is_rehearsal, hf_err *err)
{
    const application *self = context;
    for (stage now = 0; now < STAGE_COUNT; now++)
        for (size_t i = 0; i < self->count; i++)
            if (self->declarations[i].stage == now &&
                !define(self, &self->declarations[i], is_rehearsal, err))
                return hf_wrap(err, "declarations[%zu]", i);
    return is_rehearsal ? check_listeners(self, err) : hf_listener_plan_put(self->listeners, err);
}

static bool read_kind(json_object *given, hf_bytes kind, declaration *declared, hf_err *err)
{
    bool has_client = json_object_object_get_ex(given, "clientId", NULL);
    if (hf_bytes_equal(kind, HF_LITERAL("subscription"))) {
        declared->stage = json_object_object_get(declared->fields, "queue") ? FEEDING_SUBSCRIPTION
                                                                            : OWNING_SUBSCRIPTION;
        return !has_client || hf_check_free_name(declared->client_id, "'clientId'", err);
    }
    if (has_client)
        return hf_fail(err, HF_E_INVALID, "only a subscription has a 'clientId'");
    declared->stage = hf_bytes_equal(kind, HF_LITERAL("listener")) ? LISTENER : DESTINATION;
    for (declared->kind = 0; declared->kind < HF_KIND_COUNT; declared->kind++)
        if (declared->kind != HF_LOG && hf_bytes_equal(kind, hf_text(hf_kind_name(declared->kind))))
            return true;
    return declared->stage == LISTENER ||
           hf_fail(err, HF_E_INVALID,
                   "'kind' must be queue, store, topic, subscription or listener");
}

static bool read_declaration(json_object *given, declaration *declared, GHashTable *seen,
                             hf_err *err)
{
    hf_bytes kind = {0};
    if (!json_object_is_type(given, json_type_object))
        return hf_fail(err, HF_E_INVALID, "a declaration must be an object");
    if (!json_object_object_get_ex(given, "fields", NULL))
        json_object_object_add(given, "fields", json_object_new_object());
    if (!hf_json_allow_only(given, HF_NAMES("kind", "name", "clientId", "fields"), err) ||
        !hf_json_get_string(given, "kind", &kind, err) ||
        !hf_json_get_string(given, "name", &declared->name, err) ||
        !hf_json_get_string(given, "clientId", &declared->client_id, err) ||
        !hf_json_get_object(given, "fields", &declared->fields, err) ||
        !read_kind(given, kind, declared, err) ||
        !hf_check_free_name(declared->name, "'name'", err))
        return false;
    if (!declared->fields)
        return hf_fail(err, HF_E_INVALID, "'fields' must be an object");
    hf_json_add(declared->outcome, "kind", hf_json_string(kind));
    hf_json_add(declared->outcome, "name", hf_json_string(declared->name));
    if (declared->client_id.size > 0)
        hf_json_add(declared->outcome, "clientId", hf_json_string(declared->client_id));
    return g_hash_table_add(seen, g_strdup(hf_json_text(declared->outcome).data)) ||
           hf_fail(err, HF_E_INVALID, "it is declared twice");
}

static bool read_declarations(json_object *given, application *self, json_object *outcomes,
                              hf_err *err)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < self->count; i++) {
        declaration *declared = &self->declarations[i];
        json_object_array_add(outcomes, declared->outcome = json_object_new_object());
        if (!read_declaration(json_object_array_get_idx(given, i), declared, seen, err))
            return hf_wrap(err, "declarations[%zu]", i);
    }
    return true;
}

bool hf_native_apply(hf_call *call, hf_err *err)
{
    g_autoptr(json_object) request =
        hf_native_read_body(call, HF_NAMES("declarations", "dryRun"), err);
    json_object *given = NULL;
    bool dry_run = false;
    if (!request || !hf_json_get_array(request, "declarations", &given, err) ||
        !hf_json_get_bool(request, "dryRun", &dry_run, err))
        return false;
    if (!given || json_object_array_length(given) > MAX_DECLARATIONS)
        return hf_fail(err, HF_E_INVALID, "give 'declarations', with at most %d in one call",
                       MAX_DECLARATIONS);

    size_t count = json_object_array_length(given);
    g_autoptr(GArray) declarations = g_array_new(false, true, sizeof(declaration));
    g_array_set_size(declarations, (guint)count);
    g_autoptr(hf_listener_plan) listeners =
        hf_listener_plan_new(hf_call_push(call), hf_call_tenant(call), hf_call_actor(call));
    g_autoptr(json_object) outcomes = json_object_new_array();
    application self = {call, (declaration *)(void *)declarations->data, count, listeners};
    if (!read_declarations(given, &self, outcomes, err) ||
        !hf_change_together(hf_call_tenant(call), define_all, &self, dry_run, err))
        return false;
    json_object *reply = json_object_new_object();
    hf_json_add(reply, "declarations", g_steal_pointer(&outcomes));
    hf_reply_json(call, 200, reply);
    return true;
}
