/* apply.c: declaring destinations, subscriptions and listeners, all or none. What differs is noted
 * in the rehearsal, which is all that a dry run has. The request is parsed on another thread, since
 * the changes themselves have to be made in one turn of the loop. */
#include "api/native/handlers.h"

#include "api/native/declared.h"
#include "api/native/decoding.h"
#include "api/native/difference.h"
#include "api/native/request.h"
#include "api/native/writer.h"
#include "api/reach.h"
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
    hf_bytes kind_name, name, client_id;
    json_object *fields;
    hf_difference difference;
} declaration;

typedef struct {
    hf_call *call;
    declaration *declarations;
    size_t count;
    hf_listener_plan *listeners;
} application;

/* A pause is an operator's doing, and lasts unless the declaration names that switch. */
static bool define_destination(hf_call *call, declaration *declared, bool is_rehearsal, hf_err *err)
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
        hf_policy shown_before = hf_shown_policy(user, &before);
        hf_policy shown_after = hf_shown_policy(user, &policy);
        declared->difference.is_new = created;
        hf_difference_of_policies(&declared->difference, &shown_before, &shown_after);
    }
    return true;
}

static bool define_subscription(hf_call *call, declaration *declared, bool is_rehearsal,
                                hf_err *err)
{
    hf_subscription_conf conf = {.called = {declared->client_id, declared->name}};
    if (!hf_native_read_subscription(declared->fields, &conf, err))
        return false;
    if (is_rehearsal) {
        const hf_subscription *old =
            hf_subscription_find(hf_call_tenant(call), conf.called, hf_call_actor(call), err);
        declared->difference.is_new = !old;
        hf_difference_of_subscriptions(&declared->difference,
                                       old ? &old->conf : &(hf_subscription_conf){0}, &conf);
    }
    bool created = false;
    return hf_subscribe(hf_call_tenant(call), &conf, hf_call_actor(call), &created, err);
}

static bool plan_listener(const application *self, declaration *declared, hf_err *err)
{
    hf_call *call = self->call;
    const hf_listener_definition *old = hf_listener_get(hf_call_push(call), hf_call_tenant(call),
                                                        declared->name, hf_call_actor(call), err);
    json_object *enabled = old ? json_object_object_get(old->fields, "enabled") : NULL;
    bool inherits = enabled && !json_object_object_get(declared->fields, "enabled");
    if (inherits)
        json_object_object_add(declared->fields, "enabled", json_object_get(enabled));
    const hf_listener_definition *planned =
        hf_listener_plan_add(self->listeners, declared->name, declared->fields, err);
    if (inherits) /* It may have changed by the next try. */
        json_object_object_del(declared->fields, "enabled");
    if (!planned)
        return false;
    declared->difference.is_new = !old;
    hf_difference_of_listeners(&declared->difference, old, planned);
    return true;
}

static bool define(const application *self, declaration *declared, bool is_rehearsal, hf_err *err)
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

static bool read_kind(json_object *given, declaration *declared, hf_err *err)
{
    hf_bytes kind = declared->kind_name;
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

static bool read_declaration(json_object *given, declaration *declared, hf_err *err)
{
    if (!json_object_is_type(given, json_type_object))
        return hf_fail(err, HF_E_INVALID, "a declaration must be an object");
    if (!json_object_object_get_ex(given, "fields", NULL))
        json_object_object_add(given, "fields", json_object_new_object());
    return hf_json_allow_only(given, HF_NAMES("kind", "name", "clientId", "fields"), err) &&
           hf_json_get_string(given, "kind", &declared->kind_name, err) &&
           hf_json_get_string(given, "name", &declared->name, err) &&
           hf_json_get_string(given, "clientId", &declared->client_id, err) &&
           hf_json_get_object(given, "fields", &declared->fields, err) &&
           read_kind(given, declared, err) && hf_check_free_name(declared->name, "'name'", err) &&
           (declared->fields || hf_fail(err, HF_E_INVALID, "'fields' must be an object"));
}

static void write_identity(GString *out, const declaration *declared)
{
    hf_write_string(out, "kind", declared->kind_name);
    hf_write_string(out, "name", declared->name);
    hf_write_optional_string(out, "clientId", declared->client_id);
}

static bool check_first(const declaration *declared, GHashTable *seen, hf_err *err)
{
    GString *identity = g_string_new(NULL);
    write_identity(identity, declared);
    return g_hash_table_add(seen, g_string_free(identity, false)) ||
           hf_fail(err, HF_E_INVALID, "it is declared twice");
}

static bool read_declarations(json_object *given, application *self, hf_err *err)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < self->count; i++) {
        declaration *declared = &self->declarations[i];
        if (!read_declaration(json_object_array_get_idx(given, i), declared, err) ||
            !check_first(declared, seen, err))
            return hf_wrap(err, "declarations[%zu]", i);
    }
    return true;
}

static void confirm(const application *self)
{
    g_autoptr(GString) out = g_string_new("{");
    hf_write_open(out, "declarations", '[');
    for (size_t i = 0; i < self->count; i++) {
        hf_write_open(out, NULL, '{');
        write_identity(out, &self->declarations[i]);
        hf_difference_write(&self->declarations[i].difference, out);
        hf_write_close(out, '}');
    }
    hf_write_close(out, ']');
    hf_write_reply(self->call, 200, out);
}

static void clear_declaration(void *declared)
{
    hf_difference_clear(&((declaration *)declared)->difference);
}

static bool apply(hf_call *call, hf_draft *draft, G_GNUC_UNUSED void *context, hf_err *err)
{
    json_object *given = NULL;
    bool dry_run = false;
    if (!hf_json_get_array(draft->json, "declarations", &given, err) ||
        !hf_json_get_bool(draft->json, "dryRun", &dry_run, err))
        return false;
    if (!given || json_object_array_length(given) > MAX_DECLARATIONS)
        return hf_fail(err, HF_E_INVALID, "give 'declarations', with at most %d in one call",
                       MAX_DECLARATIONS);

    size_t count = json_object_array_length(given);
    g_autoptr(GArray) declarations = g_array_new(false, true, sizeof(declaration));
    g_array_set_clear_func(declarations, clear_declaration);
    g_array_set_size(declarations, (guint)count);
    g_autoptr(hf_listener_plan) listeners =
        hf_listener_plan_new(hf_call_push(call), hf_call_tenant(call), hf_call_actor(call));
    application self = {call, (declaration *)(void *)declarations->data, count, listeners};
    if (!read_declarations(given, &self, err) ||
        !hf_change_together(hf_call_tenant(call), define_all, &self, dry_run, err))
        return false;
    confirm(&self);
    return true;
}

static bool decode(hf_bytes text, hf_draft *draft, hf_err *err)
{
    draft->json =
        hf_trim(text).size > 0 ? hf_json_parse_object(text, err) : json_object_new_object();
    return draft->json && hf_json_allow_only(draft->json, HF_NAMES("declarations", "dryRun"), err);
}

bool hf_native_apply(hf_call *call, G_GNUC_UNUSED hf_err *err)
{
    hf_decode_then(call, decode, apply, NULL);
    return true;
}
