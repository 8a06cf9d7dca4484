#include "core/policy.h"

#include "base/text.h"
#include "core/message.h"

#include <math.h>

typedef enum { FLAG, INTEGER, LIMIT, REAL, QUEUE_NAME } field_type;

typedef struct {
    const char *group; /* The object that holds it, or NULL. */
    const char *name;
    size_t offset;
    field_type type; /* A LIMIT is an INTEGER that may be null. */
    int64_t min, max;
} field;

#define AT(member) offsetof(hf_policy, member)
static const field fields[] = {
    {"retry", "intervalMs", AT(retry.interval_ms), INTEGER, 0, HF_MAX_DURATION_MS},
    {"retry", "multiplier", AT(retry.multiplier), REAL, 1, 1000},
    {"retry", "maxIntervalMs", AT(retry.max_interval_ms), INTEGER, 0, HF_MAX_DURATION_MS},
    {"retry", "jitter", AT(retry.jitter), REAL, 0, 1},
    {"retry", "maxRetries", AT(retry.max_retries), LIMIT, 0, INT32_MAX},
    {"retry", "maxCrashes", AT(retry.max_crashes), LIMIT, 1, INT32_MAX},
    {"deadLetter", "queue", AT(dead_letter_queue), QUEUE_NAME, 0, 0},
    {NULL, "leaseMs", AT(lease_ms), INTEGER, 1, HF_MAX_LEASE_MS},
    {NULL, "dedupWindowMs", AT(dedup_window_ms), INTEGER, 0, HF_MAX_DURATION_MS},
    {NULL, "expireAfterMs", AT(expire_after_ms), LIMIT, 1, HF_MAX_DURATION_MS},
    {NULL, "maxDepth", AT(max_depth), LIMIT, 0, INT32_MAX},
    {NULL, "maxMessageBytes", AT(max_message_bytes), INTEGER, 0, HF_MAX_BODY_BYTES},
    {NULL, "sendEnabled", AT(send_enabled), FLAG, 0, 0},
    {NULL, "deliverEnabled", AT(deliver_enabled), FLAG, 0, 0},
};

hf_policy hf_policy_default(const char *queue_name)
{
    hf_policy policy = {.retry = {.interval_ms = 1000,
                                  .multiplier = 2,
                                  .max_interval_ms = 3600000,
                                  .jitter = 0.1,
                                  .max_retries = 20,
                                  .max_crashes = 3},
                        .lease_ms = 30000,
                        .dedup_window_ms = 600000,
                        .expire_after_ms = HF_UNLIMITED,
                        .max_depth = HF_UNLIMITED,
                        .max_message_bytes = HF_DEFAULT_BODY_LIMIT,
                        .send_enabled = true,
                        .deliver_enabled = true};
    /* Where the name is cut to fit, the two lengths keep a queue from being its own. */
    static const char suffix[] = ".DLQ";
    size_t length = strlen(queue_name);
    size_t kept = MIN(length, HF_MAX_NAME_LENGTH - strlen(suffix) - (length == HF_MAX_NAME_LENGTH));
    g_snprintf(policy.dead_letter_queue, sizeof policy.dead_letter_queue, "%.*s%s", (int)kept,
               queue_name, suffix);
    return policy;
}

bool hf_check_name(hf_bytes name, const char *what, hf_err *err)
{
    bool valid = name.size > 0 && name.size <= HF_MAX_NAME_LENGTH;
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

static bool read_field(const field *row, json_object *object, hf_policy *policy, hf_err *err)
{
    void *member = (char *)policy + row->offset;
    json_object *value = NULL;
    if (!json_object_object_get_ex(object, row->name, &value))
        return true;
    if (!value && row->type != LIMIT)
        return hf_fail(err, HF_E_INVALID, "'%s' cannot be null", row->name);

    hf_bytes text = {0};
    switch (row->type) {
    case FLAG:
        return hf_json_get_bool(object, row->name, member, err);
    case REAL:
        return hf_json_get_real(object, row->name, (double)row->min, (double)row->max, member, err);
    case QUEUE_NAME:
        return hf_json_get_string(object, row->name, &text, err) &&
               hf_check_name(text, "the dead-letter queue's name", err) &&
               hf_copy_text(member, HF_MAX_NAME_LENGTH + 1, text);
    default:
        *(int64_t *)member = HF_UNLIMITED;
        return hf_json_get_integer(object, row->name, row->min, row->max, member, err);
    }
}

/* Refuses any member of object that group does not have. The top level has the groups too. */
static bool check_members(json_object *object, const char *group, hf_err *err)
{
    const char *names[G_N_ELEMENTS(fields) + 1] = {0};
    size_t count = 0;
    for (const field *row = fields; row < fields + G_N_ELEMENTS(fields); row++) {
        const char *name = g_strcmp0(row->group, group) == 0 ? row->name
                           : group                           ? NULL
                                                             : row->group;
        if (name && !g_strv_contains(names, name))
            names[count++] = name;
    }
    return hf_json_allow_only(object, names, err);
}

bool hf_policy_update(hf_policy *policy, json_object *changes, hf_err *err)
{
    hf_policy updated = *policy;
    if (!check_members(changes, NULL, err))
        return false;
    for (const field *row = fields; row < fields + G_N_ELEMENTS(fields); row++) {
        json_object *object = changes;
        if (row->group && !json_object_object_get_ex(changes, row->group, &object))
            continue;
        if (!json_object_is_type(object, json_type_object))
            return hf_fail(err, HF_E_INVALID, "'%s' must be an object", row->group);
        bool opens_group =
            row->group && (row == fields || g_strcmp0(row[-1].group, row->group) != 0);
        if ((opens_group && !check_members(object, row->group, err)) ||
            !read_field(row, object, &updated, err))
            return row->group ? hf_wrap(err, "in '%s'", row->group) : false;
    }
    *policy = updated;
    return true;
}

static json_object *field_to_json(const field *row, const hf_policy *policy)
{
    const void *member = (const char *)policy + row->offset;
    switch (row->type) {
    case FLAG:
        return json_object_new_boolean(*(const bool *)member);
    case REAL:
        return hf_json_real(*(const double *)member, false);
    case QUEUE_NAME:
        return json_object_new_string(member);
    default:
        return *(const int64_t *)member == HF_UNLIMITED
                   ? NULL
                   : json_object_new_int64(*(const int64_t *)member);
    }
}

json_object *hf_policy_to_json(const hf_policy *policy)
{
    json_object *json = json_object_new_object();
    for (const field *row = fields; row < fields + G_N_ELEMENTS(fields); row++) {
        json_object *object = row->group ? json_object_object_get(json, row->group) : json;
        if (!object)
            hf_json_add(json, row->group, object = json_object_new_object());
        hf_json_add(object, row->name, field_to_json(row, policy));
    }
    return json;
}

int64_t hf_policy_retry_delay_ms(const hf_policy *policy, uint32_t failures, double chance)
{
    if (policy->retry.interval_ms == 0)
        return 0;
    double grown = (double)policy->retry.interval_ms * pow(policy->retry.multiplier, failures - 1);
    double delay = fmin(grown, (double)policy->retry.max_interval_ms);
    return (int64_t)ceil(delay * (1 + policy->retry.jitter * chance));
}
