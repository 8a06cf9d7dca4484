#include "core/policy.h"

#include "base/json_writer.h"
#include "base/text.h"
#include "core/message.h"

#include <inttypes.h>
#include <math.h>

/* A LIMIT is an INTEGER that may be null. */
typedef enum { FLAG, INTEGER, LIMIT, REAL, CHOICE, ADDRESS, TEXT } field_type;

enum {
    QUEUES = 1 << HF_QUEUE,
    STORES = 1 << HF_STORE,
    TOPICS = 1 << HF_TOPIC,
    BOTH = QUEUES | STORES,
    SENT = QUEUES | TOPICS,
    ALL = BOTH | TOPICS,
};

typedef struct {
    unsigned kinds;
    const char *group; /* The object that holds it, or NULL. A group's rows stand together. */
    const char *name;
    unsigned offset;
    field_type type;
    int64_t min, max;
    const char *const *choices; /* In the order of its enum. */
} field;

static const char *const orders[] = {"none", "key", "strict", NULL};
static const char *const reactions[] = {"hold", "skip", NULL};
static const char *const histories[] = {"none", "failed", "all", NULL};

#define AT(member) offsetof(hf_policy, member)
#define LONG HF_MAX_DURATION_MS
/* clang-format off */
static const field fields[] = {
    {BOTH,   "retry", "intervalMs",      AT(retry.interval_ms),     INTEGER, .max = LONG},
    {BOTH,   "retry", "multiplier",      AT(retry.multiplier),      REAL,    .min = 1, .max = 1000},
    {BOTH,   "retry", "maxIntervalMs",   AT(retry.max_interval_ms), INTEGER, .max = LONG},
    {BOTH,   "retry", "jitter",          AT(retry.jitter),          REAL,    .max = 1},
    {QUEUES, "retry", "maxRetries",      AT(retry.max_retries),     LIMIT,   .max = INT32_MAX},
    {QUEUES, "retry", "maxCrashes",      AT(retry.max_crashes),     LIMIT,   .min = 1, .max = INT32_MAX},
    {QUEUES, "retry", "countReleased",   AT(retry.count_released),  .type = FLAG},
    {QUEUES, NULL,    "deadLetter",      AT(dead_letter),           .type = ADDRESS},
    {QUEUES, NULL,    "order",           AT(order),                 CHOICE,  .choices = orders},
    {QUEUES, NULL,    "onDeadLetter",    AT(on_dead_letter),        CHOICE,  .choices = reactions},
    {BOTH,   NULL,    "leaseMs",         AT(lease_ms),              INTEGER, .min = 1, .max = HF_MAX_LEASE_MS},
    {SENT,   NULL,    "dedupWindowMs",   AT(dedup_window_ms),       INTEGER, .max = LONG},
    {BOTH,   NULL,    "overdueAfterMs",  AT(overdue_after_ms),      LIMIT,   .min = 1, .max = LONG},
    {QUEUES, NULL,    "expireAfterMs",   AT(expire_after_ms),       LIMIT,   .min = 1, .max = LONG},
    {STORES, NULL,    "expireAfterMs",   AT(expire_after_ms),       INTEGER, .min = 1, .max = HF_MAX_STORE_EXPIRY_MS},
    {STORES, NULL,    "expireParked",    AT(expire_parked),         .type = FLAG},
    {BOTH,   NULL,    "maxDepth",        AT(max_depth),             LIMIT,   .max = INT32_MAX},
    {BOTH,   NULL,    "maxBytes",        AT(max_bytes),             LIMIT,   .max = INT64_C(1) << 53},
    {ALL,    NULL,    "maxMessageBytes", AT(max_message_bytes),     INTEGER, .max = HF_MAX_BODY_BYTES},
    {ALL,    NULL,    "sendEnabled",     AT(send_enabled),          .type = FLAG},
    {BOTH,   NULL,    "deliverEnabled",  AT(deliver_enabled),       .type = FLAG},
    {ALL,    NULL,    "compress",        AT(compress),              .type = FLAG},
    {BOTH,   NULL,    "history",         AT(history),               CHOICE,  .choices = histories},
    {ALL,    NULL,    "description",     AT(description),           .type = TEXT},
};
/* clang-format on */

hf_policy hf_policy_default(hf_kind kind, const char *name)
{
    hf_policy policy = {.kind = kind,
                        .retry = {.interval_ms = 1000,
                                  .multiplier = 2,
                                  .max_interval_ms = 3600000,
                                  .jitter = 0.1,
                                  .max_retries = 20,
                                  .max_crashes = 3,
                                  .count_released = true},
                        .history = kind == HF_LOG ? HF_HISTORY_NONE : HF_HISTORY_FAILED,
                        .lease_ms = 30000,
                        .dedup_window_ms = 600000,
                        .overdue_after_ms = kind == HF_LOG ? HF_UNLIMITED : 2 * HF_DAY_MS,
                        .expire_after_ms = kind == HF_STORE ? 30 * HF_DAY_MS : HF_UNLIMITED,
                        .max_depth = HF_UNLIMITED,
                        .max_bytes = HF_UNLIMITED,
                        .max_message_bytes = HF_DEFAULT_BODY_LIMIT,
                        .send_enabled = true,
                        .deliver_enabled = true};
    if (kind == HF_QUEUE)
        hf_derive_name(name, ".DLQ", policy.dead_letter.name);
    return policy;
}

static bool read_choice(const field *row, json_object *value, unsigned *choice, hf_err *err)
{
    int index = json_object_is_type(value, json_type_string)
                    ? hf_choice_of(hf_json_bytes(value), row->choices)
                    : -1;
    if (index >= 0) {
        *choice = (unsigned)index;
        return true;
    }
    g_autofree char *known = g_strjoinv(", ", (char **)row->choices);
    return hf_fail(err, HF_E_INVALID, "'%s' must be one of: %s", row->name, known);
}

static bool check_address(hf_kind kind, hf_bytes name, const char *what, hf_err *err)
{
    if (hf_is_temporary(name))
        return hf_fail(err, HF_E_INVALID, "'%s' cannot be a temporary queue", what);
    return hf_check_destination_name(kind, name, err) || hf_wrap(err, "in '%s'", what);
}

bool hf_address_from_json(json_object *value, const char *what, hf_address *address, hf_err *err)
{
    bool has_one =
        json_object_is_type(value, json_type_object) && json_object_object_length(value) == 1;
    for (address->kind = HF_QUEUE; has_one && address->kind <= HF_STORE; address->kind++) {
        json_object *name = json_object_object_get(value, hf_kind_name(address->kind));
        if (json_object_is_type(name, json_type_string))
            return check_address(address->kind, hf_json_bytes(name), what, err) &&
                   hf_copy_text(address->name, sizeof address->name, hf_json_bytes(name));
    }
    return hf_fail(err, HF_E_INVALID, "'%s' must be {\"queue\": NAME} or {\"store\": NAME}", what);
}

/* With no control characters, its JSON is at most twice as long. */
static bool check_text(const field *row, hf_bytes text, hf_err *err)
{
    bool plain = text.size <= HF_MAX_DESCRIPTION_BYTES && hf_is_utf8(text);
    for (size_t i = 0; plain && i < text.size; i++)
        plain = !g_ascii_iscntrl(text.data[i]);
    return plain || hf_fail(err, HF_E_INVALID, "'%s' must be one line of at most %d bytes",
                            row->name, HF_MAX_DESCRIPTION_BYTES);
}

static bool read_text(const field *row, json_object *object, char *out, hf_err *err)
{
    hf_bytes text = {0};
    return hf_json_get_string(object, row->name, &text, err) && check_text(row, text, err) &&
           hf_copy_text(out, HF_MAX_DESCRIPTION_BYTES + 1, text);
}

static bool read_field(const field *row, json_object *object, hf_policy *policy, hf_err *err)
{
    void *member = (char *)policy + row->offset;
    json_object *value = NULL;
    if (!json_object_object_get_ex(object, row->name, &value))
        return true;
    if (!value && row->type != LIMIT)
        return hf_fail(err, HF_E_INVALID, "'%s' cannot be null", row->name);

    switch (row->type) {
    case FLAG:
        return hf_json_get_bool(object, row->name, member, err);
    case REAL:
        return hf_json_get_real(object, row->name, (double)row->min, (double)row->max, member, err);
    case CHOICE:
        return read_choice(row, value, member, err);
    case TEXT:
        return read_text(row, object, member, err);
    case ADDRESS:
        return hf_address_from_json(value, row->name, member, err);
    default:
        *(int64_t *)member = HF_UNLIMITED;
        return hf_json_get_integer(object, row->name, row->min, row->max, member, err);
    }
}

/* The field of that kind after row, or the first if row is NULL. */
static const field *next_field(hf_kind kind, const field *row)
{
    for (row = row ? row + 1 : fields; row < fields + G_N_ELEMENTS(fields); row++) {
        if (row->kinds & 1U << kind)
            return row;
    }
    return NULL;
}

/* Refuses any member of object that group does not have. The top level has the groups too. */
static bool check_members(hf_kind kind, json_object *object, const char *group, hf_err *err)
{
    const char *names[G_N_ELEMENTS(fields) + 1] = {0};
    size_t count = 0;
    for (const field *row = NULL; (row = next_field(kind, row));) {
        const char *name = group ? NULL : row->group;
        if (g_strcmp0(row->group, group) == 0)
            name = row->name;
        if (name && !g_strv_contains(names, name))
            names[count++] = name;
    }
    return hf_json_allow_only(object, names, err);
}

bool hf_policy_update(hf_policy *policy, json_object *changes, hf_err *err)
{
    hf_policy updated = *policy;
    if (!check_members(policy->kind, changes, NULL, err))
        return false;
    const json_object *checked = changes;
    for (const field *row = NULL; (row = next_field(policy->kind, row));) {
        json_object *object = changes;
        if (row->group && !json_object_object_get_ex(changes, row->group, &object))
            continue;
        if (!json_object_is_type(object, json_type_object))
            return hf_fail(err, HF_E_INVALID, "'%s' must be an object", row->group);
        if ((row->group && object != checked &&
             !check_members(policy->kind, object, row->group, err)) ||
            !read_field(row, object, &updated, err))
            return row->group ? hf_wrap(err, "in '%s'", row->group) : false;
        checked = object;
    }
    *policy = updated;
    return true;
}

static const void *member_of(const field *row, const hf_policy *policy)
{
    return (const char *)policy + row->offset;
}

static bool check_field(const field *row, const hf_policy *policy, hf_err *err)
{
    const void *member = member_of(row, policy);
    if (row->type == TEXT)
        return check_text(row, hf_text(member), err);
    if (row->type == ADDRESS) {
        const hf_address *address = member;
        return check_address(address->kind, hf_text(address->name), row->name, err);
    }
    if (row->type == FLAG || row->type == CHOICE)
        return true;
    double number = row->type == REAL ? *(const double *)member : (double)*(const int64_t *)member;
    return (number >= (double)row->min && number <= (double)row->max) ||
           (row->type == LIMIT && number == HF_UNLIMITED) ||
           hf_fail(err, HF_E_INVALID, "'%s' must be from %" PRId64 " to %" PRId64, row->name,
                   row->min, row->max);
}

bool hf_policy_check(const hf_policy *policy, hf_err *err)
{
    for (const field *row = NULL; (row = next_field(policy->kind, row));) {
        if (!check_field(row, policy, err))
            return false;
    }
    return true;
}

static bool differs(const field *row, const hf_policy *a, const hf_policy *b)
{
    const void *first = member_of(row, a);
    const void *second = member_of(row, b);
    if (row->type == ADDRESS)
        return !hf_same_address(first, second);
    if (row->type == TEXT)
        return !g_str_equal(first, second);
    if (row->type == REAL)
        return *(const double *)first != *(const double *)second;
    size_t size = row->type == FLAG     ? sizeof(bool)
                  : row->type == CHOICE ? sizeof(unsigned)
                                        : sizeof(int64_t);
    return memcmp(first, second, size) != 0;
}

bool hf_policy_equal(const hf_policy *a, const hf_policy *b)
{
    for (const field *row = NULL; (row = next_field(a->kind, row));) {
        if (differs(row, a, b))
            return false;
    }
    return true;
}

static void write_address(GString *out, const char *name, const hf_address *address)
{
    hf_write_open(out, name, '{');
    hf_write_string(out, hf_kind_name(address->kind), hf_text(address->name));
    hf_write_close(out, '}');
}

static void write_field(GString *out, const char *name, const field *row, const hf_policy *policy)
{
    const void *member = member_of(row, policy);
    if (row->type == FLAG)
        hf_write_bool(out, name, *(const bool *)member);
    else if (row->type == REAL)
        hf_write_real(out, name, *(const double *)member, false);
    else if (row->type == CHOICE)
        hf_write_string(out, name, hf_text(row->choices[*(const unsigned *)member]));
    else if (row->type == TEXT)
        hf_write_string(out, name, hf_text(member));
    else if (row->type == ADDRESS)
        write_address(out, name, member);
    else if (*(const int64_t *)member == HF_UNLIMITED)
        hf_write_null(out, name);
    else
        hf_write_integer(out, name, *(const int64_t *)member);
}

/* Writes the group that begins at row, unless it is the same in base. Returns its last row. */
static const field *write_group(GString *out, const field *row, const hf_policy *policy,
                                const hf_policy *base)
{
    const field *last = row;
    bool wanted = !base;
    for (const field *at = row; at && g_strcmp0(at->group, row->group) == 0;
         at = next_field(policy->kind, at)) {
        wanted = wanted || differs(at, policy, base);
        last = at;
    }
    if (!wanted)
        return last;
    hf_write_open(out, row->group, '{');
    for (const field *at = row; at && at <= last; at = next_field(policy->kind, at))
        write_field(out, at->name, at, policy);
    hf_write_close(out, '}');
    return last;
}

void hf_policy_write(GString *out, const char *name, const hf_policy *policy, const hf_policy *base)
{
    hf_write_open(out, name, '{');
    for (const field *row = NULL; (row = next_field(policy->kind, row));) {
        if (row->group)
            row = write_group(out, row, policy, base);
        else if (!base || differs(row, policy, base))
            write_field(out, row->name, row, policy);
    }
    hf_write_close(out, '}');
}

void hf_policy_compare(const hf_policy *before, const hf_policy *after, hf_policy_visitor *visit,
                       void *context)
{
    for (int grouped = false; grouped <= true; grouped++) {
        for (const field *row = NULL; (row = next_field(after->kind, row));) {
            if ((row->group != NULL) != grouped || !differs(row, before, after))
                continue;
            g_autoptr(GString) from = g_string_new(NULL);
            g_autoptr(GString) to = g_string_new(NULL);
            write_field(from, NULL, row, before);
            write_field(to, NULL, row, after);
            visit(context,
                  (hf_field_change){row->group, row->name, hf_bytes_of(from), hf_bytes_of(to)});
        }
    }
}

int64_t hf_policy_retry_delay_ms(const hf_policy *policy, uint32_t failures, double chance)
{
    if (policy->retry.interval_ms == 0)
        return 0;
    double grown =
        (double)policy->retry.interval_ms * pow(policy->retry.multiplier, MAX(failures, 1) - 1);
    double delay = fmin(grown, (double)policy->retry.max_interval_ms);
    return (int64_t)ceil(delay * (1 + policy->retry.jitter * chance));
}

/* A queue's limit caps a sender's; a store's is only the default for its entries. */
int64_t hf_policy_expiry_ms(const hf_policy *policy, int64_t ttl_ms, int64_t now_ms)
{
    int64_t limit_ms = policy->expire_after_ms;
    if (limit_ms != HF_UNLIMITED &&
        (ttl_ms == 0 || (limit_ms < ttl_ms && policy->kind == HF_QUEUE)))
        ttl_ms = limit_ms;
    return ttl_ms > 0 ? now_ms + ttl_ms : 0;
}
