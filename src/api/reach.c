#include "api/reach.h"

#define HIDDEN "***"

const char *hf_shown_name(const hf_user *user, const char *name)
{
    return !name || hf_user_reaches(user, hf_text(name)) ? name : HIDDEN;
}

static void hide_names_after(const char *opening, const hf_user *user, GString *text)
{
    size_t start = 0;
    for (const char *found; (found = strstr(text->str + start, opening));) {
        start = (size_t)(found - text->str) + strlen(opening);
        hf_bytes name = {text->str + start, strcspn(text->str + start, "'\"")};
        if (hf_user_reaches(user, name))
            continue;
        g_string_erase(text, (gssize)start, (gssize)name.size);
        g_string_insert(text, (gssize)start, HIDDEN);
    }
}

char *hf_shown_text(const hf_user *user, hf_bytes text)
{
    GString *shown = g_string_new_len(text.data, (gssize)text.size);
    static const char *const openings[] = {"queue '", "store '", "\"queue\":\"", "\"store\":\""};
    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++)
        hide_names_after(openings[i], user, shown);
    return g_string_free(shown, FALSE);
}
