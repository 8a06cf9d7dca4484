#include "core/content.h"

#include "base/layout.h"
#include "base/text.h"
#include "core/state.h"

#include <stdlib.h>

enum { ENVELOPE_FRAMING_BYTES = 64 };

/* The order is stored. The priority is in the message's record. */
static const hf_layout_field envelope_fields[] = {
    HF_NUMBER_FIELD(hf_message, kind, HF_BODY_OBJECT),
    HF_NUMBER_FIELD(hf_message, timestamp_ms, INT64_MAX),
    HF_NUMBER_FIELD(hf_message, non_persistent, 1),
    HF_BYTES_FIELD(hf_message, content_type, HF_MAX_HEADER_BYTES),
    HF_BYTES_FIELD(hf_message, correlation_id, HF_MAX_HEADER_BYTES),
    HF_BYTES_FIELD(hf_message, properties, HF_MAX_ENVELOPE_BYTES),
    HF_BYTES_FIELD(hf_message, key, HF_MAX_HEADER_BYTES),
    HF_BYTES_FIELD(hf_message, message_id, HF_MAX_HEADER_BYTES),
    HF_BYTES_FIELD(hf_message, type, HF_MAX_HEADER_BYTES),
    HF_BYTES_FIELD(hf_message, reply_to, HF_MAX_HEADER_BYTES),
};
static const hf_layout envelope = HF_LAYOUT(envelope_fields);

static bool check_text(hf_bytes text, const char *what, hf_err *err)
{
    if (text.size > HF_MAX_HEADER_BYTES)
        return hf_fail(err, HF_E_INVALID, "%s has %zu bytes, and the limit is %d", what, text.size,
                       HF_MAX_HEADER_BYTES);
    return text.size == 0 || (hf_is_utf8(text) && !memchr(text.data, '\0', text.size)) ||
           hf_fail(err, HF_E_INVALID, "%s must be UTF-8 with no NUL", what);
}

static int by_bytes(const void *a, const void *b)
{
    const hf_bytes *first = a;
    const hf_bytes *second = b;
    if (first->size != second->size)
        return first->size < second->size ? -1 : 1;
    return memcmp(first->data, second->data, first->size);
}

static bool check_properties(hf_bytes properties, hf_err *err)
{
    hf_bytes names[HF_MAX_PROPERTIES];
    size_t count = 0;
    hf_bytes name;
    for (hf_value value; hf_properties_next(&properties, &name, &value); names[count++] = name) {
        if (count == HF_MAX_PROPERTIES)
            return hf_fail(err, HF_E_TOO_LARGE, "a message can have at most %d properties",
                           HF_MAX_PROPERTIES);
        if (name.size == 0)
            return hf_fail(err, HF_E_INVALID, "a property's name cannot be empty");
        if (!check_text(name, "a property's name", err))
            return false;
        if (value.type == HF_STRING && !hf_is_utf8(value.string))
            return hf_fail(err, HF_E_INVALID, "the property '%.*s' must be UTF-8", HF_SHOW(name));
    }
    qsort(names, count, sizeof *names, by_bytes);
    for (size_t i = 1; i < count; i++) {
        if (hf_bytes_equal(names[i - 1], names[i]))
            return hf_fail(err, HF_E_INVALID, "the property '%.*s' is given twice",
                           HF_SHOW(names[i]));
    }
    return true;
}

bool hf_content_check(const hf_message *message, size_t *blob_bytes, hf_err *err)
{
    const struct {
        hf_bytes text;
        const char *what;
    } headers[] = {{message->message_id, "the message id"},
                   {message->correlation_id, "the correlation id"},
                   {message->key, "the key"},
                   {message->type, "the type"},
                   {message->reply_to, "the reply-to"},
                   {message->content_type, "the content type"}};
    size_t envelope_bytes = message->properties.size;
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
        if (!check_text(headers[i].text, headers[i].what, err))
            return false;
        envelope_bytes += headers[i].text.size;
    }
    if (envelope_bytes > HF_MAX_ENVELOPE_BYTES)
        return hf_fail(err, HF_E_TOO_LARGE,
                       "the headers and properties take %zu bytes, and the limit is %d; "
                       "move some into the body",
                       envelope_bytes, HF_MAX_ENVELOPE_BYTES);
    if (message->properties.size > 0 && !check_properties(message->properties, err))
        return false;
    if (message->priority >= HF_PRIORITY_COUNT)
        return hf_fail(err, HF_E_INVALID, "the priority must be from 0 to %d",
                       HF_PRIORITY_COUNT - 1);
    if (message->timestamp_ms < 0)
        return hf_fail(err, HF_E_INVALID, "the timestamp cannot be before 1970");
    if (message->kind == HF_BODY_TEXT && !hf_is_utf8(message->body))
        return hf_fail(err, HF_E_CHARSET, "the body of a text message must be UTF-8");
    *blob_bytes = hf_blob_size(ENVELOPE_FRAMING_BYTES + envelope_bytes, message->body.size);
    return true;
}

hf_blob hf_content_write(hf_tenant *tenant, const hf_message *message)
{
    hf_layout_put(g_string_truncate(tenant->scratch, 0), &envelope, message);
    return hf_journal_add_blob(tenant->journal, hf_bytes_of(tenant->scratch), message->body);
}

/* Gathers the attempts, each a blob of its own, in the tenant's scratch. False if not yet. */
static bool load_attempts(hf_tenant *tenant, hf_bytes references, int64_t *budget)
{
    g_string_truncate(tenant->scratch, 0);
    for (size_t i = 0; i < hf_attempt_count(references); i++) {
        hf_blob_parts parts;
        hf_err err;
        *budget -= HF_COST_READ;
        if (hf_journal_read(tenant->journal, hf_attempt_reference(references, i), false, &parts,
                            &err)) {
            hf_append(tenant->scratch, parts.head);
            continue;
        }
        if (err.code == HF_E_AGAIN)
            return false;
        hf_err_prefix(&err, "this attempt cannot be read");
        hf_attempts_add(tenant->scratch, (hf_attempt){.error = hf_text(err.message)});
    }
    return true;
}

static hf_content_state load_message(hf_tenant *tenant, hf_blob blob, bool with_body,
                                     hf_queued *queued, hf_err *cause)
{
    hf_blob_parts parts;
    bool whole = hf_journal_read(tenant->journal, blob, with_body, &parts, cause);
    if (!whole && cause->code == HF_E_AGAIN)
        return HF_NOT_YET;
    if (!parts.head.data)
        return HF_ENVELOPE_DAMAGED;

    hf_message message = {.priority = queued->message.priority, .body = parts.body};
    hf_reader in = {.rest = parts.head};
    hf_layout_get(&in, &envelope, &message);
    if (!hf_reader_finished(&in)) {
        hf_err_set(cause, HF_E_DAMAGED, "its headers are malformed, or from a newer Holdfast");
        return HF_ENVELOPE_DAMAGED;
    }
    queued->message = message;
    queued->body_size = parts.body_size;
    return whole ? HF_INTACT : HF_BODY_DAMAGED;
}

hf_content_state hf_content_load(hf_tenant *tenant, const hf_entry *entry, unsigned details,
                                 hf_queued *queued, int64_t *budget, hf_err *cause)
{
    hf_message_record record = hf_entry_record(tenant, entry).message;
    *queued = (hf_queued){.id = record.id,
                          .tenant = tenant->name,
                          .queue = hf_entry_queue(tenant, entry)->name,
                          .origin = record.origin.size > 0 ? record.origin.data : NULL,
                          .state = entry->state,
                          .due_ms = record.due_ms,
                          .expires_ms = record.expires_ms,
                          .retries = record.retries,
                          .crashes = record.crashes,
                          .redelivered = record.redelivered,
                          .message = {.kind = HF_BODY_BYTES, .priority = record.priority}};
    if (details & HF_WITH_ATTEMPTS) {
        if (!load_attempts(tenant, record.attempts, budget))
            return HF_NOT_YET;
        queued->attempts = hf_bytes_of(tenant->scratch);
    }
    hf_content_state state =
        load_message(tenant, record.content, details & HF_WITH_BODY, queued, cause);
    queued->damaged = state != HF_INTACT;
    *budget -=
        HF_COST_READ + (int64_t)((queued->message.properties.size + queued->message.body.size) /
                                 HF_BYTES_PER_COST);
    return state;
}
