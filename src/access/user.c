#include "access/record.h"
#include "base/text.h"

#define AS_NAME(role, name, meaning) name,
static const char *const role_names[] = {HF_ROLES(AS_NAME)};

hf_user *hf_user_ref(hf_user *user)
{
    return g_rc_box_acquire(user);
}

static void clear_user(void *user)
{
    json_object_put(((hf_user *)user)->record);
}

void hf_user_unref(hf_user *user)
{
    if (user)
        g_rc_box_release_full(user, clear_user);
}

const char *hf_user_name(const hf_user *user)
{
    return user->key + strlen(HF_USER_PREFIX);
}

const char *hf_user_tenant(const hf_user *user)
{
    return user->tenant;
}

/* Rights. */

bool hf_user_has_role(const hf_user *user, hf_roles any_of)
{
    hf_roles held = user->roles;
    if (held & HF_ROLE_OWNER)
        held = HF_EVERY_ROLE;
    else if (held & HF_ROLE_ADMIN)
        held = HF_EVERY_ROLE & ~HF_ROLE_OWNER;
    return any_of == 0 || (held & ~user->withheld & any_of);
}

/* Each piece between stars is taken at its first place, which never has to be undone. GLib's
 * matcher would give '?' a meaning too. */
static bool matches(const char *pattern, hf_bytes name)
{
    hf_bytes piece = {pattern, strcspn(pattern, "*")};
    if (!hf_has_prefix(name, piece))
        return false;
    name = hf_after(name, piece.size);
    while (piece.data[piece.size] == '*') {
        piece.data += piece.size + 1;
        piece.size = strcspn(piece.data, "*");
        if (piece.size > name.size)
            return false;
        if (piece.data[piece.size] == '\0')
            return hf_bytes_equal(hf_after(name, name.size - piece.size), piece);
        const char *found = memmem(name.data, name.size, piece.data, piece.size);
        if (!found)
            return false;
        name = hf_after(name, (size_t)(found - name.data) + piece.size);
    }
    return name.size == 0;
}

static bool matches_any(json_object *patterns, hf_bytes name)
{
    for (size_t i = 0; i < json_object_array_length(patterns); i++) {
        if (matches(json_object_get_string(json_object_array_get_idx(patterns, i)), name))
            return true;
    }
    return false;
}

bool hf_user_reaches(const hf_user *user, hf_bytes destination)
{
    if (!user->patterns || !destination.data)
        return !user->patterns;
    if (!hf_has_wildcard(destination))
        return matches_any(user->patterns, destination);
    g_autoptr(GPtrArray) samples = hf_pattern_samples(destination);
    for (guint i = 0; samples && i < samples->len; i++) {
        if (!matches_any(user->patterns, hf_text(samples->pdata[i])))
            return false;
    }
    return samples != NULL;
}

/* The caller frees the result. */
static char *join_roles(hf_roles roles, const char *separator)
{
    GString *text = g_string_new(NULL);
    for (int i = 0; i < HF_ROLE_COUNT; i++) {
        if (roles & (1U << i))
            g_string_append_printf(text, "%s'%s'", text->len ? separator : "", role_names[i]);
    }
    return g_string_free(text, false);
}

bool hf_user_may(const hf_user *user, hf_roles any_of, hf_bytes destination, hf_err *err)
{
    if (!hf_user_has_role(user, any_of)) {
        g_autofree char *needed = join_roles(any_of, " or ");
        return hf_fail(err, HF_E_MISSING_ROLE, "%suser '%.100s' needs the role %s for this",
                       user->withheld ? "the token of " : "", hf_user_name(user), needed);
    }
    if (destination.data && !hf_user_reaches(user, destination))
        return hf_fail(err, HF_E_FORBIDDEN, "'%.*s' is not among the destinations of user '%.100s'",
                       HF_SHOW(destination), hf_user_name(user));
    return true;
}

bool hf_user_may_manage(const hf_user *user, const char *tenant, hf_err *err)
{
    hf_roles needed = g_str_equal(user->tenant, tenant) ? HF_ROLE_ADMIN : HF_ROLE_OWNER;
    if (!hf_user_may(user, needed, (hf_bytes){0}, err))
        return false;
    if (user->patterns)
        return hf_fail(err, HF_E_FORBIDDEN,
                       "user '%.100s' is limited to some destinations, and so cannot manage users",
                       hf_user_name(user));
    return true;
}

/* What a request may say. */

static bool is_printable(hf_bytes text)
{
    if (!g_utf8_validate_len(text.data, text.size, NULL))
        return false;
    for (const char *at = text.data; at < text.data + text.size; at = g_utf8_next_char(at)) {
        if (!g_unichar_isprint(g_utf8_get_char(at)))
            return false;
    }
    return true;
}

bool hf_user_check_name(hf_bytes name, hf_err *err)
{
    if (name.size == 0 || name.size > HF_MAX_USER_NAME_BYTES)
        return hf_fail(err, HF_E_INVALID, "a user name has 1 to %d bytes, not %zu",
                       HF_MAX_USER_NAME_BYTES, name.size);
    if (!is_printable(name))
        return hf_fail(err, HF_E_INVALID,
                       "a user name must be UTF-8 without control or invisible characters");
    if (memchr(name.data, ':', name.size))
        return hf_fail(err, HF_E_INVALID,
                       "a user name cannot hold ':', which ends the name in Basic credentials");
    if (hf_trim(name).size != name.size)
        return hf_fail(err, HF_E_INVALID, "a user name cannot begin or end with a blank");
    return true;
}

/* An item of the list called field, without the blanks around it. */
static bool get_item(json_object *list, size_t index, const char *field, hf_bytes *item,
                     hf_err *err)
{
    json_object *value = json_object_array_get_idx(list, index);
    if (!json_object_is_type(value, json_type_string))
        return hf_fail(err, HF_E_INVALID, "'%s' must be an array of strings", field);
    *item = hf_trim(hf_json_bytes(value));
    return true;
}

/* 0 if there is no such role. */
static hf_roles role_called(hf_bytes name)
{
    for (int i = 0; i < HF_ROLE_COUNT; i++) {
        if (hf_equal_ignoring_case(name, hf_text(role_names[i])))
            return 1U << i;
    }
    return 0;
}

static bool parse_roles(json_object *list, hf_roles *roles, hf_err *err)
{
    enum { MAX_LISTED = 100 };
    if (json_object_array_length(list) > MAX_LISTED)
        return hf_fail(err, HF_E_INVALID, "'roles' has more than %d items", MAX_LISTED);
    for (size_t i = 0; i < json_object_array_length(list); i++) {
        hf_bytes name;
        if (!get_item(list, i, "roles", &name, err))
            return false;
        hf_roles role = role_called(name);
        if (!role) {
            g_autofree char *known = join_roles(HF_EVERY_ROLE, ", ");
            return hf_fail(err, HF_E_INVALID, "unknown role '%.*s'; the roles are %s",
                           HF_SHOW(name), known);
        }
        *roles |= role;
    }
    return true;
}

static bool parse_patterns(json_object *list, json_object **patterns, hf_err *err)
{
    size_t count = json_object_array_length(list);
    if (count == 0 || count > HF_MAX_PATTERNS)
        return hf_fail(err, HF_E_INVALID,
                       "'destinations' takes 1 to %d patterns, not %zu; null means every "
                       "destination, and empty 'roles' none",
                       HF_MAX_PATTERNS, count);
    *patterns = json_object_new_array();
    for (size_t i = 0; i < count; i++) {
        hf_bytes pattern;
        if (!get_item(list, i, "destinations", &pattern, err))
            return false;
        if (pattern.size == 0 || pattern.size > HF_MAX_PATTERN_BYTES || !is_printable(pattern))
            return hf_fail(err, HF_E_INVALID,
                           "pattern %zu in 'destinations' must be 1 to %d bytes of printable text",
                           i + 1, HF_MAX_PATTERN_BYTES);
        json_object_array_add(*patterns, hf_json_string(pattern));
    }
    return true;
}

bool hf_grant_parse(json_object *fields, hf_grant *grant, hf_err *err)
{
    json_object *roles = NULL;
    json_object *patterns = NULL;
    if (!hf_json_get_array(fields, "roles", &roles, err) ||
        !hf_json_get_array(fields, "destinations", &patterns, err))
        return false;
    grant->sets_roles = roles != NULL;
    grant->sets_patterns = json_object_object_get_ex(fields, "destinations", NULL);
    return (!roles || parse_roles(roles, &grant->roles, err)) &&
           (!patterns || parse_patterns(patterns, &grant->patterns, err));
}

void hf_grant_clear(hf_grant *grant)
{
    json_object_put(grant->patterns);
    *grant = (hf_grant){0};
}

/* The shown and the stored form. */

static void add_rights(json_object *object, const char *tenant, hf_roles roles,
                       json_object *patterns)
{
    json_object *names = json_object_new_array();
    for (int i = 0; i < HF_ROLE_COUNT; i++) {
        if (roles & (1U << i))
            json_object_array_add(names, json_object_new_string(role_names[i]));
    }
    hf_json_add(object, "tenant", json_object_new_string(tenant));
    hf_json_add(object, "roles", names);
    hf_json_add(object, "destinations", json_object_get(patterns));
}

json_object *hf_user_to_json(const hf_user *user)
{
    json_object *object = json_object_new_object();
    hf_json_add(object, "name", json_object_new_string(hf_user_name(user)));
    add_rights(object, user->tenant, user->roles, user->patterns);
    return object;
}

json_object *hf_user_record(const char *tenant, const char *stamp, hf_roles roles,
                            json_object *patterns, const hf_password_hash *password)
{
    json_object *record = json_object_new_object();
    add_rights(record, tenant, roles, patterns);
    hf_json_add(record, "stamp", json_object_new_string(stamp));
    hf_json_add(record, "password", hf_password_hash_to_json(password));
    return record;
}

static const char *stamp_of(json_object *record)
{
    return json_object_get_string(json_object_object_get(record, "stamp"));
}

hf_user *hf_user_from_record(const char *key, json_object *record)
{
    size_t key_size = strlen(key) + 1;
    hf_user *user = g_rc_box_alloc0(sizeof *user + key_size);
    memcpy(user->key, key, key_size);
    user->record = json_object_get(record);
    user->tenant = json_object_get_string(json_object_object_get(record, "tenant"));
    user->stamp = stamp_of(record);
    user->patterns = json_object_object_get(record, "destinations");
    json_object *roles = json_object_object_get(record, "roles");
    for (size_t i = 0; i < json_object_array_length(roles); i++)
        user->roles |= role_called(hf_json_bytes(json_object_array_get_idx(roles, i)));
    return user;
}

bool hf_user_is_from(const hf_user *user, json_object *record)
{
    return record == user->record || (record && g_str_equal(stamp_of(record), user->stamp));
}

hf_password_hash hf_user_password(const hf_user *user)
{
    return hf_password_hash_from_json(json_object_object_get(user->record, "password"));
}

static bool actor_reaches(const hf_actor *actor, hf_bytes destination)
{
    return hf_user_reaches(HF_OWNER(actor, hf_user_actor, actor)->user, destination);
}

hf_user_actor hf_user_as_actor(const hf_user *user, const char *via, const char *peer)
{
    bool sees_bodies = hf_user_has_role(user, HF_ROLE_PAYLOAD | HF_ROLE_RECEIVE);
    return (hf_user_actor){{hf_user_name(user), via, peer, actor_reaches, !sees_bodies}, user};
}
