#include "api/native/difference.h"

#include "base/json_writer.h"
#include "base/text.h"

void hf_difference_clear(hf_difference *difference)
{
    hf_string_free(difference->list);
}

/* Returns the list, with the change left open for its values. */
static GString *begin_change(hf_difference *self, const char *group, const char *name)
{
    if (!self->list)
        self->list = g_string_new(NULL);
    g_autofree char *grouped = group ? g_strconcat(group, ".", name, NULL) : NULL;
    hf_write_open(self->list, NULL, '{');
    hf_write_string(self->list, "field", hf_text(group ? grouped : name));
    return self->list;
}

static void add_change(void *difference, hf_field_change change)
{
    hf_difference *self = difference;
    GString *out = begin_change(self, change.group, change.name);
    if (!self->is_new)
        hf_write_raw(out, "from", change.from);
    hf_write_raw(out, "to", change.to);
    hf_write_close(out, '}');
}

void hf_difference_of_policies(hf_difference *difference, const hf_policy *before,
                               const hf_policy *after)
{
    hf_policy_compare(before, after, add_change, difference);
}

static void write_text_or_null(GString *out, const char *name, hf_bytes text)
{
    if (text.size > 0)
        hf_write_string(out, name, text);
    else
        hf_write_null(out, name);
}

static void compare_texts(hf_difference *self, const char *name, hf_bytes from, hf_bytes to)
{
    if (hf_bytes_equal(from, to))
        return;
    GString *out = begin_change(self, NULL, name);
    if (!self->is_new)
        write_text_or_null(out, "from", from);
    write_text_or_null(out, "to", to);
    hf_write_close(out, '}');
}

void hf_difference_of_subscriptions(hf_difference *difference, const hf_subscription_conf *before,
                                    const hf_subscription_conf *after)
{
    const hf_bytes flags[] = {HF_LITERAL("false"), HF_LITERAL("true")};
    compare_texts(difference, "topic", before->pattern, after->pattern);
    compare_texts(difference, "selector", before->selector, after->selector);
    compare_texts(difference, "queue", before->feeds, after->feeds);
    if (before->no_local != after->no_local)
        add_change(difference, (hf_field_change){NULL, "noLocal", flags[before->no_local],
                                                 flags[after->no_local]});
}

static bool differs(json_object *before, json_object *after, const char *name)
{
    return !json_object_equal(json_object_object_get(before, name),
                              json_object_object_get(after, name));
}

static void add_member(hf_difference *self, const char *name, json_object *from, json_object *to)
{
    add_change(self, (hf_field_change){NULL, name, hf_json_text(from), hf_json_text(to)});
}

/* What is shown has the defaults, and what is stored has the secrets. */
void hf_difference_of_listeners(hf_difference *difference, const hf_listener_definition *before,
                                const hf_listener_definition *after)
{
    if (before == after)
        return;
    g_autoptr(json_object) from = before ? hf_listener_definition_show(before) : NULL;
    g_autoptr(json_object) to = hf_listener_definition_show(after);
    json_object_iter member;
    json_object_object_foreachC (to, member) {
        if (!g_str_equal(member.key, "name") &&
            (!before || differs(from, to, member.key) ||
             differs(before->fields, after->fields, member.key)))
            add_member(difference, member.key, json_object_object_get(from, member.key),
                       member.val);
    }
    if (!from)
        return;
    json_object_object_foreachC (from, member) {
        if (!json_object_object_get_ex(to, member.key, NULL))
            add_member(difference, member.key, member.val, NULL);
    }
}

void hf_difference_write(const hf_difference *difference, GString *out)
{
    const char *action = difference->list ? "change" : "none";
    hf_write_string(out, "action", hf_text(difference->is_new ? "create" : action));
    hf_write_open(out, "changes", '[');
    if (difference->list)
        hf_append(out, hf_bytes_of(difference->list));
    hf_write_close(out, ']');
}
