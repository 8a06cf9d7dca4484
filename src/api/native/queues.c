/* queues.c: defining, describing, listing and deleting queues, and stores and topics alike. */
#include "api/native/handlers.h"

#include "api/native/declared.h"
#include "api/native/listing.h"
#include "api/native/request.h"
#include "api/native/subscriptions.h"
#include "api/native/writer.h"
#include "api/reach.h"
#include "core/topic.h"

enum { MAX_SHOWN_SUBSCRIPTIONS = 1000, MAX_LISTED_SUBSCRIPTIONS = 10 };

static void write_policy(GString *out, const hf_user *user, const hf_queue *queue)
{
    hf_policy shown = hf_shown_policy(user, hf_queue_policy(queue));
    hf_policy_write(out, "policy", &shown, NULL);
    if (hf_queue_policy(queue)->kind != HF_STORE && hf_is_temporary(hf_text(hf_queue_name(queue))))
        hf_write_bool(out, "temporary", true);
}

static void write_counts(GString *out, const hf_queue *queue)
{
    hf_queue_stats stats = hf_queue_get_stats(queue);
    hf_write_depths(out, &stats);
    hf_write_optional_id(out, "blockingId", stats.blocking_id);
    hf_write_integer(out, "bytes", (int64_t)stats.bytes);
    hf_write_integer(out, "receivers", (int64_t)stats.receivers);
    hf_write_integer(out, "expired", (int64_t)stats.expired);
    hf_write_integer(out, "deadLetters", (int64_t)stats.dead_letters);
    hf_write_integer(out, "deadLettered", (int64_t)stats.dead_lettered);
    hf_write_integer(out, "consumers", (int64_t)stats.consumers);
    hf_write_traffic(out, &stats.traffic);
}

/* These two leave the object open, and return how many subscriptions they looked at. */

/* declared may be NULL. */
static size_t write_topic(GString *out, const hf_call *call, hf_bytes name,
                          const hf_queue *declared, bool in_list)
{
    g_autoptr(GPtrArray) matching = hf_subscriptions_matching(hf_call_tenant(call), name);
    hf_write_open(out, NULL, '{');
    hf_write_string(out, "name", name);
    hf_write_bool(out, "declared", declared != NULL);
    if (declared) {
        write_policy(out, hf_call_user(call), declared);
        hf_write_integer(out, "arrived", (int64_t)hf_queue_get_stats(declared).traffic.arrived);
    }
    hf_native_write_subscriptions(out, hf_call_user(call), matching,
                                  in_list ? 0 : MAX_SHOWN_SUBSCRIPTIONS);
    return matching->len;
}

static size_t write_queue(GString *out, const hf_call *call, const hf_queue *queue, bool in_list)
{
    hf_bytes name = hf_text(hf_queue_name(queue));
    if (hf_queue_policy(queue)->kind == HF_TOPIC)
        return write_topic(out, call, name, queue, in_list);
    hf_write_open(out, NULL, '{');
    hf_write_string(out, "name", name);
    write_policy(out, hf_call_user(call), queue);
    write_counts(out, queue);
    g_autoptr(GPtrArray) filling = hf_subscriptions_filling(queue);
    if (filling->len > 0)
        hf_native_write_subscriptions(out, hf_call_user(call), filling,
                                      in_list ? MAX_LISTED_SUBSCRIPTIONS : MAX_SHOWN_SUBSCRIPTIONS);
    return filling->len;
}

static void reply_queue(hf_call *call, int status, const hf_queue *queue)
{
    g_autoptr(GString) out = g_string_new(NULL);
    write_queue(out, call, queue, false);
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

bool hf_native_get_topic(hf_call *call, hf_err *err)
{
    hf_bytes name = hf_call_parameter(call, "topic");
    if (!hf_topic_check_known(hf_call_tenant(call), name, err))
        return false;
    g_autoptr(GString) out = g_string_new(NULL);
    write_topic(out, call, name, hf_call_queue(call, err), false);
    hf_write_reply(call, 200, out);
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

bool hf_native_update_policy(const hf_call *call, hf_policy *policy, json_object *changes,
                             hf_err *err)
{
    if (!hf_policy_update(policy, changes, err))
        return false;
    /* The core would let an unchanged name pass, and so confirm a guess at a hidden one. */
    json_object *dead_letter = json_object_object_get(changes, "deadLetter");
    if (dead_letter && !hf_user_may(hf_call_user(call), 0, hf_text(policy->dead_letter.name), err))
        return hf_wrap(err, "deadLetter");
    return true;
}

static bool define_with_changes(hf_call *call, hf_policy policy, json_object *changes, hf_err *err)
{
    return hf_native_update_policy(call, &policy, changes, err) && define(call, &policy, err);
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

static const void *next_of_kind(const hf_call *call, hf_kind kind, GString *position)
{
    hf_bytes prefix = hf_native_query(call, "prefix");
    if (prefix.data && strncmp(position->str, prefix.data, prefix.size) < 0) {
        /* To just before the first name with the prefix. No name has the byte 0xff. */
        hf_append(g_string_truncate(position, 0), prefix);
        position->str[prefix.size - 1]--;
        g_string_append_c(position, '\xff');
    }
    const hf_queue *next = hf_tenant_next(hf_call_tenant(call), kind, position->str);
    if (!next || (prefix.data && !hf_has_prefix(hf_text(hf_queue_name(next)), prefix)))
        return NULL;
    g_string_assign(position, hf_queue_name(next));
    return next;
}

static const void *next_queue(const hf_call *call, GString *position)
{
    return next_of_kind(call, HF_QUEUE, position);
}

static const void *next_store(const hf_call *call, GString *position)
{
    return next_of_kind(call, HF_STORE, position);
}

static const void *next_topic(const hf_call *call, GString *position)
{
    return next_of_kind(call, HF_TOPIC, position);
}

static bool is_within_reach(const hf_call *call, const void *queue)
{
    return hf_user_reaches(hf_call_user(call), hf_text(hf_queue_name(queue)));
}

static size_t write_listed(GString *out, const hf_call *call, const void *queue)
{
    size_t subscriptions = write_queue(out, call, queue, true);
    hf_write_close(out, '}');
    return subscriptions;
}

static bool list(hf_call *call, hf_kind kind, hf_err *err)
{
    static const hf_listing_form forms[HF_KIND_COUNT] = {
        [HF_QUEUE] = {"queues", next_queue, is_within_reach, write_listed},
        [HF_STORE] = {"stores", next_store, is_within_reach, write_listed},
        [HF_TOPIC] = {"topics", next_topic, is_within_reach, write_listed},
    };
    g_autofree char *prefix = hf_native_query_text(call, "prefix", err);
    return prefix && hf_native_reply_listing(call, &forms[kind], err);
}

bool hf_native_list_queues(hf_call *call, hf_err *err)
{
    return list(call, HF_QUEUE, err);
}

bool hf_native_list_stores(hf_call *call, hf_err *err)
{
    return list(call, HF_STORE, err);
}

bool hf_native_list_topics(hf_call *call, hf_err *err)
{
    return list(call, HF_TOPIC, err);
}
