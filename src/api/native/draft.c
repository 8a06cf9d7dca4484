#include "api/native/draft.h"

#include "api/body_kind.h"
#include "api/native/message.h"
#include "base/text.h"
#include "core/value_json.h"

/* The members of one message, each of the right JSON type. */
typedef struct {
    hf_outgoing out;
    hf_bytes base64, kind, reply_kind, state, entry_key, group_key;
    json_object *items, *item_types, *properties, *property_types;
    int64_t priority, due_ms, expires_ms;
    bool persistent, damaged;
} given;

typedef enum { TEXT, INTEGER, FLAG, OBJECT, ANY } field_type;

/* An edit takes only the first. */
typedef enum {
    CONTENT,
    SENDING,
    RESENDING /* What a receive or a browse adds. */
} field_scope;

typedef struct {
    const char *name;
    field_scope scope;
    field_type type;
    size_t offset;
    int64_t max;
} field;

#define AT(member) .offset = offsetof(given, member)
/* clang-format off */
static const field known_fields[] = {
    {"body",           CONTENT,   TEXT,    AT(out.message.body)},
    {"bodyBase64",     CONTENT,   TEXT,    AT(base64)},
    {"contentType",    CONTENT,   TEXT,    AT(out.message.content_type)},
    {"correlationId",  CONTENT,   TEXT,    AT(out.message.correlation_id)},
    {"key",            CONTENT,   TEXT,    AT(out.message.key)},
    {"properties",     CONTENT,   OBJECT,  AT(properties)},
    {"priority",       CONTENT,   INTEGER, AT(priority), HF_PRIORITY_COUNT - 1},
    {"type",           CONTENT,   TEXT,    AT(out.message.type)},
    {"replyTo",        CONTENT,   TEXT,    AT(out.message.reply_to)},
    {"replyToKind",    CONTENT,   TEXT,    AT(reply_kind)},
    {"propertyTypes",  CONTENT,   OBJECT,  AT(property_types)},
    {"kind",           CONTENT,   TEXT,    AT(kind)},
    {"items",          CONTENT,   ANY,     AT(items)},
    {"itemTypes",      CONTENT,   OBJECT,  AT(item_types)},
    {"messageId",      CONTENT,   TEXT,    AT(out.message.message_id)},
    {"persistent",     CONTENT,   FLAG,    AT(persistent)},
    {"timestamp",      CONTENT,   INTEGER, AT(out.message.timestamp_ms), HF_MAX_TIME_MS},
    {"idempotencyKey", SENDING,   TEXT,    AT(out.idempotency_key)},
    {"delayMs",        SENDING,   INTEGER, AT(out.delay_ms), HF_MAX_DURATION_MS},
    {"ttlMs",          SENDING,   INTEGER, AT(out.ttl_ms), HF_MAX_DURATION_MS},
    {"expiresAt",      SENDING,   INTEGER, AT(expires_ms), HF_MAX_TIME_MS},
    {"dueAt",          RESENDING, INTEGER, AT(due_ms), HF_MAX_TIME_MS},
    {"state",          RESENDING, TEXT,    AT(state)},
    {"entryKey",       RESENDING, TEXT,    AT(entry_key)},
    {"groupKey",       RESENDING, TEXT,    AT(group_key)},
    {"damaged",        RESENDING, FLAG,    AT(damaged)},
};
/* clang-format on */

/* These tell of a message's place and past, which a new message does not share. */
static const char *const ignored_names[] = {"id",          "receipt",   "bodySize", "retries",
                                            "redelivered", "origin",    "attempts", "queue",
                                            "store",       "replaces",  "crashes",  "attemptCount",
                                            "lastError",   "arrivedAt", "overdue",  "waitingFor",
                                            "blockedBy",   "topic",     NULL};

static const field *find_field(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known_fields); i++) {
        if (strcmp(known_fields[i].name, name) == 0)
            return &known_fields[i];
    }
    return NULL;
}

static bool fail_unknown(const char *name, hf_draft_use use, hf_err *err)
{
    if (find_field(name) || g_strv_contains(ignored_names, name))
        return hf_fail(err, HF_E_INVALID,
                       "an edit keeps the message's place and times, so it takes no '%s'", name);
    g_autoptr(GString) known = g_string_new(known_fields[0].name);
    field_scope widest = use == HF_FOR_EDITING ? CONTENT : SENDING;
    for (const field *row = known_fields + 1; row->scope <= widest; row++)
        g_string_append_printf(known, ", %s", row->name);
    return hf_fail(err, HF_E_INVALID, "unknown field '%.100s'; the fields are: %s", name,
                   known->str);
}

static bool read_field(json_object *fields, const field *row, given *message, hf_err *err)
{
    void *member = (char *)message + row->offset;
    switch (row->type) {
    case TEXT:
        return hf_json_get_string(fields, row->name, member, err);
    case INTEGER:
        return hf_json_get_integer(fields, row->name, 0, row->max, member, err);
    case FLAG:
        return hf_json_get_bool(fields, row->name, member, err);
    case OBJECT:
        return hf_json_get_object(fields, row->name, member, err);
    default:
        *(json_object **)member = json_object_object_get(fields, row->name);
        return true;
    }
}

static bool read_fields(json_object *fields, hf_draft_use use, given *message, hf_err *err)
{
    json_object_iter member;
    json_object_object_foreachC (fields, member) {
        const field *row = find_field(member.key);
        bool is_taken = use == HF_FOR_EDITING ? row && row->scope == CONTENT
                                              : row || g_strv_contains(ignored_names, member.key);
        if (!is_taken)
            return fail_unknown(member.key, use, err);
        if (row && !read_field(fields, row, message, err))
            return false;
    }
    return !message->damaged ||
           hf_fail(err, HF_E_INVALID, "it is marked 'damaged', so part of it is missing");
}

/* Takes buffer, whose bytes then live as long as draft. */
static hf_bytes keep(hf_draft *draft, GString *buffer)
{
    hf_bytes bytes = hf_bytes_of(buffer);
    g_ptr_array_add(draft->buffers, g_string_free(buffer, FALSE));
    return bytes;
}

/* Leaves the kind that the body implies. */
static bool read_body(hf_draft *draft, given *from, hf_err *err)
{
    hf_message *message = &from->out.message;
    if (!!message->body.data + !!from->base64.data + !!from->items > 1)
        return hf_fail(err, HF_E_INVALID, "give exactly one of 'body', 'bodyBase64' and 'items'");
    if (hf_has_types(from->item_types) && !from->items)
        return hf_fail(err, HF_E_INVALID, "'itemTypes' goes with 'items'");
    message->kind = HF_BODY_TEXT;
    if (!from->base64.data && !from->items) {
        message->known_utf8 = message->body; /* As all of the JSON is. */
        return true;
    }

    GString *body = g_string_new(NULL);
    bool valid = from->items
                     ? hf_items_from_json(from->items, from->item_types, body, &message->kind, err)
                     : hf_decode_base64(from->base64, body) ||
                           hf_fail(err, HF_E_INVALID,
                                   "'bodyBase64' must be standard base64, with its padding");
    message->body = keep(draft, body);
    if (!from->items)
        message->kind = hf_body_kind_of(message);
    return valid;
}

static bool read_kind(given *from, hf_err *err)
{
    hf_message *message = &from->out.message;
    hf_body_kind implied = message->kind;
    if (!from->kind.data)
        return true;
    if (!hf_native_read_body_kind(from->kind, "'kind'", &message->kind, err))
        return false;
    if (from->items && message->kind != implied)
        return hf_fail(err, HF_E_INVALID, "'kind' is %s, but those 'items' make a %s",
                       hf_body_kind_name(message->kind), hf_body_kind_name(implied));
    if (message->kind != HF_BODY_NONE)
        return true;
    if (message->body.data)
        return hf_fail(err, HF_E_INVALID, "a message of the kind none has no body");
    message->body = HF_LITERAL("");
    return true;
}

static bool read_properties(hf_draft *draft, given *from, hf_err *err)
{
    if (!from->properties)
        return !hf_has_types(from->property_types) ||
               hf_fail(err, HF_E_INVALID, "'propertyTypes' goes with 'properties'");
    GString *list = g_string_new(NULL);
    bool valid = hf_properties_from_json(from->properties, from->property_types, list, err);
    from->out.message.properties = keep(draft, list);
    return valid;
}

static bool read_headers(given *from, hf_err *err)
{
    hf_message *message = &from->out.message;
    message->priority = (uint8_t)from->priority;
    message->non_persistent = !from->persistent;
    /* In a store's list, `key` is the entry's. */
    if (from->group_key.data ||
        (from->entry_key.data && hf_bytes_equal(from->entry_key, message->key)))
        message->key = from->group_key;
    return !from->reply_kind.data ||
           hf_native_read_reply_kind(from->reply_kind, "'replyToKind'", &message->reply_kind, err);
}

/* The dueAt of a leased message is only the end of its lease. */
static bool read_times(const given *from, hf_draft_note *note, hf_err *err)
{
    hf_state state = from->state.data ? HF_READY : HF_DELAYED;
    while (from->state.data && !hf_bytes_equal(from->state, hf_text(hf_state_name(state)))) {
        if (++state == HF_STATE_COUNT)
            return hf_fail(err, HF_E_INVALID, "'state' must be ready, delayed, leased or blocked");
    }
    note->due_ms = state == HF_DELAYED && from->out.delay_ms == 0 ? from->due_ms : 0;
    note->expires_ms = from->out.ttl_ms == 0 ? from->expires_ms : 0;
    return true;
}

void hf_draft_reserve(hf_draft *draft, size_t count)
{
    draft->count = count;
    draft->messages = g_new0(hf_outgoing, count);
    draft->notes = g_new0(hf_draft_note, count);
    draft->buffers = g_ptr_array_new_with_free_func(g_free);
}

bool hf_draft_read(hf_draft *draft, size_t index, json_object *fields, hf_draft_use use,
                   hf_err *err)
{
    if (!json_object_is_type(fields, json_type_object))
        return hf_fail(err, HF_E_INVALID, "a message must be an object");
    given message = {.priority = HF_DEFAULT_PRIORITY, .persistent = true};
    if (!read_fields(fields, use, &message, err) || !read_body(draft, &message, err) ||
        !read_kind(&message, err) || !read_properties(draft, &message, err) ||
        !read_headers(&message, err) || !read_times(&message, &draft->notes[index], err))
        return false;
    draft->notes[index].has_kind = message.kind.data || message.items;
    draft->notes[index].entry_key = message.entry_key;
    draft->messages[index] = message.out;
    return use == HF_FOR_EDITING || message.out.message.body.data ||
           hf_fail(err, HF_E_INVALID,
                   "give exactly one of 'body', 'bodyBase64' and 'items', or \"kind\": \"none\"");
}

/* One whose time has run out is stored all the same, so that its expiry is counted. */
void hf_draft_count_from(hf_draft *draft, int64_t now_ms)
{
    for (size_t i = 0; i < draft->count; i++) {
        const hf_draft_note *note = &draft->notes[i];
        if (note->due_ms != 0)
            draft->messages[i].delay_ms = CLAMP(note->due_ms - now_ms, 0, HF_MAX_DURATION_MS);
        if (note->expires_ms != 0)
            draft->messages[i].ttl_ms = CLAMP(note->expires_ms - now_ms, 1, HF_MAX_DURATION_MS);
    }
}

void hf_draft_clear(hf_draft *draft)
{
    g_free(draft->messages);
    g_free(draft->notes);
    json_object_put(draft->json);
    g_clear_pointer(&draft->buffers, g_ptr_array_unref);
}
