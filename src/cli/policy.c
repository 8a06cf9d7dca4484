#include "cli/policy.h"

#include "base/text.h"
#include "server/files.h"
#include "server/units.h"

typedef enum { DURATION, SIZE, COUNT, SWITCH, NAME } field_kind;

typedef struct {
    hf_option option;
    field_kind kind;
    const char *parent; /* The member of the policy that holds it, or NULL. */
    const char *name;
} field;

static const field fields[] = {
    {{"lease", "DURATION", "How long a receiver has for a message"}, DURATION, NULL, "leaseMs"},
    {{"max-retries", "N|none", "One more failure dead-letters a message"},
     COUNT,
     "retry",
     "maxRetries"},
    {{"retry-interval", "DURATION", "The delay after a first failure"},
     DURATION,
     "retry",
     "intervalMs"},
    {{"max-retry-interval", "DURATION", "The longest delay after a failure"},
     DURATION,
     "retry",
     "maxIntervalMs"},
    {{"dead-letter", "QUEUE", "Where failed messages go"}, NAME, "deadLetter", "queue"},
    {{"expire-after", "DURATION|none", "The longest that a message lives"},
     DURATION,
     NULL,
     "expireAfterMs"},
    {{"dedup-window", "DURATION", "How long an idempotency key is remembered"},
     DURATION,
     NULL,
     "dedupWindowMs"},
    {{"max-depth", "N|none", "The most messages that the queue holds"}, COUNT, NULL, "maxDepth"},
    {{"max-message-size", "SIZE", "The largest body"}, SIZE, NULL, "maxMessageBytes"},
    {{"send", "on|off", "Whether it accepts messages"}, SWITCH, NULL, "sendEnabled"},
    {{"deliver", "on|off", "Whether it hands messages out"}, SWITCH, NULL, "deliverEnabled"},
};

void hf_policy_options_declare(hf_options *options)
{
    hf_options_declare(options, &(hf_option){"policy", "JSON|@FILE",
                                             "Any fields of the policy; the options below win"});
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        hf_options_declare(options, &fields[i].option);
}

static json_object *parse_value(field_kind kind, const char *text, hf_err *err)
{
    int64_t number = 0;
    bool on = false;
    switch (kind) {
    case DURATION:
        return hf_parse_duration(text, &number, err) ? json_object_new_int64(number) : NULL;
    case SIZE:
        return hf_parse_size(text, &number, err) ? json_object_new_int64(number) : NULL;
    case COUNT:
        return hf_parse_integer(hf_text(text), "it", 0, INT64_MAX, &number, err)
                   ? json_object_new_int64(number)
                   : NULL;
    case SWITCH:
        return hf_parse_switch(text, &on, err) ? json_object_new_boolean(on) : NULL;
    default:
        return json_object_new_string(text);
    }
}

static bool set_field(json_object *policy, const field *row, const char *text, hf_err *err)
{
    json_object *holder = row->parent ? NULL : policy;
    if (row->parent && !hf_json_get_object(policy, row->parent, &holder, err))
        return false;
    if (!holder) {
        holder = json_object_new_object();
        json_object_object_add(policy, row->parent, holder);
    }

    bool unlimited = strstr(row->option.argument, "|none") && g_ascii_strcasecmp(text, "none") == 0;
    json_object *value = unlimited ? NULL : parse_value(row->kind, text, err);
    if (!value && !unlimited)
        return false;
    json_object_object_add(holder, row->name, value);
    return true;
}

static json_object *read_whole_policy(const char *text, hf_err *err)
{
    if (*text != '@')
        return hf_json_parse_object(hf_text(text), err);
    g_autofree char *path = g_str_equal(text, "@-") ? NULL : hf_resolve_path(text + 1, NULL);
    g_autoptr(GString) contents = hf_read_text_file(path, HF_MIB, err);
    return contents ? hf_json_parse_object(hf_bytes_of(contents), err) : NULL;
}

json_object *hf_policy_from_options(const hf_options *options, hf_err *err)
{
    const char *whole = hf_options_get(options, "policy");
    g_autoptr(json_object) policy = read_whole_policy(whole ? whole : "{}", err);
    if (!policy) {
        hf_err_prefix(err, "--policy");
        return NULL;
    }
    for (const field *row = fields; row < fields + G_N_ELEMENTS(fields); row++) {
        const char *text = hf_options_get(options, row->option.name);
        if (text && !set_field(policy, row, text, err)) {
            hf_err_prefix(err, "--%s", row->option.name);
            return NULL;
        }
    }
    return g_steal_pointer(&policy);
}
