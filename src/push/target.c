#include "push/target.h"

static void free_target(void *data)
{
    hf_push_target *target = data;
    hf_endpoint_free(target->endpoint);
    g_free(target);
}

GPtrArray *hf_targets_new(void)
{
    return g_ptr_array_new_with_free_func(free_target);
}

static bool read_destination(json_object *to, hf_address *address, hf_err *err)
{
    static const hf_kind kinds[] = {HF_QUEUE, HF_STORE, HF_TOPIC};
    bool has_one = json_object_is_type(to, json_type_object) && json_object_object_length(to) == 1;
    for (size_t i = 0; has_one && i < G_N_ELEMENTS(kinds); i++) {
        address->kind = kinds[i];
        if (json_object_object_get(to, hf_kind_name(address->kind)))
            return hf_address_read_name(to, false, address, err) || hf_wrap(err, "in 'to'");
    }
    return hf_fail(err, HF_E_INVALID,
                   "'to' must be {\"queue\": NAME}, {\"store\": NAME} or {\"topic\": NAME}");
}

static bool check_no_endpoint(json_object *fields, hf_err *err)
{
    static const char *const for_urls[] = {HF_ENDPOINT_FIELDS};
    for (size_t i = 0; i < G_N_ELEMENTS(for_urls); i++)
        if (json_object_object_get(fields, for_urls[i]))
            return hf_fail(err, HF_E_INVALID, "'%s' goes only with 'url'", for_urls[i]);
    return true;
}

bool hf_target_read(json_object *fields, GPtrArray *targets, const hf_push_target **target,
                    hf_err *err)
{
    json_object *to = json_object_object_get(fields, "to");
    bool url = json_object_object_get(fields, "url") != NULL;
    bool replay = false;
    *target = NULL;
    if (!hf_json_get_bool(fields, "replay", &replay, err))
        return false;
    int given = url + (to != NULL) + replay;
    if (given > 1)
        return hf_fail(err, HF_E_INVALID, "give exactly one of 'url', 'to' and 'replay': true");
    if (!url && !check_no_endpoint(fields, err))
        return false;
    if (given == 0)
        return true;

    hf_push_target *added = g_new0(hf_push_target, 1);
    added->index = targets->len;
    g_ptr_array_add(targets, added);
    *target = added;
    if (url)
        return (added->endpoint = hf_endpoint_parse(fields, err)) != NULL;
    added->kind = replay ? HF_TO_ORIGIN : HF_TO_DESTINATION;
    return replay || read_destination(to, &added->to, err);
}

void hf_target_show(const hf_push_target *target, json_object *object)
{
    if (target->kind == HF_TO_URL) {
        json_object_iter member;
        json_object_object_foreachC (target->endpoint->shown, member) {
            json_object_object_add(object, member.key, json_object_get(member.val));
        }
    } else if (target->kind == HF_TO_ORIGIN) {
        hf_json_add(object, "replay", json_object_new_boolean(true));
    } else {
        json_object *to = json_object_new_object();
        hf_json_add(to, hf_kind_name(target->to.kind), json_object_new_string(target->to.name));
        hf_json_add(object, "to", to);
    }
}

/* Of a URL only the origin, since some services keep a secret in the path. */
void hf_target_summarize(const hf_push_target *target, GString *out)
{
    if (target->kind == HF_TO_DESTINATION)
        g_string_append_printf(out, "%s '%s'", hf_kind_name(target->to.kind), target->to.name);
    else
        g_string_append(out, target->endpoint ? target->endpoint->origin : "the origin");
}

bool hf_target_check_reach(const hf_push_target *target, const hf_actor *actor, hf_err *err)
{
    if (target->kind == HF_TO_ORIGIN && !hf_reaches_all(actor))
        return hf_fail(err, HF_E_FORBIDDEN,
                       "a listener that replays can reach any queue, and this user cannot");
    return target->kind != HF_TO_DESTINATION || hf_address_check_reach(&target->to, actor, err);
}

bool hf_target_check_exists(hf_tenant *tenant, const hf_push_target *target, hf_err *err)
{
    if (target->kind != HF_TO_DESTINATION)
        return true;
    hf_bytes name = hf_text(target->to.name);
    return target->to.kind == HF_TOPIC ? hf_topic_check_known(tenant, name, err)
                                       : hf_tenant_find(tenant, target->to.kind, name, err) != NULL;
}
