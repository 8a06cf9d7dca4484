/* Logins and the throttle, on a simulated broker. */
#include "unit/access_fixture.h"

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

int main(int argc, char **argv)
{
    static const test_case cases[] = {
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
    };
    return run_cases(argc, argv, cases, G_N_ELEMENTS(cases));
}
