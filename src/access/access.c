#include "access/internal.h"

hf_access *hf_access_new(hf_broker *broker)
{
    int status = sodium_init();
    HF_ASSERT(status >= 0);
    hf_access *access = g_new0(hf_access, 1);
    access->broker = broker;
    access->runtime = hf_broker_runtime(broker);
    access->registry = hf_broker_registry(broker);
    access->hasher.runtime = access->runtime;
    access->logins = hf_logins_new(access);
    access->tokens = hf_tokens_new(access);
    return access;
}

void hf_access_free(hf_access *access)
{
    HF_ASSERT(!access->hasher.running);
    hf_changes_free(access);
    hf_logins_free(access->logins);
    hf_tokens_free(access->tokens);
    g_free(access);
}

char *hf_access_make_password(hf_access *access)
{
    return hf_password_make(access->runtime);
}

bool hf_access_bootstrap(hf_access *access, const char *tenant, hf_bytes password, hf_err *err)
{
    if (!hf_registry_check(access->registry, err))
        return false;
    if (!hf_access_lacks_owner(access))
        return hf_fail(err, HF_E_CONFLICT, "the first user exists already");

    hf_password_hash hash = hf_password_hash_new(access->runtime);
    bool created = false;
    if (!hf_password_check(password, err) ||
        !hf_broker_add_tenant(access->broker, hf_text(tenant), &created, err) ||
        !hf_tokens_store_key(access->tokens, err) ||
        !hf_password_hash_compute(&hash, password, err))
        return false;

    hf_grant grant = {.sets_roles = true, .sets_patterns = true, .roles = HF_ROLE_OWNER};
    g_autoptr(hf_user) admin =
        hf_directory_put(access, &(hf_actor){.user = "the first start"}, tenant,
                         HF_LITERAL("admin"), &grant, &hash, &created, err);
    if (admin)
        hf_logins_remember(access->logins, admin, password);
    return admin != NULL;
}

hf_tenant *hf_access_tenant(hf_access *access, const hf_user *user, hf_bytes name, hf_err *err)
{
    const char *own = hf_user_tenant(user);
    if (hf_user_has_role(user, HF_ROLE_OWNER) || hf_bytes_equal(name, hf_text(own)))
        return hf_broker_tenant(access->broker, name, err);
    hf_err_set(err, HF_E_NO_TENANT, "there is no tenant '%.*s'; yours is '%s'", HF_SHOW(name), own);
    return NULL;
}

void hf_access_finish(hf_access_op *op, hf_user *user, const hf_err *failure)
{
    op->pending = NULL;
    op->done(op, user, user ? NULL : failure);
}

void hf_access_cancel(hf_access_op *op)
{
    hf_pending *pending = g_steal_pointer(&op->pending);
    if (pending)
        pending->cancel(pending);
}
