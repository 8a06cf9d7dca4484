/* Users, logins, the throttle and tokens, on a simulated broker. */
#include "access/internal.h"
#include "access/recent.h"
#include "base/log.h"
#include "core/topic.h"
#include "sim/world.h"

#define HOME "192.0.2.1"
#define AWAY "198.51.100.7"
#define PASSWORD "correct horse"

enum { MINUTE_MS = 60000, HOUR_MS = 60 * MINUTE_MS };

typedef struct {
    sim_world *world;
    hf_broker *broker;
    hf_access *access;
    hf_user *owner;
} fixture;

/* An operation and what came of it. */
typedef struct {
    hf_access_op op;
    int calls;
    hf_err err;
} outcome;

static void note(hf_access_op *op, hf_user *user, const hf_err *failure)
{
    outcome *result = HF_OWNER(op, outcome, op);
    g_assert_cmpint(++result->calls, ==, 1);
    g_assert_true(!user != !failure);
    if (failure)
        result->err = *failure;
}

static const hf_actor by_admin = {.user = "admin"};

static hf_access_op *begin(outcome *result)
{
    *result = (outcome){.op.done = note};
    return &result->op;
}

static hf_code await(fixture *f, const outcome *result)
{
    sim_settle(f->world);
    g_assert_cmpint(result->calls, ==, 1);
    return result->err.code;
}

static void start_login(fixture *f, const char *name, const char *password, const char *peer,
                        outcome *result)
{
    hf_access_login(f->access, hf_text(name), hf_text(password), peer, begin(result));
}

static hf_code login(fixture *f, const char *name, const char *password, const char *peer)
{
    outcome result;
    start_login(f, name, password, peer, &result);
    return await(f, &result);
}

/* A login that must be answered without a hash. */
static hf_code login_at_once(fixture *f, const char *name, const char *password, const char *peer)
{
    outcome result;
    start_login(f, name, password, peer, &result);
    g_assert_cmpint(result.calls, ==, 1);
    return result.err.code;
}

/* Tries count new passwords, hanging up on each. Returns how many were not throttled. */
static int guess(fixture *f, const char *name, const char *peer, int count)
{
    int allowed = 0;
    for (int i = 0; i < count; i++) {
        g_autofree char *password = g_strdup_printf("guess %u", g_rand_int(f->world->random));
        outcome result;
        start_login(f, name, password, peer, &result);
        allowed += result.err.code != HF_E_THROTTLED;
        hf_access_cancel(&result.op);
    }
    return allowed;
}

/* In fields, single quotes stand for double ones. */
static void start_put(fixture *f, hf_user *actor, const char *tenant, const char *name,
                      const char *fields, outcome *result)
{
    g_autofree char *text = g_strdelimit(g_strdup(fields), "'", '"');
    hf_err err;
    g_autoptr(json_object) object = hf_json_parse_object(hf_text(text), &err);
    g_assert_nonnull(object);
    hf_access_op *op = begin(result);
    op->by = &by_admin;
    hf_access_put_user(f->access, actor, tenant, hf_text(name), object, op);
}

static hf_code put(fixture *f, hf_user *actor, const char *tenant, const char *name,
                   const char *fields)
{
    outcome result;
    start_put(f, actor, tenant, name, fields, &result);
    return await(f, &result);
}

static hf_code drop(fixture *f, const hf_user *actor, const char *tenant, const char *name)
{
    hf_err err = {0};
    hf_access_remove_user(f->access, actor, NULL, tenant, hf_text(name), &err);
    return err.code;
}

static hf_user *find(fixture *f, const char *name)
{
    return hf_directory_find(f->access, hf_text(name));
}

static hf_user *change(fixture *f, const char *name, const char *fields)
{
    g_assert_cmpint(put(f, f->owner, "default", name, fields), ==, HF_OK);
    return find(f, name);
}

static hf_user *add(fixture *f, const char *name, const char *role)
{
    g_autofree char *fields = g_strdup_printf("{'password':'" PASSWORD "','roles':['%s']}", role);
    return change(f, name, fields);
}

static void add_tenant(fixture *f, const char *name)
{
    hf_err err;
    bool created = false;
    g_assert_true(hf_broker_add_tenant(f->broker, hf_text(name), &created, &err));
    sim_settle(f->world);
}

static void assert_shown(const hf_user *user, const char *expected)
{
    g_autoptr(json_object) shown = hf_user_to_json(user);
    g_autofree char *text = g_strdelimit(g_strdup(hf_json_text(shown).data), "\"", '\'');
    g_assert_cmpstr(text, ==, expected);
}

static hf_code check_token(fixture *f, const char *token)
{
    hf_err err = {0};
    hf_user_unref(hf_access_check_token(f->access, hf_text(token), &err));
    return err.code;
}

static void revoke_token(fixture *f, const char *token)
{
    hf_err err;
    g_assert_true(hf_access_revoke_token(f->access, hf_text(token), &err));
    sim_settle(f->world);
}

static size_t count_keys(fixture *f, const char *prefix)
{
    size_t count = 0;
    for (const char *key = NULL; (key = hf_registry_next(f->access->registry, prefix, key));)
        count++;
    return count;
}

static void open_broker(fixture *f)
{
    hf_err err;
    f->broker = sim_broker_open(f->world, &err);
    g_assert_nonnull(f->broker);
    f->access = hf_access_new(f->broker);
    sim_settle(f->world);
}

static void close_broker(fixture *f)
{
    sim_settle(f->world);
    hf_access_free(f->access);
    sim_broker_close(f->world, f->broker);
}

/* After a power cut, so only what was synced is left. */
static void restart(fixture *f)
{
    sim_settle(f->world);
    f->world->disk->powered_off = true;
    close_broker(f);
    sim_disk_restart(f->world->disk);
    open_broker(f);
}

static void set_up(fixture *f, G_GNUC_UNUSED const void *test)
{
    hf_err err;
    f->world = sim_world_new(1);
    open_broker(f);
    g_assert_true(hf_access_lacks_owner(f->access));
    g_assert_true(hf_access_bootstrap(f->access, "default", HF_LITERAL(PASSWORD), &err));
    sim_settle(f->world);
    f->owner = find(f, "admin");
}

static void tear_down(fixture *f, G_GNUC_UNUSED const void *test)
{
    hf_user_unref(f->owner);
    close_broker(f);
    sim_world_free(f->world);
}

/* Users. */

static void first_start_makes_a_durable_owner(fixture *f)
{
    restart(f);
    hf_err err;
    g_assert_false(hf_access_lacks_owner(f->access));
    g_assert_false(hf_access_bootstrap(f->access, "default", HF_LITERAL("other"), &err));
    g_assert_true(hf_access_is_current(f->access, f->owner));
    assert_shown(f->owner,
                 "{'name':'admin','tenant':'default','roles':['owner'],'destinations':null}");
    g_assert_cmpint(login(f, "admin", PASSWORD, HOME), ==, HF_OK);

    json_object *record = hf_registry_get(f->access->registry, "user/admin");
    g_assert_null(strstr(hf_json_text(record).data, PASSWORD));
    g_assert_cmpuint(hf_user_password(f->owner).passes, ==, 2);
    g_assert_cmpuint(hf_user_password(f->owner).memory_kib, ==, 19 * 1024);
}

static void roles_include_those_below_them(fixture *f)
{
    g_autoptr(hf_user) admin = add(f, "ada", " Admin");
    g_autoptr(hf_user) sender = add(f, "sam", "SEND");
    for (int i = 0; i < HF_ROLE_COUNT; i++) {
        hf_roles role = 1U << i;
        g_assert_true(hf_user_has_role(f->owner, role));
        g_assert_cmpint(hf_user_has_role(admin, role), ==, role != HF_ROLE_OWNER);
        g_assert_cmpint(hf_user_has_role(sender, role), ==, role == HF_ROLE_SEND);
    }
    hf_err err;
    g_assert_true(hf_user_may(sender, 0, HF_LITERAL("q"), &err));
    g_assert_true(hf_user_may(sender, HF_ROLE_READ | HF_ROLE_SEND, HF_LITERAL("q"), &err));
    g_assert_false(hf_user_may(sender, HF_ROLE_READ | HF_ROLE_RETRY, HF_LITERAL("q"), &err));
    g_assert_cmpint(err.code, ==, HF_E_MISSING_ROLE);
    g_assert_nonnull(strstr(err.message, "'read' or 'retry'"));
}

/* The caller frees the result. */
static char *random_text(GRand *random, const char *alphabet)
{
    int size = g_rand_int_range(random, 1, 8);
    char *text = g_malloc0((size_t)size + 1);
    for (int i = 0; i < size; i++)
        text[i] = alphabet[g_rand_int_range(random, 0, (gint32)strlen(alphabet))];
    return text;
}

static void patterns_match_as_globs_do(fixture *f)
{
    hf_user_unref(add(f, "sam", "send"));
    for (int i = 0; i < 200; i++) {
        g_autofree char *pattern = random_text(f->world->random, "ab*");
        g_autofree char *fields = g_strdup_printf("{'destinations':['?','%s']}", pattern);
        g_autoptr(hf_user) user = change(f, "sam", fields);
        for (int j = 0; j < 50; j++) {
            g_autofree char *name = random_text(f->world->random, "ab");
            g_assert_cmpint(hf_user_reaches(user, hf_text(name)), ==,
                            g_pattern_match_simple(pattern, name));
        }
    }
}

static void a_reached_subscription_matches_no_topic_beyond_reach(fixture *f)
{
    size_t matched = 0;
    hf_user_unref(add(f, "sam", "send"));
    for (int i = 0; i < 200; i++) {
        g_autofree char *pattern = random_text(f->world->random, "a//***#+");
        g_autofree char *fields = g_strdup_printf("{'destinations':['%s']}", pattern);
        g_autoptr(hf_user) user = change(f, "sam", fields);
        for (int j = 0; j < 200; j++) {
            g_autofree char *wanted = random_text(f->world->random, "a//##+");
            bool reached =
                hf_has_wildcard(hf_text(wanted)) && hf_user_reaches(user, hf_text(wanted));
            for (int k = 0; reached && k < 20; k++) {
                g_autofree char *topic = random_text(f->world->random, "ab/");
                if (!hf_topic_matches(hf_text(wanted), hf_text(topic)))
                    continue;
                g_assert_true(hf_user_reaches(user, hf_text(topic)));
                matched++;
            }
        }
    }
    g_assert_cmpuint(matched, >, 1000);

    g_autoptr(hf_user) user = change(f, "sam", "{'destinations':['orders/*']}");
    g_assert_true(hf_user_reaches(user, HF_LITERAL("orders/+/#/#/#/#")));
    g_assert_false(hf_user_reaches(user, HF_LITERAL("orders/+/#/#/#/#/#")));
    g_assert_false(hf_user_reaches(user, HF_LITERAL("orders/#")));
}

static void a_change_keeps_what_it_leaves_out(fixture *f)
{
    outcome result;
    start_put(f, f->owner, "default", "sam",
              "{'password':'p','roles':['send'],'destinations':[' in.* ']}", &result);
    g_assert_cmpint(await(f, &result), ==, HF_OK);
    g_assert_true(result.op.created);
    start_put(f, f->owner, "default", "sam", "{'roles':['read','send','read']}", &result);
    g_assert_cmpint(await(f, &result), ==, HF_OK);
    g_assert_false(result.op.created);

    g_autoptr(hf_user) narrow = find(f, "sam");
    assert_shown(
        narrow,
        "{'name':'sam','tenant':'default','roles':['send','read'],'destinations':['in.*']}");
    hf_err err;
    g_assert_true(hf_user_may(narrow, HF_ROLE_SEND, (hf_bytes){0}, &err));
    g_assert_false(hf_user_may(narrow, HF_ROLE_SEND, HF_LITERAL("out.1"), &err));
    g_assert_cmpint(err.code, ==, HF_E_FORBIDDEN);

    g_autoptr(hf_user) wide = change(f, "sam", "{'destinations':null}");
    g_assert_true(hf_user_may(wide, HF_ROLE_SEND, HF_LITERAL("out.1"), &err));
    g_assert_false(hf_access_is_current(f->access, narrow));
    g_assert_cmpint(login(f, "sam", "p", HOME), ==, HF_OK);
}

static void bad_requests_name_the_cause_and_change_nothing(fixture *f)
{
    const char *good = "{'password':'p','roles':[]}";
    g_autofree char *long_text = g_strnfill(HF_MAX_PASSWORD_BYTES + 1, 'x');
    g_autofree char *long_password = g_strdup_printf("{'password':'%s','roles':[]}", long_text);
    g_autofree char *long_pattern = g_strdup_printf("{'destinations':['%s']}", long_text);
    const struct {
        const char *name, *fields, *cause;
    } requests[] = {
        {"", good, "1 to 255"},
        {long_text, good, "1 to 255"},
        {"a:b", good, "':'"},
        {"a\nb", good, "control"},
        {"a\xff", good, "UTF-8"},
        {"admin\xe2\x80\x8b", good, "invisible"},
        {"admin ", good, "blank"},
        {"sam", "{'roles':[]}", "needs 'password'"},
        {"sam", "{'password':'p'}", "needs 'roles'"},
        {"sam", "{'password':'','roles':[]}", "1 to 1024"},
        {"sam", long_password, "1 to 1024"},
        {"sam", "{'password':1,'roles':[]}", "'password' must be a string"},
        {"sam", "{'password':'p','role':[]}", "unknown field 'role'"},
        {"sam", "{'password':'p','roles':'send'}", "'roles' must be an array"},
        {"sam", "{'password':'p','roles':[null]}", "array of strings"},
        {"sam", "{'password':'p','roles':['write']}", "unknown role 'write'"},
        {"sam", "{'password':'p','roles':[],'destinations':[]}", "null means every"},
        {"sam", "{'password':'p','roles':[],'destinations':['a','']}", "pattern 2"},
        {"sam", "{'password':'p','roles':[],'destinations':['*\\u0000a']}", "pattern 1"},
        {"sam", long_pattern, "pattern 1"},
        {"admin", "{'destinations':['a']}", "an owner reaches every"},
    };
    uint64_t version = hf_registry_version(f->access->registry);
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        outcome result;
        start_put(f, f->owner, "default", requests[i].name, requests[i].fields, &result);
        g_assert_cmpint(result.err.code, ==, HF_E_INVALID);
        if (!strstr(result.err.message, requests[i].cause))
            g_error("'%s' does not say '%s'", result.err.message, requests[i].cause);
    }
    g_assert_cmpuint(hf_registry_version(f->access->registry), ==, version);
}

static void real_names_fit(fixture *f)
{
    g_autofree char *longest = g_strnfill(HF_MAX_USER_NAME_BYTES, 'x');
    const char *names[] = {"J\xc3\xbcrgen M", "a+b@example.com", "sb-x!b1|it!b2", longest};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(hf_user) user = add(f, names[i], "send");
        g_autofree char *token = hf_access_issue_token(f->access, user, HOUR_MS);
        g_assert_cmpint(login(f, names[i], PASSWORD, HOME), ==, HF_OK);
        g_assert_cmpint(check_token(f, token), ==, HF_OK);
        g_assert_true(g_regex_match_simple("^[A-Za-z0-9_-]+$", token, 0, 0));
    }
    g_autoptr(GPtrArray) users = hf_access_list_users(f->access, "default");
    g_assert_cmpuint(users->len, ==, 5);
    g_assert_cmpstr(hf_user_name(users->pdata[2]), ==, "admin");

    outcome result;
    hf_access_login(f->access, HF_LITERAL("admin\0x"), HF_LITERAL(PASSWORD), HOME, begin(&result));
    g_assert_cmpint(await(f, &result), ==, HF_E_BAD_CREDENTIALS);
}

static void nobody_gains_more_than_they_have(fixture *f)
{
    const char *sender = "{'password':'p','roles':['send']}";
    add_tenant(f, "other");
    g_assert_cmpint(put(f, f->owner, "other", "olga", sender), ==, HF_OK);
    g_autoptr(hf_user) admin = add(f, "ada", "admin");
    g_assert_cmpint(put(f, admin, "default", "sam", sender), ==, HF_OK);

    g_assert_cmpint(put(f, admin, "default", "ada", "{'roles':['owner']}"), ==, HF_E_MISSING_ROLE);
    g_assert_cmpint(put(f, admin, "default", "admin", "{'password':'p'}"), ==, HF_E_MISSING_ROLE);
    g_assert_cmpint(drop(f, admin, "default", "admin"), ==, HF_E_MISSING_ROLE);
    g_assert_cmpint(put(f, admin, "other", "olga", sender), ==, HF_E_MISSING_ROLE);
    g_assert_cmpint(drop(f, admin, "other", "olga"), ==, HF_E_MISSING_ROLE);
    g_assert_cmpint(put(f, admin, "default", "olga", sender), ==, HF_E_CONFLICT);
    g_assert_cmpint(drop(f, admin, "default", "olga"), ==, HF_E_NO_USER);

    g_autoptr(hf_user) sam = find(f, "sam");
    g_assert_cmpint(put(f, sam, "default", "sam", "{'roles':['admin']}"), ==, HF_E_MISSING_ROLE);
    g_autoptr(hf_user) narrow = change(f, "ada", "{'destinations':['in.*']}");
    g_assert_cmpint(put(f, narrow, "default", "ada", "{'destinations':null}"), ==, HF_E_FORBIDDEN);
    g_assert_cmpint(drop(f, narrow, "default", "sam"), ==, HF_E_FORBIDDEN);
    g_assert_cmpint(drop(f, admin, "default", "sam"), ==, HF_E_FORBIDDEN);
}

static void the_last_owner_stays(fixture *f)
{
    g_assert_cmpint(drop(f, f->owner, "default", "admin"), ==, HF_E_CONFLICT);
    g_assert_cmpint(put(f, f->owner, "default", "admin", "{'roles':['admin']}"), ==, HF_E_CONFLICT);

    /* Two owners step down at once. */
    g_autoptr(hf_user) second = add(f, "otto", "owner");
    outcome slow;
    start_put(f, second, "default", "otto", "{'password':'p','roles':[]}", &slow);
    g_assert_cmpint(drop(f, f->owner, "default", "admin"), ==, HF_OK);
    g_assert_cmpint(await(f, &slow), ==, HF_E_CONFLICT);
}

static void a_change_is_checked_again_after_its_hash(fixture *f)
{
    const char *fields = "{'password':'p','roles':['admin']}";
    g_autoptr(hf_user) admin = add(f, "ada", "admin");
    outcome result;
    start_put(f, admin, "default", "sam", fields, &result);
    g_assert_cmpint(drop(f, f->owner, "default", "ada"), ==, HF_OK);
    g_assert_cmpint(await(f, &result), ==, HF_E_FORBIDDEN);

    hf_err err;
    add_tenant(f, "other");
    start_put(f, f->owner, "other", "sam", fields, &result);
    g_assert_true(hf_access_remove_tenant(f->access, HF_LITERAL("other"), &err));
    g_assert_cmpint(await(f, &result), ==, HF_E_NO_TENANT);
    g_assert_null(find(f, "sam"));

    g_assert_false(hf_access_remove_tenant(f->access, HF_LITERAL("default"), &err));
    g_assert_cmpint(err.code, ==, HF_E_CONFLICT);
}

static void cancelled_operations_stay_silent(fixture *f)
{
    outcome results[4];
    start_put(f, f->owner, "default", "running", "{'password':'p','roles':[]}", &results[0]);
    start_put(f, f->owner, "default", "waiting", "{'password':'p','roles':[]}", &results[1]);
    start_login(f, "admin", "wrong", HOME, &results[2]);
    start_login(f, "admin", "wrong", HOME, &results[3]);
    for (int i = 0; i < 3; i++)
        hf_access_cancel(&results[i].op);
    g_assert_cmpint(await(f, &results[3]), ==, HF_E_BAD_CREDENTIALS);
    hf_access_cancel(&results[3].op);
    g_assert_cmpint(results[0].calls + results[1].calls + results[2].calls, ==, 0);
    g_assert_cmpuint(count_keys(f, "user/"), ==, 1);
}

static void users_are_limited(fixture *f)
{
    hf_err err;
    for (int i = 1; i < HF_MAX_USERS; i++) {
        g_autofree char *key = g_strdup_printf("user/%d", i);
        while (!hf_registry_put(f->access->registry, key, f->owner->record, &err))
            g_assert_true(sim_step(f->world));
    }
    g_assert_cmpint(put(f, f->owner, "default", "sam", "{'password':'p','roles':[]}"), ==,
                    HF_E_CONFLICT);
    g_assert_cmpint(put(f, f->owner, "default", "1", "{'roles':[]}"), ==, HF_OK);
}

static void a_recovering_registry_is_not_wrong_credentials(fixture *f)
{
    g_autofree char *token = hf_access_issue_token(f->access, f->owner, HOUR_MS);
    hf_user_unref(add(f, "sam", "send"));
    hf_err err;
    f->world->disk->fail_call_at = f->world->disk->calls + 1;
    g_assert_cmpint(drop(f, f->owner, "default", "sam"), ==, HF_OK);
    while (hf_registry_check(f->access->registry, &err))
        g_assert_true(sim_step(f->world));

    g_assert_false(hf_access_lacks_owner(f->access));
    g_assert_cmpint(login_at_once(f, "admin", PASSWORD, HOME), ==, err.code);
    g_assert_cmpint(check_token(f, token), ==, err.code);
    g_assert_cmpint(drop(f, f->owner, "default", "sam"), ==, err.code);
    g_assert_cmpint(put(f, f->owner, "default", "sam", "{}"), ==, err.code);

    sim_advance_ms(f->world, MINUTE_MS);
    g_assert_cmpint(login_at_once(f, "admin", PASSWORD, HOME), ==, HF_OK);
    g_assert_cmpint(check_token(f, token), ==, HF_OK);
}

static void a_change_waits_for_a_busy_disk(fixture *f)
{
    hf_user_unref(add(f, "sam", "send"));
    g_autofree char *padding = g_strnfill(HF_KIB, 'x');
    g_autoptr(json_object) filler = json_object_new_object();
    hf_json_add(filler, "padding", json_object_new_string(padding));
    hf_err err;
    while (hf_registry_put(f->access->registry, "filler", filler, &err))
        continue;
    g_assert_cmpint(err.code, ==, HF_E_AGAIN);

    outcome result = {.calls = 1};
    for (int i = 0; i < 100 && result.calls > 0; i++) /* The first few fit in what is left. */
        start_put(f, f->owner, "default", "sam", "{}", &result);
    g_assert_cmpint(result.calls, ==, 0);
    g_assert_cmpint(await(f, &result), ==, HF_OK);
}

/* Logins. */

static void a_crowd_shares_one_hash(fixture *f)
{
    enum { CROWD = 5000 };
    restart(f);
    g_autofree outcome *results = g_new(outcome, CROWD);
    for (int i = 0; i < CROWD; i++)
        start_login(f, "admin", PASSWORD, HOME, &results[i]);
    g_assert_cmpuint(f->world->waiting->len, ==, 1);
    g_assert_cmpuint(f->access->hasher.backlog.length, ==, 0);

    while (results[0].calls == 0)
        g_assert_true(sim_step(f->world));
    g_assert_cmpint(results[CROWD - 1].calls, ==, 0); /* The loop gets turns in between. */
    for (int i = 0; i < CROWD; i++)
        g_assert_cmpint(await(f, &results[i]), ==, HF_OK);
    g_assert_cmpint(login_at_once(f, "admin", PASSWORD, AWAY), ==, HF_OK);
}

static void an_unknown_user_looks_like_a_wrong_password(fixture *f)
{
    const char *names[] = {"admin", "nobody"};
    outcome results[2];
    for (int i = 0; i < 2; i++) {
        start_login(f, names[i], "wrong", HOME, &results[i]);
        g_assert_cmpuint(f->access->hasher.running->hash.memory_kib, ==, 19 * 1024);
        g_assert_cmpint(await(f, &results[i]), ==, HF_E_BAD_CREDENTIALS);
        g_assert_cmpint(guess(f, names[i], HOME, 20), ==, 9);
        sim_settle(f->world);
    }
    g_assert_cmpstr(results[0].err.message, ==, results[1].err.message);
}

static void a_verdict_ends_with_its_password(fixture *f)
{
    g_assert_cmpint(login(f, "sam", PASSWORD, HOME), ==, HF_E_BAD_CREDENTIALS);
    hf_user_unref(add(f, "sam", "send"));
    g_assert_cmpint(login_at_once(f, "sam", PASSWORD, HOME), ==, HF_OK);
    hf_user_unref(change(f, "sam", "{'password':'new'}"));
    g_assert_cmpint(login(f, "sam", PASSWORD, HOME), ==, HF_E_BAD_CREDENTIALS);
    g_assert_cmpint(login_at_once(f, "sam", "new", HOME), ==, HF_OK);
    g_assert_cmpint(drop(f, f->owner, "default", "sam"), ==, HF_OK);
    g_assert_cmpint(login(f, "sam", "new", HOME), ==, HF_E_BAD_CREDENTIALS);
}

static void a_password_that_changes_during_its_hash_does_not_log_in(fixture *f)
{
    hf_user_unref(add(f, "sam", "send"));
    restart(f);
    outcome set;
    outcome old;
    outcome new;
    start_put(f, f->owner, "default", "sam", "{'password':'new'}", &set);
    start_login(f, "sam", PASSWORD, HOME, &old);
    start_login(f, "sam", "new", HOME, &new);
    g_assert_cmpint(await(f, &set), ==, HF_OK);
    g_assert_cmpint(await(f, &old), ==, HF_E_BAD_CREDENTIALS);
    g_assert_cmpint(await(f, &new), ==, HF_OK);
}

static void the_backlog_is_bounded_and_newcomers_pass_guessers(fixture *f)
{
    enum { FLOOD = HF_MAX_HASH_BACKLOG + 100 };
    restart(f);
    g_autofree outcome *flood = g_new(outcome, FLOOD);
    for (int i = 0; i < FLOOD; i++) {
        g_autofree char *name = g_strdup_printf("user %d", i);
        g_autofree char *peer = g_strdup_printf("203.0.113.%d", i % 5);
        start_login(f, name, "wrong", peer, &flood[i]);
    }
    outcome newcomer;
    start_login(f, "admin", PASSWORD, HOME, &newcomer);
    g_assert_cmpuint(f->access->hasher.backlog.length, ==, HF_MAX_HASH_BACKLOG);
    while (newcomer.calls == 0)
        g_assert_true(sim_step(f->world));
    g_assert_cmpint(newcomer.err.code, ==, HF_OK);
    g_assert_cmpint(flood[20].calls, ==, 0);
    g_assert_cmpint(flood[FLOOD - 1].err.code, ==, HF_E_UNAVAILABLE);
    for (int i = 0; i < FLOOD; i++)
        hf_access_cancel(&flood[i].op);
}

static void tables_forget_the_least_recently_used(fixture *f)
{
    hf_recent *recent = hf_recent_new(f->world->runtime, 2);
    hf_recent_set(recent, HF_LITERAL("a"), 1);
    hf_recent_set(recent, HF_LITERAL("b"), 2);
    g_assert_cmpint(hf_recent_get(recent, HF_LITERAL("a")), ==, 1);
    hf_recent_set(recent, HF_LITERAL("c"), 3);
    g_assert_cmpint(hf_recent_get(recent, HF_LITERAL("a")), ==, 1);
    g_assert_cmpint(hf_recent_get(recent, HF_LITERAL("b")), ==, 0);
    g_assert_cmpint(hf_recent_get(recent, HF_LITERAL("c")), ==, 3);
    hf_recent_free(recent);
}

/* The throttle. */

static void a_throttled_guesser_learns_only_how_long_to_wait(fixture *f)
{
    g_assert_cmpint(login(f, "admin", PASSWORD, HOME), ==, HF_OK);
    g_assert_cmpint(guess(f, "admin", AWAY, 100), ==, 10);
    outcome right;
    outcome wrong;
    start_login(f, "admin", PASSWORD, AWAY, &right);
    start_login(f, "admin", "wrong", AWAY, &wrong);
    g_assert_cmpint(right.err.code, ==, HF_E_THROTTLED);
    g_assert_cmpstr(right.err.message, ==, wrong.err.message);
    g_assert_cmpint(right.op.retry_after_s, ==, 10);
    g_assert_nonnull(strstr(right.err.message, "wait 10 s"));
    g_assert_cmpint(login_at_once(f, "admin", PASSWORD, HOME), ==, HF_OK);

    sim_advance_ms(f->world, 9999);
    g_assert_cmpint(guess(f, "admin", AWAY, 100), ==, 0);
    sim_advance_ms(f->world, 1);
    g_assert_cmpint(login_at_once(f, "admin", PASSWORD, AWAY), ==, HF_OK);
    g_assert_cmpint(guess(f, "admin", AWAY, 100), ==, 1); /* The success cleared nothing. */
}

static void a_repeated_password_is_one_guess(fixture *f)
{
    g_assert_cmpint(login(f, "admin", "stale", HOME), ==, HF_E_BAD_CREDENTIALS);
    for (int i = 0; i < 2000; i++)
        g_assert_cmpint(login_at_once(f, "admin", "stale", HOME), ==, HF_E_BAD_CREDENTIALS);
    g_assert_cmpint(login_at_once(f, "admin", PASSWORD, HOME), ==, HF_OK);

    g_assert_cmpint(guess(f, "admin", HOME, 20), ==, 9);
    for (int i = 0; i < 2000; i++)
        g_assert_cmpint(login_at_once(f, "admin", "unhashed", HOME), ==, HF_E_THROTTLED);
    g_assert_cmpint(login_at_once(f, "admin", PASSWORD, HOME), ==, HF_OK);
}

static void a_right_password_costs_nothing(fixture *f)
{
    restart(f);
    g_assert_cmpint(login(f, "admin", PASSWORD, HOME), ==, HF_OK);
    g_assert_cmpint(guess(f, "admin", HOME, 20), ==, 10);
}

static void a_flood_at_the_users_own_address_closes_the_cache_to_that_name(fixture *f)
{
    hf_user_unref(add(f, "sam", "send"));
    g_assert_cmpint(login(f, "admin", PASSWORD, HOME), ==, HF_OK);
    g_assert_cmpint(guess(f, "admin", HOME, 999), ==, 10);
    g_assert_cmpint(login_at_once(f, "admin", PASSWORD, HOME), ==, HF_OK);
    g_assert_cmpint(guess(f, "admin", HOME, 1), ==, 0);
    g_assert_cmpint(login_at_once(f, "admin", PASSWORD, HOME), ==, HF_E_THROTTLED);

    g_assert_cmpint(login_at_once(f, "admin", PASSWORD, AWAY), ==, HF_OK);
    g_assert_cmpint(login_at_once(f, "sam", PASSWORD, HOME), ==, HF_OK);
    sim_advance_ms(f->world, 1000);
    g_assert_cmpint(login_at_once(f, "admin", PASSWORD, HOME), ==, HF_OK);
}

static void no_flood_locks_out_a_random_password(fixture *f)
{
    g_autofree char *password = hf_access_make_password(f->access);
    g_autofree char *other = hf_access_make_password(f->access);
    g_autofree char *fields = g_strdup_printf("{'password':'%s','roles':[]}", password);
    hf_user_unref(change(f, "sam", fields));
    g_assert_cmpint(login(f, "sam", password, HOME), ==, HF_OK);
    g_assert_cmpint(guess(f, "sam", HOME, 2000), ==, 10);
    g_assert_cmpint(login_at_once(f, "sam", password, HOME), ==, HF_OK);
    g_assert_cmpint(login_at_once(f, "sam", other, HOME), ==, HF_E_THROTTLED);

    g_assert_false(hf_password_is_random(HF_LITERAL("hf_0123456789abcdef")));
    g_assert_false(hf_password_is_random(HF_LITERAL("hf_correct horse battery staple, twice")));
}

static void spraying_names_spares_the_users_of_that_address(fixture *f)
{
    g_assert_cmpint(login(f, "admin", PASSWORD, HOME), ==, HF_OK);
    int allowed = 0;
    for (int i = 0; i < 1000; i++) {
        g_autofree char *name = g_strdup_printf("user %d", i);
        allowed += guess(f, name, HOME, 1);
    }
    g_assert_cmpint(allowed, ==, 250);
    g_assert_cmpint(login_at_once(f, "admin", PASSWORD, HOME), ==, HF_OK);
}

/* One guess at admin from each of count addresses: before, a number, after. */
static int guess_from_many(fixture *f, const char *before, const char *after, int count)
{
    int allowed = 0;
    for (int i = 1; i <= count; i++) {
        g_autofree char *peer = g_strdup_printf("%s%d%s", before, i, after);
        allowed += guess(f, "admin", peer, 1);
    }
    return allowed;
}

static void changing_address_within_a_network_gains_little(fixture *f)
{
    g_assert_cmpint(guess(f, "sam", AWAY, 5) + guess(f, "sam", "::ffff:" AWAY, 20), ==, 10);
    g_assert_cmpint(guess_from_many(f, "2001:db8:1:1::", "", 200), ==, 10);
    g_assert_cmpint(guess_from_many(f, "2001:db8:2:", "::1", 200), ==, 90 + 3);
    g_assert_cmpint(guess_from_many(f, "127.0.0.", "", 200), ==, 3);
    g_assert_cmpint(login_at_once(f, "admin", PASSWORD, HOME), ==, HF_OK);
}

static void guessing_from_everywhere_has_a_ceiling(fixture *f)
{
    g_assert_cmpint(login(f, "admin", PASSWORD, HOME), ==, HF_OK);
    g_assert_cmpint(guess_from_many(f, "3fff:0:", "::1", 2000), ==, 100 + 1000);
    g_assert_cmpint(login_at_once(f, "admin", PASSWORD, HOME), ==, HF_OK);
}

static void the_log_has_changes_and_throttling_but_no_secret(fixture *f)
{
    if (g_test_subprocess()) {
        hf_log_set_level(HF_LOG_INFO);
        hf_user_unref(add(f, "sam", "send"));
        guess(f, "sam", HOME, 100);
        guess(f, PASSWORD, AWAY, 100);
        drop(f, f->owner, "default", "sam");
        return;
    }
    g_test_trap_subprocess(NULL, 0, 0);
    g_test_trap_assert_passed();
    g_test_trap_assert_stderr("*created by admin*sam*" HOME " as sam*" AWAY "*removed by admin*");
    g_test_trap_assert_stderr_unmatched("*" HOME "*" HOME "*");
    g_test_trap_assert_stderr_unmatched("*" PASSWORD "*");
}

/* Tokens. */

static void a_token_outlives_a_restart_but_not_its_lifetime(fixture *f)
{
    g_autofree char *token = hf_access_issue_token(f->access, f->owner, HOUR_MS);
    g_assert_cmpint(hf_access_token_expiry_ms(hf_text(token)), ==, f->world->wall_ms + HOUR_MS);
    restart(f);
    sim_advance_ms(f->world, HOUR_MS - 1);
    hf_err err;
    g_autoptr(hf_user) user = hf_access_check_token(f->access, hf_text(token), &err);
    g_assert_cmpstr(hf_user_name(user), ==, "admin");
    sim_advance_ms(f->world, 1);
    g_assert_cmpint(check_token(f, token), ==, HF_E_BAD_TOKEN);
}

static void an_altered_token_is_refused(fixture *f)
{
    g_autofree char *token = hf_access_issue_token(f->access, f->owner, HOUR_MS);
    for (size_t i = 0; token[i]; i++) {
        g_autofree char *altered = g_strdup(token);
        altered[i] = token[i] == 'A' ? 'B' : 'A';
        g_assert_cmpint(check_token(f, altered), ==, HF_E_BAD_TOKEN);
        altered[i] = '\0';
        g_assert_cmpint(check_token(f, altered), ==, HF_E_BAD_TOKEN);
    }
    g_autofree char *huge = g_strnfill(10000, 'A');
    g_assert_cmpint(check_token(f, huge), ==, HF_E_BAD_TOKEN);
    g_assert_cmpint(check_token(f, NULL), ==, HF_E_BAD_TOKEN);
    g_assert_cmpint(check_token(f, token), ==, HF_OK);
}

static void tokens_end_with_any_change_to_their_user(fixture *f)
{
    g_autoptr(hf_user) first = add(f, "sam", "send");
    g_autofree char *first_token = hf_access_issue_token(f->access, first, HOUR_MS);
    g_autoptr(hf_user) second = change(f, "sam", "{}");
    g_autofree char *second_token = hf_access_issue_token(f->access, second, HOUR_MS);
    g_assert_cmpint(check_token(f, first_token), ==, HF_E_BAD_TOKEN);
    g_assert_cmpint(check_token(f, second_token), ==, HF_OK);

    g_assert_cmpint(drop(f, f->owner, "default", "sam"), ==, HF_OK);
    hf_user_unref(add(f, "sam", "send"));
    g_assert_cmpint(check_token(f, second_token), ==, HF_E_BAD_TOKEN);
    g_assert_false(hf_access_is_current(f->access, second));
}

static void a_revocation_is_durable_and_kept_until_expiry(fixture *f)
{
    g_autofree char *revoked = hf_access_issue_token(f->access, f->owner, HOUR_MS);
    g_autofree char *kept = hf_access_issue_token(f->access, f->owner, HOUR_MS);
    revoke_token(f, revoked);
    restart(f);
    sim_advance_ms(f->world, HOUR_MS - 1);
    g_assert_cmpint(check_token(f, revoked), ==, HF_E_BAD_TOKEN);
    g_assert_cmpint(check_token(f, kept), ==, HF_OK);
    sim_advance_ms(f->world, MINUTE_MS);
    g_assert_cmpuint(count_keys(f, "revoked/"), ==, 0);
}

static void revocations_are_bounded_and_none_is_forgotten(fixture *f)
{
    g_autoptr(hf_user) sam = add(f, "sam", "send");
    g_autofree char *bystander = hf_access_issue_token(f->access, f->owner, HOUR_MS);
    g_autoptr(GPtrArray) tokens = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < HF_MAX_REVOKED_TOKENS + 10; i++) {
        g_ptr_array_add(tokens, hf_access_issue_token(f->access, sam, i ? MINUTE_MS : HOUR_MS));
        sim_advance_ms(f->world, 1);
    }
    g_autofree char *newest = hf_access_issue_token(f->access, sam, HOUR_MS);
    for (guint i = 1; i <= HF_MAX_REVOKED_TOKENS; i++)
        revoke_token(f, tokens->pdata[i]);
    revoke_token(f, tokens->pdata[0]); /* Older than any that is listed. */
    for (guint i = HF_MAX_REVOKED_TOKENS + 1; i < tokens->len; i++)
        revoke_token(f, tokens->pdata[i]);

    g_assert_cmpuint(count_keys(f, "revoked/"), ==, HF_MAX_REVOKED_TOKENS + 1);
    for (guint i = 0; i < tokens->len; i++)
        g_assert_cmpint(check_token(f, tokens->pdata[i]), ==, HF_E_BAD_TOKEN);
    g_assert_cmpint(check_token(f, newest), ==, HF_OK);
    g_assert_cmpint(check_token(f, bystander), ==, HF_OK);

    sim_advance_ms(f->world, 30 * MINUTE_MS);
    g_assert_cmpuint(count_keys(f, "revoked/"), ==, 1);
    g_assert_cmpint(check_token(f, tokens->pdata[0]), ==, HF_E_BAD_TOKEN);
}

typedef struct {
    const char *path;
    void (*run)(fixture *f);
} test_case;

static void run_case(fixture *f, const void *test)
{
    ((const test_case *)test)->run(f);
}

#define CASE(function) "/access/" #function, function

static const test_case cases[] = {
    {CASE(first_start_makes_a_durable_owner)},
    {CASE(roles_include_those_below_them)},
    {CASE(patterns_match_as_globs_do)},
    {CASE(a_reached_subscription_matches_no_topic_beyond_reach)},
    {CASE(a_change_keeps_what_it_leaves_out)},
    {CASE(bad_requests_name_the_cause_and_change_nothing)},
    {CASE(real_names_fit)},
    {CASE(nobody_gains_more_than_they_have)},
    {CASE(the_last_owner_stays)},
    {CASE(a_change_is_checked_again_after_its_hash)},
    {CASE(cancelled_operations_stay_silent)},
    {CASE(users_are_limited)},
    {CASE(a_recovering_registry_is_not_wrong_credentials)},
    {CASE(a_change_waits_for_a_busy_disk)},
    {CASE(a_crowd_shares_one_hash)},
    {CASE(an_unknown_user_looks_like_a_wrong_password)},
    {CASE(a_verdict_ends_with_its_password)},
    {CASE(a_password_that_changes_during_its_hash_does_not_log_in)},
    {CASE(the_backlog_is_bounded_and_newcomers_pass_guessers)},
    {CASE(tables_forget_the_least_recently_used)},
    {CASE(a_throttled_guesser_learns_only_how_long_to_wait)},
    {CASE(a_repeated_password_is_one_guess)},
    {CASE(a_right_password_costs_nothing)},
    {CASE(a_flood_at_the_users_own_address_closes_the_cache_to_that_name)},
    {CASE(no_flood_locks_out_a_random_password)},
    {CASE(spraying_names_spares_the_users_of_that_address)},
    {CASE(changing_address_within_a_network_gains_little)},
    {CASE(guessing_from_everywhere_has_a_ceiling)},
    {CASE(the_log_has_changes_and_throttling_but_no_secret)},
    {CASE(a_token_outlives_a_restart_but_not_its_lifetime)},
    {CASE(an_altered_token_is_refused)},
    {CASE(tokens_end_with_any_change_to_their_user)},
    {CASE(a_revocation_is_durable_and_kept_until_expiry)},
    {CASE(revocations_are_bounded_and_none_is_forgotten)},
};

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hf_log_set_level(HF_LOG_NOTHING);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add(cases[i].path, fixture, &cases[i], set_up, run_case, tear_down);
    return g_test_run();
}
