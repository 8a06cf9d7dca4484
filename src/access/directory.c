/* The users in the registry, and the rules for changing them. */
#include "access/internal.h"
#include "access/secret.h"
#include "base/log.h"

enum { KEY_SIZE = sizeof HF_USER_PREFIX + HF_MAX_USER_NAME_BYTES };

/* name must be valid. Returns out. */
static const char *key_of(hf_bytes name, char out[KEY_SIZE])
{
    *(char *)mempcpy(g_stpcpy(out, HF_USER_PREFIX), name.data, name.size) = '\0';
    return out;
}

static const char *next_key(const hf_access *access, const char *after)
{
    return hf_registry_next(access->registry, HF_USER_PREFIX, after);
}

static hf_user *load(const hf_access *access, const char *key)
{
    json_object *record = hf_registry_get(access->registry, key);
    return record ? hf_user_from_record(key, record) : NULL;
}

hf_user *hf_directory_find(const hf_access *access, hf_bytes name)
{
    hf_err ignored;
    char key[KEY_SIZE];
    return hf_user_check_name(name, &ignored) ? load(access, key_of(name, key)) : NULL;
}

bool hf_access_is_current(hf_access *access, const hf_user *user)
{
    return hf_user_is_from(user, hf_registry_get(access->registry, user->key));
}

hf_user *hf_access_find_user(hf_access *access, const char *tenant, hf_bytes name, hf_err *err)
{
    if (!hf_registry_check(access->registry, err))
        return NULL;
    g_autoptr(hf_user) user = hf_directory_find(access, name);
    if (user && g_str_equal(user->tenant, tenant))
        return g_steal_pointer(&user);
    hf_err_set(err, HF_E_NO_USER, "tenant '%s' has no user '%.*s'", tenant, HF_SHOW(name));
    return NULL;
}

hf_user *hf_access_find_member(hf_access *access, const char *tenant, hf_bytes name, hf_err *err)
{
    g_autoptr(hf_user) user = hf_directory_find(access, name);
    return user && hf_user_has_role(user, HF_ROLE_OWNER)
               ? g_steal_pointer(&user)
               : hf_access_find_user(access, tenant, name, err);
}

GPtrArray *hf_access_list_users(hf_access *access, const char *tenant)
{
    GPtrArray *users = g_ptr_array_new_with_free_func((GDestroyNotify)hf_user_unref);
    for (const char *key = NULL; (key = next_key(access, key));) {
        g_autoptr(hf_user) user = load(access, key);
        if (g_str_equal(user->tenant, tenant))
            g_ptr_array_add(users, g_steal_pointer(&user));
    }
    return users;
}

/* The rules. */

/* actor may have lost rights, or been replaced, since the request began. */
static bool check_actor(hf_access *access, const hf_user *actor, const char *tenant, hf_err *err)
{
    if (!hf_registry_check(access->registry, err))
        return false;
    if (!hf_access_is_current(access, actor))
        return hf_fail(err, HF_E_FORBIDDEN,
                       "user '%.100s' was changed while this request ran; send it again",
                       hf_user_name(actor));
    return hf_user_may_manage(actor, tenant, err) &&
           hf_broker_tenant(access->broker, hf_text(tenant), err);
}

/* owner may be NULL. */
static bool has_other_owner(const hf_access *access, const hf_user *owner)
{
    for (const char *key = NULL; (key = next_key(access, key));) {
        g_autoptr(hf_user) user = load(access, key);
        if ((user->roles & HF_ROLE_OWNER) && !(owner && g_str_equal(key, owner->key)))
            return true;
    }
    return false;
}

bool hf_access_lacks_owner(const hf_access *access)
{
    hf_err ignored;
    return hf_registry_check(access->registry, &ignored) && !has_other_owner(access, NULL);
}

/* Whether actor may leave old, which is NULL for a new user, with these roles. */
static bool check_ownership(const hf_access *access, const hf_user *actor, const hf_user *old,
                            hf_roles roles, hf_err *err)
{
    bool was_owner = old && (old->roles & HF_ROLE_OWNER);
    bool is_owner = roles & HF_ROLE_OWNER;
    if ((was_owner || is_owner) && !hf_user_may(actor, HF_ROLE_OWNER, (hf_bytes){0}, err))
        return hf_wrap(err, "only an owner can make, change or remove an owner");
    if (was_owner && !is_owner && !has_other_owner(access, old))
        return hf_fail(err, HF_E_CONFLICT, "'%.100s' is the last owner; make another one first",
                       hf_user_name(old));
    return true;
}

static bool check_room(const hf_access *access, hf_err *err)
{
    size_t count = 0;
    for (const char *key = NULL; (key = next_key(access, key));)
        count++;
    if (count >= HF_MAX_USERS)
        return hf_fail(err, HF_E_CONFLICT, "the server has its limit of %d users; remove one first",
                       HF_MAX_USERS);
    return true;
}

/* grant, with what it leaves out taken from old. It borrows its patterns. */
static hf_grant complete(const hf_grant *grant, const hf_user *old)
{
    return (hf_grant){.roles = grant->sets_roles || !old ? grant->roles : old->roles,
                      .patterns = grant->sets_patterns || !old ? grant->patterns : old->patterns};
}

bool hf_directory_check_put(hf_access *access, const hf_user *actor, const char *tenant,
                            hf_bytes name, const hf_grant *grant, bool sets_password, hf_err *err)
{
    if (!check_actor(access, actor, tenant, err) || !hf_user_check_name(name, err))
        return false;
    g_autoptr(hf_user) old = hf_directory_find(access, name);
    if (old && !g_str_equal(old->tenant, tenant))
        return hf_fail(err, HF_E_CONFLICT,
                       "the name '%.*s' is taken; user names are shared by all tenants",
                       HF_SHOW(name));
    if (!old && (!sets_password || !grant->sets_roles))
        return hf_fail(err, HF_E_INVALID, "a new user needs '%s'",
                       sets_password ? "roles" : "password");

    hf_grant result = complete(grant, old);
    if (!check_ownership(access, actor, old, result.roles, err))
        return false;
    if ((result.roles & HF_ROLE_OWNER) && result.patterns)
        return hf_fail(err, HF_E_INVALID,
                       "an owner reaches every destination; set 'destinations' to null");
    return old || check_room(access, err);
}

/* The changes. */

hf_user *hf_directory_put(hf_access *access, const hf_actor *by, const char *tenant, hf_bytes name,
                          const hf_grant *grant, const hf_password_hash *password, bool *created,
                          hf_err *err)
{
    char key[KEY_SIZE];
    char stamp[HF_RANDOM_TEXT_SIZE];
    g_autoptr(hf_user) old = load(access, key_of(name, key));
    hf_grant result = complete(grant, old);
    hf_password_hash hash = password ? *password : hf_user_password(old);
    g_autoptr(json_object) record = hf_user_record(tenant, hf_random_text(access->runtime, stamp),
                                                   result.roles, result.patterns, &hash);
    if (!hf_registry_put(access->registry, key, record, err))
        return NULL;

    *created = !old;
    hf_user *user = hf_user_from_record(key, record);
    g_autoptr(json_object) shown = hf_user_to_json(user);
    g_autofree char *detail =
        g_strconcat(hf_json_text(shown).data, old && password ? ", with a new password" : "", NULL);
    hf_log(HF_LOG_INFO, "user %s by %s: %s", old ? "changed" : "created", by->user, detail);
    hf_broker_audit(access->broker, tenant, by,
                    &(hf_event){old ? "change-user" : "create-user", name, 1, hf_text(detail)});
    return user;
}

bool hf_access_remove_user(hf_access *access, const hf_user *actor, const hf_actor *by,
                           const char *tenant, hf_bytes name, hf_err *err)
{
    if (!check_actor(access, actor, tenant, err))
        return false;
    g_autoptr(hf_user) user = hf_access_find_user(access, tenant, name, err);
    if (!user || !check_ownership(access, actor, user, 0, err) ||
        !hf_registry_put(access->registry, user->key, NULL, err))
        return false;
    g_autoptr(json_object) shown = hf_user_to_json(user);
    hf_log(HF_LOG_INFO, "user removed by %s: %s", hf_user_name(actor), hf_json_text(shown).data);
    hf_broker_audit(access->broker, tenant, by,
                    &(hf_event){"delete-user", name, 1, hf_json_text(shown)});
    return true;
}

bool hf_access_remove_tenant(hf_access *access, hf_bytes name, hf_err *err)
{
    if (!hf_registry_check(access->registry, err))
        return false;
    const hf_tenant *tenant = hf_broker_tenant(access->broker, name, err);
    if (!tenant)
        return false;
    g_autoptr(GPtrArray) users = hf_access_list_users(access, hf_tenant_name(tenant));
    if (users->len > 0)
        return hf_fail(err, HF_E_CONFLICT,
                       "tenant '%s' still has users, such as '%.100s'; remove them first",
                       hf_tenant_name(tenant), hf_user_name(users->pdata[0]));
    return hf_broker_remove_tenant(access->broker, name, err);
}
