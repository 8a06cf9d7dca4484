/* Tokens, on a simulated broker. */
#include "unit/access_fixture.h"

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

int main(int argc, char **argv)
{
    static const test_case cases[] = {
        {CASE(a_token_outlives_a_restart_but_not_its_lifetime)},
        {CASE(an_altered_token_is_refused)},
        {CASE(tokens_end_with_any_change_to_their_user)},
        {CASE(a_revocation_is_durable_and_kept_until_expiry)},
        {CASE(revocations_are_bounded_and_none_is_forgotten)},
    };
    return run_cases(argc, argv, cases, G_N_ELEMENTS(cases));
}
