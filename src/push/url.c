#include "push/url.h"

#include "base/text.h"
#include "push/endpoint.h"

#include <curl/curl.h>

enum { MAX_URL_BYTES = 8192 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

/* NULL if it has no such part. The caller frees it. */
static char *part_of(CURLU *parsed, CURLUPart which, unsigned flags)
{
    char *part = NULL;
    curl_url_get(parsed, which, &part, flags);
    char *copy = g_strdup(part);
    curl_free(part);
    return copy;
}

static char **secrets_in(const char *query)
{
    g_autoptr(GStrvBuilder) secrets = g_strv_builder_new();
    g_strv_builder_add(secrets, query);
    g_auto(GStrv) pairs = g_strsplit(query, "&", -1);
    for (char **pair = pairs; *pair; pair++) {
        const char *equals = strchr(*pair, '=');
        const char *value = equals ? equals + 1 : *pair;
        g_autofree char *decoded = g_uri_unescape_string(value, NULL);
        g_strv_builder_add(secrets, value);
        if (decoded && !g_str_equal(decoded, value))
            g_strv_builder_add(secrets, decoded);
    }
    return g_strv_builder_end(secrets);
}

static void take_credentials(CURLU *parsed, hf_url *url)
{
    g_autofree char *user = part_of(parsed, CURLUPART_USER, CURLU_URLDECODE);
    g_autofree char *password = part_of(parsed, CURLUPART_PASSWORD, CURLU_URLDECODE);
    if (user || password) {
        url->user = g_strdup(user ? user : "");
        url->password = g_strdup(password ? password : "");
    }
    curl_url_set(parsed, CURLUPART_USER, NULL, 0);
    curl_url_set(parsed, CURLUPART_PASSWORD, NULL, 0);
}

static bool check_form(hf_bytes text, hf_err *err)
{
    if (text.size > MAX_URL_BYTES)
        return hf_fail(err, HF_E_INVALID, "a URL can have at most %d bytes", MAX_URL_BYTES);
    g_autofree char *lower = g_ascii_strdown(text.size > 0 ? text.data : "", (gssize)text.size);
    if (!g_str_has_prefix(lower, "http://") && !g_str_has_prefix(lower, "https://"))
        return hf_fail(err, HF_E_INVALID, "give a URL that begins with http:// or https://");
    if (strlen(lower) != text.size || !hf_is_utf8(text))
        return hf_fail(err, HF_E_INVALID, "a URL must be UTF-8, with no NUL");
    if (strstr(lower, "//" HF_MASK "@") || g_str_has_suffix(lower, "?" HF_MASK))
        return hf_fail(err, HF_E_INVALID, HF_MASK " only stands for a secret; give the whole URL");
    return true;
}

bool hf_url_parse(hf_bytes text, hf_url *url, hf_err *err)
{
    text = hf_trim(text);
    if (!check_form(text, err))
        return false;
    g_autofree char *given = g_strndup(text.data, text.size);
    g_autoptr(CURLU) parsed = curl_url();
    CURLUcode code = curl_url_set(parsed, CURLUPART_URL, given, 0);
    if (code != CURLUE_OK)
        return hf_fail(err, HF_E_INVALID, "it is not a URL: %s", curl_url_strerror(code));

    take_credentials(parsed, url);
    curl_url_set(parsed, CURLUPART_FRAGMENT, NULL, 0);
    url->text = part_of(parsed, CURLUPART_URL, 0);

    g_autofree char *scheme = part_of(parsed, CURLUPART_SCHEME, 0);
    g_autofree char *host = part_of(parsed, CURLUPART_HOST, 0);
    g_autofree char *port = part_of(parsed, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    g_autofree char *origin = g_strconcat(scheme, "://", host, ":", port, NULL);
    url->origin = g_ascii_strdown(origin, -1);

    g_autofree char *query = part_of(parsed, CURLUPART_QUERY, 0);
    url->secrets = secrets_in(query ? query : "");
    curl_url_set(parsed, CURLUPART_QUERY, query ? HF_MASK : NULL, 0);
    curl_url_set(parsed, CURLUPART_USER, url->user ? HF_MASK : NULL, 0);
    url->shown = part_of(parsed, CURLUPART_URL, 0);
    return true;
}

void hf_url_clear(hf_url *url)
{
    g_free(url->text);
    g_free(url->user);
    g_free(url->password);
    g_free(url->origin);
    g_free(url->shown);
    g_strfreev(url->secrets);
}
