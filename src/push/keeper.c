/* A listener acts with the rights of its keeper, so that removing or narrowing a user also stops
 * what they have set up to carry messages away. */
#include "push/state.h"

static bool is_known_fit(const hf_listener *listener)
{
    hf_access *access = listener->commons->access;
    return !access || !listener->definition->keeper ||
           (listener->keeper && hf_access_is_current(access, listener->keeper));
}

static bool is_fit(const hf_listener *listener, const hf_user *user, hf_err *err)
{
    hf_user_actor as = hf_user_as_actor(user, "listener", "");
    return hf_user_may(user, listener->commons->keeper_roles, (hf_bytes){0}, err) &&
           hf_listener_definition_check_reach(listener->definition, listener->tenant, &as.actor,
                                              err);
}

bool hf_listener_check_keeper(hf_listener *listener, hf_err *err)
{
    if (is_known_fit(listener))
        return true;
    const hf_listener_definition *definition = listener->definition;
    g_autoptr(hf_user) user =
        hf_access_find_member(listener->commons->access, hf_tenant_name(listener->tenant),
                              hf_text(definition->keeper), err);
    if (!user && err->code != HF_E_NO_USER)
        return listener->keeper != NULL; /* While users cannot be read, none can be changed. */

    g_clear_pointer(&listener->keeper, hf_user_unref);
    if (user && is_fit(listener, user, err)) {
        listener->keeper = g_steal_pointer(&user);
        return true;
    }
    return hf_fail(err, HF_E_FORBIDDEN,
                   "user '%.100s', who set it up, %s; to take it over, run `holdfast listener set "
                   "%s --enabled on`",
                   definition->keeper, user ? "no longer has the rights" : "has been removed",
                   definition->name);
}

void hf_listener_review_keeper(hf_listener *listener)
{
    if (listener->definition->enabled && !is_known_fit(listener))
        hf_task_soon(listener->runtime, &listener->step);
}
