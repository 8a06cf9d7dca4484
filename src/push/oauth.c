#include "push/oauth.h"

#include "push/response.h"

enum {
    ASSUMED_LIFETIME_S = 3600,
    LONGEST_LIFETIME_S = 24 * 3600,
    MAX_TOKEN_BYTES = 16 * 1024,
    REFRESH_AGAIN_US = 5000000,
};

static void drop_token(hf_oauth *oauth)
{
    g_clear_pointer(&oauth->token, g_ref_string_release);
}

void hf_oauth_clear(hf_oauth *oauth)
{
    drop_token(oauth);
}

static bool keep_token(hf_oauth *oauth, hf_bytes body)
{
    hf_err unsafe; /* It could quote the token. */
    g_autoptr(json_object) grant = hf_json_parse_object(body, &unsafe);
    hf_bytes token = {0};
    if (!grant || !hf_json_get_string(grant, "access_token", &token, &unsafe) || token.size == 0 ||
        token.size > MAX_TOKEN_BYTES)
        return false;
    drop_token(oauth);
    oauth->token = g_ref_string_new_len(token.data, (gssize)token.size);

    /* Some servers give it as a string, which json-c converts. */
    int64_t seconds = json_object_get_int64(json_object_object_get(grant, "expires_in"));
    int64_t lifetime_us =
        (seconds > 0 ? MIN(seconds, LONGEST_LIFETIME_S) : ASSUMED_LIFETIME_S) * G_USEC_PER_SEC;
    int64_t now_us = hf_monotonic_us(oauth->runtime);
    oauth->refresh_us = now_us + lifetime_us / 4 * 3;
    oauth->expires_us = now_us + lifetime_us / 20 * 19;
    return true;
}

static void on_answer(hf_fetch *fetch, const hf_answer *answer)
{
    hf_oauth *oauth = HF_OWNER(fetch, hf_oauth, fetch);
    oauth->fetching = false;
    bool granted = answer->status / 100 == 2;
    if (granted && keep_token(oauth, answer->body)) {
        oauth->fetched(oauth, oauth->token, (hf_bytes){0});
        return;
    }
    g_autoptr(GString) error = g_string_new("cannot get an OAuth token: ");
    if (granted)
        g_string_append(error, "the answer is not JSON with an access_token");
    else
        hf_answer_explain(answer, oauth->endpoint, hf_text(oauth->token), error);
    oauth->refresh_us = hf_monotonic_us(oauth->runtime) + REFRESH_AGAIN_US;
    oauth->fetched(oauth, NULL, hf_bytes_of(error));
}

char *hf_oauth_token(hf_oauth *oauth)
{
    int64_t now_us = hf_monotonic_us(oauth->runtime);
    if (now_us >= oauth->expires_us)
        drop_token(oauth);
    if (!oauth->fetching && (!oauth->token || now_us >= oauth->refresh_us)) {
        const hf_endpoint *endpoint = oauth->endpoint;
        oauth->fetching = true;
        oauth->fetch = (hf_fetch){"POST", endpoint->token_url, hf_bytes_of(endpoint->token_headers),
                                  hf_bytes_of(endpoint->token_form), .done = on_answer};
        hf_agent_start(oauth->agent, &oauth->fetch);
    }
    return oauth->token;
}

void hf_oauth_refused(hf_oauth *oauth, const char *token)
{
    if (token == oauth->token)
        drop_token(oauth);
}
