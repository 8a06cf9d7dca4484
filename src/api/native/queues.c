/* queues.c: defining, describing, listing and deleting queues, and stores alike. */
#include "api/native/handlers.h"

#include "api/native/request.h"
#include "api/native/writer.h"
#include "api/reach.h"
#include "core/queue.h"

/* How many queues a listing looks at before it lets other work run. */
enum { QUEUES_PER_SLICE = 200 };

/* Leaves the object open. */
static void write_queue(GString *out, const hf_user *user, const hf_queue *queue)
{
    g_autoptr(json_object) policy = hf_policy_to_json(hf_queue_policy(queue));
    g_autofree char *shown_policy = hf_shown_text(user, hf_json_text(policy));
    hf_queue_stats stats = hf_queue_get_stats(queue);
    hf_write_open(out, NULL, '{');
    hf_write_string(out, "name", hf_text(hf_queue_name(queue)));
    hf_write_raw(out, "policy", hf_text(shown_policy));
    hf_write_integer(out, "depth", (int64_t)stats.depth);
    for (hf_state state = 0; state < HF_STATE_COUNT; state++)
        hf_write_integer(out, hf_state_name(state), (int64_t)stats.in_state[state]);
    hf_write_integer(out, "overdue", (int64_t)stats.overdue);
    hf_write_optional_integer(out, "oldestAt", stats.oldest_ms);
    hf_write_integer(out, "held", (int64_t)stats.held);
    hf_write_optional_id(out, "blockingId", stats.blocking_id);
    hf_write_integer(out, "bytes", (int64_t)stats.bytes);
    hf_write_integer(out, "receivers", (int64_t)stats.receivers);
    hf_write_integer(out, "expired", (int64_t)stats.expired);
    hf_write_integer(out, "deadLettered", (int64_t)stats.dead_lettered);
}

static void reply_queue(hf_call *call, int status, const hf_queue *queue)
{
    g_autoptr(GString) out = g_string_new(NULL);
    write_queue(out, hf_call_user(call), queue);
    hf_write_reply(call, status, out);
}

bool hf_native_get_queue(hf_call *call, hf_err *err)
{
    hf_queue *queue = hf_call_queue(call, err);
    if (!queue)
        return false;
    reply_queue(call, 200, queue);
    return true;
}

static bool define(hf_call *call, const hf_policy *policy, hf_err *err)
{
    bool created = false;
    hf_kind kind = HF_QUEUE;
    hf_bytes name = hf_call_destination(call, &kind);
    hf_queue *queue = hf_queue_define(hf_call_tenant(call), kind, name, policy, hf_call_actor(call),
                                      &created, err);
    if (!queue)
        return false;
    reply_queue(call, created ? 201 : 200, queue);
    return true;
}

static bool define_with_changes(hf_call *call, hf_policy policy, json_object *changes, hf_err *err)
{
    if (!hf_policy_update(&policy, changes, err))
        return false;
    /* Otherwise dead letters would be a way to write to any queue. */
    json_object *dead_letter = json_object_object_get(changes, "deadLetter");
    if (dead_letter && !hf_user_may(hf_call_user(call), 0, hf_text(policy.dead_letter.name), err))
        return hf_wrap(err, "deadLetter");
    return define(call, &policy, err);
}

bool hf_native_put_queue(hf_call *call, hf_err *err)
{
    if (!hf_native_has_body(call))
        return define(call, NULL, err);
    hf_kind kind = HF_QUEUE;
    hf_bytes name = hf_call_destination(call, &kind);
    if (!hf_check_destination_name(kind, name, err))
        return false;
    g_autofree char *text = g_strndup(name.data, name.size);
    g_autoptr(json_object) changes = hf_native_read_body(call, NULL, err);
    return changes && define_with_changes(call, hf_policy_default(kind, text), changes, err);
}

bool hf_native_patch_queue(hf_call *call, hf_err *err)
{
    hf_queue *queue = hf_call_queue(call, err);
    if (!queue)
        return false;
    g_autoptr(json_object) changes = hf_native_read_body(call, NULL, err);
    if (!changes)
        return false;
    bool only_switches =
        hf_json_allow_only(changes, HF_NAMES("sendEnabled", "deliverEnabled"), err);
    if (!only_switches &&
        !hf_native_needs(call, HF_ROLE_ADMIN, "changing more than sendEnabled and deliverEnabled",
                         err))
        return false;
    return define_with_changes(call, *hf_queue_policy(queue), changes, err);
}

bool hf_native_delete_queue(hf_call *call, hf_err *err)
{
    bool force = false;
    if (!hf_native_query_flag(call, "force", &force, err))
        return false;
    hf_queue *queue = hf_call_queue(call, err);
    if (!queue || !hf_queue_delete(queue, force, hf_call_actor(call), err))
        return false;
    hf_reply(call, 204, NULL, (hf_bytes){0});
    return true;
}

/* A listing runs in slices, since any number of queues may lie between two that a user reaches. */
typedef struct {
    hf_task task;
    hf_call *call;
    hf_kind kind;
    char *prefix;
    size_t room;
    char examined[HF_MAX_NAME_LENGTH + 2]; /* The next queue is the first after this. */
    char listed[HF_MAX_NAME_LENGTH + 1];
    GString *reply;
} listing;

/* Returns whether the page is complete. */
static bool list_slice(listing *self, bool *has_more)
{
    for (int i = 0; i < QUEUES_PER_SLICE; i++) {
        hf_queue *queue = hf_tenant_next(hf_call_tenant(self->call), self->kind, self->examined);
        if (!queue || !g_str_has_prefix(hf_queue_name(queue), self->prefix))
            return true;
        const char *name = hf_queue_name(queue);
        g_strlcpy(self->examined, name, sizeof self->examined);
        if (!hf_user_reaches(hf_call_user(self->call), hf_text(name)))
            continue;
        *has_more = self->room == 0;
        if (*has_more)
            return true;
        write_queue(self->reply, hf_call_user(self->call), queue);
        hf_write_close(self->reply, '}');
        g_strlcpy(self->listed, name, sizeof self->listed);
        self->room--;
    }
    return false;
}

static void continue_listing(hf_task *task)
{
    listing *self = HF_OWNER(task, listing, task);
    bool has_more = false;
    hf_err err;
    if (!hf_tenant_check(hf_call_tenant(self->call), &err)) {
        hf_refuse(self->call, &err);
    } else if (list_slice(self, &has_more)) {
        hf_write_page_end(self->reply, has_more ? self->listed : NULL);
        hf_write_reply(self->call, 200, self->reply);
    } else {
        hf_task_yield(hf_broker_runtime(hf_call_broker(self->call)), task);
    }
}

static void listing_ended(void *state, G_GNUC_UNUSED hf_reply_fate fate)
{
    listing *self = state;
    hf_task_cancel(&self->task);
    g_free(self->prefix);
    g_string_free(self->reply, TRUE);
    g_free(self);
}

/* Starts after cursor, or else just before the first name with the prefix. */
static void seek(listing *self, const char *cursor)
{
    size_t length = MIN(strlen(self->prefix), (size_t)HF_MAX_NAME_LENGTH);
    if (strcmp(cursor, self->prefix) >= 0) {
        g_strlcpy(self->examined, cursor, sizeof self->examined);
        return;
    }
    memcpy(self->examined, self->prefix, length);
    self->examined[length - 1]--;
    self->examined[length] = '\x7f'; /* Above every character of a name. */
}

static bool list(hf_call *call, hf_kind kind, const char *opening, hf_err *err)
{
    static const hf_call_hooks hooks = {.ended = listing_ended};
    listing *self = g_new(listing, 1);
    *self = (listing){.task.run = continue_listing,
                      .call = call,
                      .kind = kind,
                      .prefix = hf_native_query_text(call, "prefix", err),
                      .reply = g_string_new(opening)};
    hf_call_attach(call, &hooks, self);

    g_autofree char *cursor = hf_native_query_text(call, "cursor", err);
    if (!self->prefix || !cursor || !hf_native_read_limit(call, &self->room, err))
        return false;
    seek(self, cursor);
    continue_listing(&self->task);
    return true;
}

bool hf_native_list_queues(hf_call *call, hf_err *err)
{
    return list(call, HF_QUEUE, "{\"queues\":[", err);
}

bool hf_native_list_stores(hf_call *call, hf_err *err)
{
    return list(call, HF_STORE, "{\"stores\":[", err);
}
