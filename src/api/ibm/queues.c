/* queues.c: finding, describing and defining queues, for the admin resources and MQSC alike. */
#include "api/handler.h"
#include "api/ibm/objects.h"
#include "api/reach.h"
#include "base/text.h"

/* What IBM makes a queue like unless it is told otherwise. */
#define DEFAULT_MODEL "SYSTEM.DEFAULT.LOCAL.QUEUE"

hf_queue *hf_ibm_find_queue(const hf_call *call, hf_bytes name, hf_err *err)
{
    return hf_check_name(name, "the queue's name", err) ? hf_call_find(call, HF_QUEUE, name, err)
                                                        : NULL;
}

static void offer(hf_ibm_listing *listing, const hf_queue *queue)
{
    const hf_user *user = hf_call_user(listing->call);
    hf_bytes name = hf_text(hf_queue_name(queue));
    if (!hf_user_reaches(user, name))
        return;
    hf_queue_stats stats = hf_queue_get_stats(queue);
    int64_t now_ms = hf_call_now_ms(listing->call);
    hf_ibm_queue_facts facts = {
        .name = name,
        .policy = hf_shown_policy(user, hf_queue_policy(queue)),
        .definition_type = hf_text(hf_is_temporary(name) ? "TEMPDYN" : "PREDEFINED"),
        .depth = (int64_t)stats.depth,
        .receivers = (int64_t)stats.receivers,
        .oldest_s = stats.oldest_ms ? MAX(now_ms - stats.oldest_ms, 0) / 1000 : 0,
    };

    hf_ibm_offer(listing, name, &facts);
}

/* Goes through the names that begin as the pattern does, and no others. */
bool hf_ibm_step_queues(hf_ibm_listing *listing)
{
    hf_tenant *tenant = hf_call_tenant(listing->call);
    hf_bytes prefix = {listing->pattern, strcspn(listing->pattern, "*")};
    const hf_queue *queue = NULL;
    hf_err missing;
    if (!listing->after[0]) {
        if (!hf_copy_text(listing->after, sizeof listing->after, prefix))
            return false;
        queue = hf_tenant_find(tenant, HF_QUEUE, prefix, &missing);
    }
    if (!queue)
        queue = hf_tenant_next(tenant, HF_QUEUE, listing->after);
    if (!queue || !hf_has_prefix(hf_text(hf_queue_name(queue)), prefix))
        return false;
    g_strlcpy(listing->after, hf_queue_name(queue), sizeof listing->after);
    offer(listing, queue);
    return listing->pattern[prefix.size] == '*';
}

/* Defining. An empty name for the dead-letter queue stands for the default until it is saved. */

static hf_policy default_policy(hf_bytes name)
{
    g_autofree char *text = g_strndup(name.data, name.size);
    return hf_policy_default(HF_QUEUE, text);
}

static bool read_model(const hf_call *call, hf_bytes name, hf_policy *model, hf_err *err)
{
    const hf_queue *queue = hf_ibm_find_queue(call, name, err);
    if (!queue)
        return hf_bytes_equal(name, HF_LITERAL(DEFAULT_MODEL));
    hf_address own = default_policy(name).dead_letter;
    *model = *hf_queue_policy(queue);
    if (hf_same_address(&model->dead_letter, &own))
        model->dead_letter.name[0] = '\0';
    return true;
}

bool hf_ibm_begin_define(const hf_call *call, hf_bytes name, hf_bytes like, bool replace,
                         hf_ibm_queue_facts *queue, hf_err *err)
{
    const hf_queue *old = hf_ibm_find_queue(call, name, err);
    if (!old && err->code != HF_E_NO_QUEUE)
        return false;
    if (old && !replace)
        return hf_fail(err, HF_E_CONFLICT, "queue '%s' exists already", hf_queue_name(old));
    hf_ibm_queue_facts model = {.name = name, .policy = default_policy(name)};
    if (like.data && !read_model(call, like, &model.policy, err))
        return false;

    *queue = model;
    if (!old)
        return true;
    queue->policy = *hf_queue_policy(old);
    for (size_t i = 0; i < hf_ibm_queue_table.count; i++) {
        const hf_ibm_attribute *row = &hf_ibm_queue_table.rows[i];
        if (row->codec && !row->kept)
            memcpy((char *)queue + row->offset, (char *)&model + row->offset, row->size);
    }
    return true;
}

bool hf_ibm_begin_alter(const hf_call *call, hf_bytes name, hf_ibm_queue_facts *queue, hf_err *err)
{
    const hf_queue *old = hf_ibm_find_queue(call, name, err);
    if (old)
        *queue = (hf_ibm_queue_facts){.name = name, .policy = *hf_queue_policy(old)};
    return old != NULL;
}

static bool differ_beyond_switches(hf_policy before, const hf_policy *after)
{
    before.send_enabled = after->send_enabled;
    before.deliver_enabled = after->deliver_enabled;
    return !hf_policy_equal(&before, after);
}

bool hf_ibm_save_queue(const hf_call *call, hf_ibm_queue_facts *queue, hf_err *err)
{
    const hf_user *user = hf_call_user(call);
    const hf_queue *old = hf_tenant_find(hf_call_tenant(call), HF_QUEUE, queue->name, err);
    hf_policy defaults = default_policy(queue->name);
    const hf_policy *before = old ? hf_queue_policy(old) : &defaults;
    hf_address *dead_letter = &queue->policy.dead_letter;
    if (!dead_letter->name[0])
        *dead_letter = defaults.dead_letter;

    if (differ_beyond_switches(*before, &queue->policy) &&
        !hf_user_may(user, HF_ROLE_ADMIN, (hf_bytes){0}, err))
        return false;
    bool created = false;
    return hf_queue_define(hf_call_tenant(call), HF_QUEUE, queue->name, &queue->policy,
                           hf_call_actor(call), &created, err) != NULL;
}
