#include "core/names.h"

#include "core/patterns.h"

const char *hf_kind_name(hf_kind kind)
{
    static const char *const names[HF_KIND_COUNT] = {"queue", "store", "log", "topic"};
    return names[kind];
}

hf_code hf_kind_missing(hf_kind kind)
{
    static const hf_code codes[] = {HF_E_NO_QUEUE, HF_E_NO_STORE, HF_E_NO_QUEUE, HF_E_NO_TOPIC};
    return codes[kind];
}

bool hf_check_name(hf_bytes name, const char *what, hf_err *err)
{
    if (name.size > HF_MAX_NAME_LENGTH)
        return hf_fail(err, HF_E_INVALID, "%s must be 1 to %d characters long, and has %zu bytes",
                       what, HF_MAX_NAME_LENGTH, name.size);
    bool valid = name.size > 0;
    for (size_t i = 0; valid && i < name.size; i++)
        valid = g_ascii_isalnum(name.data[i]) || (name.data[i] && strchr("._-/%", name.data[i]));
    if (!valid)
        return hf_fail(err, HF_E_INVALID,
                       "%s must be 1 to %d of A-Z a-z 0-9 . _ - / %%, not '%.*s'", what,
                       HF_MAX_NAME_LENGTH, HF_SHOW(name));
    /* HTTP clients fold these two out of a path, so nobody could reach the queue again. */
    if (hf_bytes_equal(name, HF_LITERAL(".")) || hf_bytes_equal(name, HF_LITERAL("..")))
        return hf_fail(err, HF_E_INVALID, "%s cannot be '.' or '..'", what);
    return true;
}

bool hf_check_free_name(hf_bytes name, const char *what, hf_err *err)
{
    if (name.size == 0 || name.size > HF_MAX_NAME_LENGTH)
        return hf_fail(err, HF_E_INVALID, "%s must be 1 to %d bytes long, and has %zu", what,
                       HF_MAX_NAME_LENGTH, name.size);
    return g_utf8_validate_len(name.data, name.size, NULL) ||
           hf_fail(err, HF_E_INVALID, "%s must be UTF-8 with no NUL", what);
}

bool hf_is_temporary(hf_bytes name)
{
    const hf_bytes prefix = HF_LITERAL(HF_TEMPORARY_PREFIX);
    bool is = name.size == prefix.size + HF_TEMPORARY_DIGITS && hf_has_prefix(name, prefix);
    for (size_t i = prefix.size; is && i < name.size; i++)
        is = g_ascii_isxdigit(name.data[i]) && !g_ascii_islower(name.data[i]);
    return is;
}

bool hf_check_destination_name(hf_kind kind, hf_bytes name, hf_err *err)
{
    if (kind == HF_TOPIC)
        return hf_check_free_name(name, "the topic", err) &&
               (!hf_has_wildcard(name) || hf_fail(err, HF_E_INVALID,
                                                  "topic '%.*s' has a level that is '+' or '#', "
                                                  "which only a subscription can have",
                                                  HF_SHOW(name)));
    if (kind != HF_STORE)
        return hf_check_name(name, "the queue's name", err);
    const char *at =
        name.size > 0 && name.size <= HF_MAX_NAME_LENGTH ? memchr(name.data, '@', name.size) : NULL;
    size_t length = at ? (size_t)(at - name.data) : name.size;
    return hf_check_name((hf_bytes){name.data, length}, "the store's name", err) &&
           (!at || hf_check_name(hf_after(name, length + 1), "the flow's name", err));
}

void hf_derive_name(const char *name, const char *suffix, char out[HF_MAX_NAME_LENGTH + 1])
{
    size_t length = strlen(name);
    size_t room = HF_MAX_NAME_LENGTH - strlen(suffix) - (length == HF_MAX_NAME_LENGTH);
    const char *flow = strchr(name, '@');
    if (!flow || strlen(flow) >= room)
        flow = "";
    size_t kept = MIN(length, room) - strlen(flow);
    g_snprintf(out, HF_MAX_NAME_LENGTH + 1, "%.*s%s%s", (int)kept, name, suffix, flow);
}
