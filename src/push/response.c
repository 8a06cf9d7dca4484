#include "push/response.h"

#include "base/text.h"

#include <curl/curl.h>

hf_push_outcome hf_answer_outcome(const hf_answer *answer, const hf_endpoint *endpoint)
{
    int status = answer->status;
    if (status == 0)
        return answer->sent ? HF_PUSH_FAILED : HF_PUSH_OUTAGE;
    if (status < 300)
        return HF_PUSH_DELIVERED;
    if (status < HF_FIRST_ERROR_STATUS || status == 429 || status == 503)
        return HF_PUSH_OUTAGE;
    if (status == 408 || status >= 500 || endpoint->retried[status - HF_FIRST_ERROR_STATUS])
        return HF_PUSH_FAILED;
    return status == 401 || status == 403 || status == 404 ? HF_PUSH_OUTAGE : HF_PUSH_REJECTED;
}

int64_t hf_answer_retry_after_ms(const hf_answer *answer, int64_t now_ms)
{
    char text[64];
    if (answer->retry_after.size == 0 ||
        !hf_copy_text(text, sizeof text, hf_trim(answer->retry_after)))
        return 0;
    double delay_ms = text[strspn(text, "0123456789.")] == '\0'
                          ? g_ascii_strtod(text, NULL) * 1000
                          : (double)curl_getdate(text, NULL) * 1000 - (double)now_ms;
    return (int64_t)CLAMP(delay_ms, 0, HF_MAX_RETRY_AFTER_MS);
}

/* Of the longest secret that text begins with, or 0. */
static size_t secret_length(hf_bytes text, const GPtrArray *secrets, hf_bytes token)
{
    size_t longest = hf_has_prefix(text, token) ? token.size : 0;
    for (guint i = 0; i < secrets->len; i++) {
        const char *secret = secrets->pdata[i];
        if (*secret == *text.data && hf_has_prefix(text, hf_text(secret)))
            longest = MAX(longest, strlen(secret));
    }
    return longest;
}

/* Masks before it cuts, so that no part of a secret is left at the end. */
static void add_excerpt(GString *out, hf_bytes text, const GPtrArray *secrets, hf_bytes token)
{
    g_autoptr(GString) masked = g_string_new(NULL);
    /* With room for the rest of a character. */
    while (text.size > 0 && masked->len < HF_MAX_EXCERPT_BYTES + 3) {
        size_t length = secret_length(text, secrets, token);
        if (length > 0)
            g_string_append(masked, HF_MASK);
        else
            g_string_append_c(masked, g_ascii_iscntrl(*text.data) ? ' ' : *text.data);
        text = hf_after(text, MAX(length, 1));
    }
    g_autofree char *valid = g_utf8_make_valid(masked->str, (gssize)masked->len);
    hf_append(out, hf_shorten(hf_text(valid), HF_MAX_EXCERPT_BYTES));
}

void hf_answer_explain(const hf_answer *answer, const hf_endpoint *endpoint, hf_bytes token,
                       GString *out)
{
    hf_bytes text = hf_trim(answer->status ? answer->body : hf_text(answer->failure));
    if (answer->status)
        g_string_append_printf(out, "HTTP %d%s%s", answer->status,
                               answer->status / 100 == 3 ? " (redirects are not followed)" : "",
                               text.size > 0 ? ": " : "");
    add_excerpt(out, text, endpoint->secrets, token);
}
