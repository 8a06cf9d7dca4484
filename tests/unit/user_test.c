/* Users and their roles, on a simulated broker. */
#include "unit/access_fixture.h"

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

int main(int argc, char **argv)
{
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
    };
    return run_cases(argc, argv, cases, G_N_ELEMENTS(cases));
}
