/* bulk.c: an operator's verbs over a selection of messages, and deleting a store's entry, which is
 * a purge of one. If the call ends early, so does the operation. */
#include "api/native/handlers.h"

#include "api/native/filter.h"
#include "api/native/request.h"
#include "api/native/writer.h"
#include "api/reach.h"
#include "core/bulk.h"
#include "core/store.h"

enum { CURSOR_LENGTH = 2 * HF_HEX64_LENGTH };

typedef struct {
    hf_bulk bulk;
    hf_address target;
    hf_call *call;
    json_object *request; /* The target's name and the filter's text point into it. */
    uint64_t *ids;
} operation;

static void ended(void *state, G_GNUC_UNUSED hf_reply_fate fate)
{
    operation *self = state;
    hf_bulk_cancel(&self->bulk);
    hf_selector_unref(self->bulk.filter.selector);
    json_object_put(self->request);
    g_free(self->ids);
    g_free(self);
}

static operation *attach_operation(hf_call *call, hf_bulk plan)
{
    static const hf_call_hooks hooks = {.ended = ended};
    operation *self = g_new(operation, 1);
    *self = (operation){.bulk = plan, .call = call};
    self->bulk.actor = hf_call_actor(call);
    hf_call_attach(call, &hooks, self);
    return self;
}

static void reserve_ids(operation *self, size_t count)
{
    self->bulk.filter.ids = self->ids = g_new(uint64_t, count);
    self->bulk.filter.id_count = count;
}

static bool read_ids(operation *self, json_object *ids, hf_err *err)
{
    size_t count = json_object_array_length(ids);
    if (count == 0)
        return hf_fail(err, HF_E_INVALID, "'ids' must hold at least one id");
    reserve_ids(self, count);
    for (size_t i = 0; i < count; i++) {
        json_object *id = json_object_array_get_idx(ids, i);
        if (!json_object_is_type(id, json_type_string) ||
            !hf_native_parse_id(self->call, hf_json_bytes(id), &self->ids[i]))
            return hf_fail(err, HF_E_INVALID, "ids[%zu] must be a message's id, as a string", i);
    }
    return true;
}

/* An empty filter takes everything, so nothing but `all: true` may leave it empty. */
static bool read_selection(operation *self, hf_err *err)
{
    json_object *ids = NULL;
    hf_bytes selector = {0};
    bool has_all = json_object_object_get(self->request, "all") != NULL;
    bool all = false;
    if (!hf_json_get_array(self->request, "ids", &ids, err) ||
        !hf_json_get_string(self->request, "selector", &selector, err) ||
        !hf_json_get_bool(self->request, "all", &all, err))
        return false;
    if ((ids != NULL) + (selector.data != NULL) + has_all != 1 || has_all != all)
        return hf_fail(err, HF_E_INVALID, "give exactly one of 'ids', 'selector' and 'all': true");
    if (ids)
        return read_ids(self, ids, err);
    hf_selector **parsed = &self->bulk.filter.selector;
    return all || (hf_native_read_selector(selector, parsed, err) &&
                   (*parsed || hf_fail(err, HF_E_INVALID, "'selector' cannot be blank")));
}

/* These only narrow the selection. */
static bool read_conditions(operation *self, hf_err *err)
{
    hf_filter *filter = &self->bulk.filter;
    hf_bytes states = {0};
    if (!hf_json_get_string(self->request, "contains", &filter->contains, err) ||
        !hf_json_get_string(self->request, "state", &states, err))
        return false;
    /* An unset variable in a script must not widen it. */
    if (json_object_object_get_ex(self->request, "contains", NULL) && filter->contains.size == 0)
        return hf_fail(err, HF_E_INVALID, "'contains' cannot be empty");
    if (json_object_object_get_ex(self->request, "state", NULL) && states.size == 0)
        return hf_fail(err, HF_E_INVALID, "'state' cannot be empty");
    return hf_native_read_states(states, &filter->states, err) &&
           (!filter->contains.data ||
            hf_native_needs(self->call, HF_NATIVE_BODY_ROLES, "'contains' searches bodies", err));
}

static bool read_step(operation *self, hf_err *err)
{
    hf_positions *stretch = &self->bulk.stretch;
    hf_bytes cursor = {0};
    int64_t limit = 0;
    if (!hf_json_get_integer(self->request, "limit", 1, INT32_MAX, &limit, err) ||
        !hf_json_get_string(self->request, "cursor", &cursor, err))
        return false;
    self->bulk.limit = (uint64_t)limit;
    return !cursor.data ||
           (cursor.size == CURSOR_LENGTH && hf_parse_hex64(cursor.data, &stretch->after) &&
            hf_parse_hex64(cursor.data + HF_HEX64_LENGTH, &stretch->until) && stretch->until > 0) ||
           hf_fail(err, HF_E_INVALID, "'%.*s' is not a cursor; give the one from the step before",
                   HF_SHOW(cursor));
}

static void write_cursor(GString *out, hf_positions rest)
{
    char cursor[CURSOR_LENGTH + 1];
    hf_format_hex64(rest.after, cursor);
    hf_format_hex64(rest.until, cursor + HF_HEX64_LENGTH);
    hf_write_string(out, "cursor", hf_text(cursor));
}

static bool read_target(operation *self, hf_err *err)
{
    hf_bulk *bulk = &self->bulk;
    json_object *to = json_object_object_get(self->request, "to");
    if (json_object_is_type(to, json_type_string)) {
        bulk->target = hf_json_bytes(to);
        return hf_check_destination_name(HF_QUEUE, bulk->target, err) || hf_wrap(err, "in 'to'");
    }
    if (!hf_address_from_json(to, "to", &self->target, err))
        return false;
    bulk->target_kind = self->target.kind;
    bulk->target = hf_text(self->target.name);
    return true;
}

static void write_skip_reason(GString *out, const hf_user *user, const hf_err *skip)
{
    const char *reason = skip->code == HF_E_FORBIDDEN
                             ? "a message's origin is not among the destinations of this user"
                             : skip->message;
    g_autofree char *shown = hf_shown_text(user, hf_text(reason));
    hf_write_string(out, "skipReason", hf_text(shown));
}

static void report(hf_bulk *bulk, const hf_err *failure)
{
    hf_call *call = HF_OWNER(bulk, operation, bulk)->call;
    if (failure) {
        hf_refuse(call, failure);
        return;
    }
    g_autoptr(GString) out = g_string_new("{");
    hf_write_integer(out, "count", (int64_t)bulk->count);
    hf_write_integer(out, "skipped", (int64_t)bulk->skipped);
    if (bulk->skipped > 0)
        write_skip_reason(out, hf_call_user(call), &bulk->first_skip);
    if (bulk->limit > 0 && bulk->stretch.after < bulk->stretch.until)
        write_cursor(out, bulk->stretch);
    hf_write_reply(call, 200, out);
}

/* A null from a script must not turn a count into the deed. */
static bool read_dry_run(json_object *request, bool *dry_run, hf_err *err)
{
    json_object *given = NULL;
    if (json_object_object_get_ex(request, "dryRun", &given) && !given)
        return hf_fail(err, HF_E_INVALID, "'dryRun' must be true or false");
    return hf_json_get_bool(request, "dryRun", dry_run, err);
}

static bool operate(hf_call *call, hf_action action, hf_err *err)
{
    hf_queue *source = hf_call_queue(call, err);
    if (!source)
        return false;
    operation *self = attach_operation(call, (hf_bulk){.action = action, .finished = report});
    const char *of_move = action == HF_MOVE ? "to" : NULL;
    self->request = hf_native_read_body(call,
                                        HF_NAMES("ids", "selector", "all", "contains", "state",
                                                 "dryRun", "limit", "cursor", of_move),
                                        err);
    return self->request && read_selection(self, err) && read_conditions(self, err) &&
           read_step(self, err) && read_dry_run(self->request, &self->bulk.dry_run, err) &&
           (action != HF_MOVE || read_target(self, err)) && hf_bulk_start(source, &self->bulk, err);
}

bool hf_native_retry(hf_call *call, hf_err *err)
{
    return operate(call, HF_RETRY, err);
}

bool hf_native_move(hf_call *call, hf_err *err)
{
    return operate(call, HF_MOVE, err);
}

bool hf_native_replay(hf_call *call, hf_err *err)
{
    return operate(call, HF_REPLAY, err);
}

bool hf_native_purge(hf_call *call, hf_err *err)
{
    return operate(call, HF_PURGE, err);
}

static bool purge_entry(operation *self, hf_err *err)
{
    hf_queue *store = hf_call_queue(self->call, err);
    if (!store)
        return false;
    if (hf_store_find(store, hf_call_parameter(self->call, "key"), self->ids, err))
        return hf_bulk_start(store, &self->bulk, err);
    hf_reply(self->call, 204, NULL, (hf_bytes){0});
    return true;
}

/* If the purge found nothing, the entry may have been overwritten meanwhile, and have a new id. */
static void report_deletion(hf_bulk *bulk, const hf_err *failure)
{
    operation *self = HF_OWNER(bulk, operation, bulk);
    hf_err err;
    if (failure || bulk->skipped > 0)
        hf_refuse(self->call, failure ? failure : &bulk->first_skip);
    else if (bulk->count > 0)
        hf_reply(self->call, 204, NULL, (hf_bytes){0});
    else if (!purge_entry(self, &err))
        hf_refuse(self->call, &err);
}

bool hf_native_delete_entry(hf_call *call, hf_err *err)
{
    operation *self =
        attach_operation(call, (hf_bulk){.action = HF_PURGE, .finished = report_deletion});
    reserve_ids(self, 1);
    return purge_entry(self, err);
}
