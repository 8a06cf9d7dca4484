#include "api/reach.h"

#define HIDDEN "***"

const char *hf_shown_name(const hf_user *user, const char *name)
{
    return !name || hf_user_reaches(user, hf_text(name)) ? name : HIDDEN;
}

hf_bytes hf_shown_bytes(const hf_user *user, hf_bytes name)
{
    return hf_user_reaches(user, name) ? name : HF_LITERAL(HIDDEN);
}

hf_policy hf_shown_policy(const hf_user *user, const hf_policy *policy)
{
    hf_policy shown = *policy;
    if (shown.kind == HF_QUEUE)
        g_strlcpy(shown.dead_letter.name, hf_shown_name(user, policy->dead_letter.name),
                  sizeof shown.dead_letter.name);
    return shown;
}

/* A topic may hold quotes, so only one that ends a word ends a name. */
static hf_bytes name_at(const char *text, char quote)
{
    const char *end = strchrnul(text, quote);
    while (*end && !strchr(" ,.:;)}", end[1]))
        end = strchrnul(end + 1, quote);
    return (hf_bytes){text, (size_t)(end - text)};
}

static void hide_names_after(const char *opening, const hf_user *user, GString *text)
{
    size_t start = 0;
    for (const char *found; (found = strstr(text->str + start, opening));) {
        start = (size_t)(found - text->str) + strlen(opening);
        hf_bytes name = name_at(text->str + start, text->str[start - 1]);
        if (hf_user_reaches(user, name))
            continue;
        g_string_erase(text, (gssize)start, (gssize)name.size);
        g_string_insert(text, (gssize)start, HIDDEN);
    }
}

char *hf_shown_text(const hf_user *user, hf_bytes text)
{
    GString *shown = g_string_new_len(text.data, (gssize)text.size);
    static const char *const openings[] = {"queue '",      "store '",      "topic '",
                                           "\"queue\":\"", "\"store\":\"", "\"topic\":\""};
    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++)
        hide_names_after(openings[i], user, shown);
    return g_string_free(shown, FALSE);
}
