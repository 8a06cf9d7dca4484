/* subscriptions.c: making, describing, listing and deleting durable subscriptions. */
#include "api/native/subscriptions.h"

#include "api/native/declared.h"
#include "api/native/handlers.h"
#include "api/native/listing.h"
#include "api/native/request.h"
#include "api/native/writer.h"
#include "api/reach.h"
#include "core/topic.h"

/* Leaves the object open. One that is beyond the user's reach has no name and no selector. */
static void write_subscription(GString *out, const hf_user *user,
                               const hf_subscription *subscription)
{
    const hf_subscription_conf *conf = &subscription->conf;
    hf_write_open(out, NULL, '{');
    if (hf_user_reaches(user, conf->pattern)) {
        hf_write_optional_string(out, "name", conf->called.name);
        hf_write_optional_string(out, "clientId", conf->called.client_id);
        hf_write_optional_string(out, "selector", conf->selector);
    }
    hf_write_string(out, "topic", hf_shown_bytes(user, conf->pattern));
    hf_write_bool(out, "noLocal", conf->no_local);
    hf_write_bool(out, "durable", subscription->durable);

    hf_bytes queue = hf_text(hf_queue_name(subscription->queue));
    hf_write_string(out, "queue", hf_shown_bytes(user, queue));
    hf_write_bool(out, "ownsQueue", conf->feeds.size == 0);
    if (hf_user_reaches(user, queue))
        hf_write_integer(out, "depth", (int64_t)hf_queue_get_stats(subscription->queue).depth);
    hf_write_integer(out, "consumers", (int64_t)subscription->consumers);
}

void hf_native_write_subscriptions(GString *out, const hf_user *user,
                                   const GPtrArray *subscriptions, size_t most)
{
    hf_write_integer(out, "subscriptionCount", subscriptions->len);
    if (most == 0)
        return;
    hf_write_open(out, "subscriptions", '[');
    for (size_t i = 0; i < MIN(most, subscriptions->len); i++) {
        write_subscription(out, user, subscriptions->pdata[i]);
        hf_write_close(out, '}');
    }
    hf_write_close(out, ']');
}

static bool reply_subscription(hf_call *call, int status, const hf_subscription *subscription)
{
    g_autoptr(GString) out = g_string_new(NULL);
    write_subscription(out, hf_call_user(call), subscription);
    hf_write_reply(call, status, out);
    return true;
}

static hf_subscription_name name_of(const hf_call *call)
{
    return (hf_subscription_name){hf_native_query(call, "clientId"),
                                  hf_call_parameter(call, "name")};
}

bool hf_native_get_subscription(hf_call *call, hf_err *err)
{
    const hf_subscription *subscription =
        hf_subscription_find(hf_call_tenant(call), name_of(call), hf_call_actor(call), err);
    return subscription && reply_subscription(call, 200, subscription);
}

bool hf_native_read_subscription(json_object *fields, hf_subscription_conf *conf, hf_err *err)
{
    if (!hf_json_allow_only(fields, HF_NAMES("topic", "selector", "queue", "noLocal"), err) ||
        !hf_json_get_string(fields, "topic", &conf->pattern, err) ||
        !hf_json_get_string(fields, "selector", &conf->selector, err) ||
        !hf_json_get_string(fields, "queue", &conf->feeds, err) ||
        !hf_json_get_bool(fields, "noLocal", &conf->no_local, err) ||
        (conf->feeds.data && !hf_check_name(conf->feeds, "'queue'", err)))
        return false;
    if (!conf->pattern.data)
        return hf_fail(err, HF_E_INVALID, "give 'topic': a topic, or a pattern with + or #");
    conf->selector = hf_trim(conf->selector);
    return true;
}

bool hf_native_put_subscription(hf_call *call, hf_err *err)
{
    hf_subscription_conf conf = {.called = name_of(call)};
    g_autoptr(json_object) fields = hf_native_read_body(call, NULL, err);
    if (!fields || !hf_native_read_subscription(fields, &conf, err))
        return false;
    bool created = false;
    const hf_subscription *subscription =
        hf_subscribe(hf_call_tenant(call), &conf, hf_call_actor(call), &created, err);
    return subscription && reply_subscription(call, created ? 201 : 200, subscription);
}

bool hf_native_delete_subscription(hf_call *call, hf_err *err)
{
    bool force = false;
    if (!hf_native_query_flag(call, "force", &force, err) ||
        !hf_unsubscribe(hf_call_tenant(call), name_of(call), force, hf_call_actor(call), err))
        return false;
    hf_reply(call, 204, NULL, (hf_bytes){0});
    return true;
}

/* A cursor is the size of a client id, a colon, that id and a name. Any other text is the start. */
static hf_subscription_name read_cursor(const GString *cursor)
{
    char *colon = NULL;
    uint64_t size = g_ascii_strtoull(cursor->str, &colon, 10);
    if (*colon != ':' || size > strlen(colon + 1))
        return (hf_subscription_name){0};
    return (hf_subscription_name){{colon + 1, size}, hf_text(colon + 1 + size)};
}

static const void *next_subscription(const hf_call *call, GString *position)
{
    hf_bytes only = hf_native_query(call, "clientId");
    hf_subscription_name after = read_cursor(position);
    if (only.data && !hf_bytes_equal(only, after.client_id))
        after = (hf_subscription_name){.client_id = only};
    const hf_subscription *next = hf_subscription_next(hf_call_tenant(call), after);
    if (!next || (only.data && !hf_bytes_equal(only, next->conf.called.client_id)))
        return NULL;
    g_string_printf(position, "%zu:", next->conf.called.client_id.size);
    hf_append(position, next->conf.called.client_id);
    hf_append(position, next->conf.called.name);
    return next;
}

static bool is_within_reach(const hf_call *call, const void *item)
{
    const hf_subscription *subscription = item;
    return hf_user_reaches(hf_call_user(call), subscription->conf.pattern);
}

static size_t write_listed(GString *out, const hf_call *call, const void *item)
{
    write_subscription(out, hf_call_user(call), item);
    hf_write_close(out, '}');
    return 0;
}

bool hf_native_list_subscriptions(hf_call *call, hf_err *err)
{
    static const hf_listing_form form = {"subscriptions", next_subscription, is_within_reach,
                                         write_listed};
    hf_bytes only = hf_native_query(call, "clientId");
    return (!only.data || hf_check_free_name(only, "'clientId'", err)) &&
           hf_native_reply_listing(call, &form, err);
}
