/* subscriptions.c: durable subscriptions under IBM's names and attributes.
 *
 * IBM knows a subscription by one name. One that has a client id is JMS:TENANT:CLIENT:NAME, with a
 * backslash before each colon or backslash of the client id. */
#include "api/ibm/objects.h"
#include "api/reach.h"
#include "base/text.h"

static hf_value get_text(const void *field)
{
    return hf_ibm_text.get(field);
}

static bool set_text(void *field, hf_bytes text, const char *what G_GNUC_UNUSED,
                     hf_err *err G_GNUC_UNUSED)
{
    *(hf_bytes *)field = hf_trim(text).size > 0 ? text : (hf_bytes){0};
    return true;
}

static hf_value get_class(const void *field)
{
    return hf_ibm_string(*(const bool *)field ? "MANAGED" : "PROVIDED");
}

static bool set_class(void *field, hf_bytes text, const char *what G_GNUC_UNUSED,
                      hf_err *err G_GNUC_UNUSED)
{
    *(bool *)field = hf_bytes_equal(text, HF_LITERAL("MANAGED"));
    return true;
}

static const hf_ibm_codec free_text = {HF_STRING, get_text, set_text};
static const hf_ibm_codec destination_class = {HF_STRING, get_class, set_class};

#define DEFINITION HF_IBM_DEFINITION
#define STATUS HF_IBM_STATUS
#define BOTH (DEFINITION | STATUS)
#define FACT(member, codec) HF_IBM_FIELD(hf_ibm_subscription_facts, member, codec)
#define ONLY(value, why) DEFINITION, .fixed = (value), .refusal = (why)
#define IGNORED .views = DEFINITION

/* clang-format off */
static const hf_ibm_attribute rows[] = {
    {"SUB",      NULL, BOTH | HF_IBM_IDENTITY, FACT(name, hf_ibm_text)},
    {"TOPICSTR", NULL, BOTH,       FACT(conf.pattern, free_text)},
    {"SELECTOR", NULL, DEFINITION, FACT(conf.selector, free_text)},
    {"DEST",     NULL, BOTH,       FACT(destination, free_text)},
    {"DESTCLAS", NULL, DEFINITION, FACT(managed, destination_class),
     HF_IBM_WORDS({"MANAGED", NULL}, {"PROVIDED", NULL})},
    {"CURDEPTH", NULL, STATUS,     FACT(depth, hf_ibm_count)},
    {"IPPROCS",  NULL, STATUS,     FACT(consumers, hf_ibm_count)},

    {"DURABLE",  NULL, BOTH, .fixed = "YES", .refusal = "only durable subscriptions are defined"},
    {"TOPICOBJ", NULL, ONLY("", "there are no topic objects; give the whole string in TOPICSTR"),
     .tolerated = "SYSTEM.BASE.TOPIC"},
    {"DESTQMGR", NULL, ONLY("", "the queue must be in this queue manager; leave that out")},
    {"DESTCORL", NULL, DEFINITION, .refusal = "copies keep their publisher's correlation id",
     .tolerated = "000000000000000000000000000000000000000000000000"},
    {"EXPIRY",   NULL, ONLY("UNLIMITED", "a subscription lasts until it is deleted")},
    {"PUBPRTY",  NULL, ONLY("ASPUB", "copies keep their publisher's priority")},
    {"REQONLY",  NULL, ONLY("NO", "there are no retained publications")},
    {"SUBLEVEL", NULL, ONLY("1", "publications cannot be intercepted")},
    {"WSCHEMA",  NULL, ONLY("TOPIC", "the wildcards are + and #")},

    {"ALTDATE",  NULL, IGNORED}, {"ALTTIME",  NULL, IGNORED}, {"CRDATE",   NULL, IGNORED},
    {"CRTIME",   NULL, IGNORED}, {"PSPROP",   NULL, IGNORED}, {"PUBACCT",  NULL, IGNORED},
    {"PUBAPPID", NULL, IGNORED}, {"SUBSCOPE", NULL, IGNORED}, {"USERDATA", NULL, IGNORED},
    {"VARUSER",  NULL, IGNORED},
    {"SUBID",    NULL, .views = BOTH},   {"SUBTYPE",  NULL, .views = BOTH},
    {"SUBUSER",  NULL, .views = BOTH},   {"ACTCONN",  NULL, .views = STATUS},
    {"LMSGDATE", NULL, .views = STATUS}, {"LMSGTIME", NULL, .views = STATUS},
    {"NUMMSGS",  NULL, .views = STATUS},
};
/* clang-format on */

const hf_ibm_table hf_ibm_subscription_table = {"subscription", rows, G_N_ELEMENTS(rows)};

/* Names. */

static GString *jms_prefix(const hf_call *call)
{
    GString *prefix = g_string_new(NULL);
    g_string_printf(prefix, "JMS:%s:", hf_tenant_name(hf_call_tenant(call)));
    return prefix;
}

/* A name that only looks like the long form is written in it too, so none is ambiguous. */
static GString *join_name(const hf_call *call, hf_subscription_name called)
{
    GString *name = jms_prefix(call);
    if (called.client_id.size == 0 && !hf_has_prefix(called.name, hf_bytes_of(name))) {
        g_string_truncate(name, 0);
    } else {
        for (size_t i = 0; i < called.client_id.size; i++) {
            if (strchr(":\\", called.client_id.data[i]))
                g_string_append_c(name, '\\');
            g_string_append_c(name, called.client_id.data[i]);
        }
        g_string_append_c(name, ':');
    }
    hf_append(name, called.name);
    return name;
}

static hf_bytes keep(GStringChunk *strings, hf_bytes text)
{
    if (text.size == 0)
        return HF_LITERAL("");
    return (hf_bytes){g_string_chunk_insert_len(strings, text.data, (gssize)text.size), text.size};
}

hf_subscription_name hf_ibm_subscription_name(const hf_call *call, hf_bytes name,
                                              GStringChunk *strings)
{
    g_autoptr(GString) prefix = jms_prefix(call);
    g_autoptr(GString) client_id = g_string_new(NULL);
    bool is_long = hf_has_prefix(name, hf_bytes_of(prefix));
    for (size_t i = prefix->len; is_long && i < name.size; i++) {
        if (name.data[i] == ':')
            return (hf_subscription_name){keep(strings, hf_bytes_of(client_id)),
                                          hf_after(name, i + 1)};
        i += name.data[i] == '\\' && i + 1 < name.size;
        g_string_append_c(client_id, name.data[i]);
    }
    return (hf_subscription_name){HF_LITERAL(""), name};
}

/* Showing. */

static void offer(hf_ibm_listing *listing, const hf_subscription *subscription)
{
    const hf_user *user = hf_call_user(listing->call);
    const char *queue = hf_queue_name(subscription->queue);
    g_autoptr(GString) name = join_name(listing->call, subscription->conf.called);
    hf_ibm_subscription_facts facts = {
        .name = hf_bytes_of(name),
        .conf = subscription->conf,
        .destination = hf_text(hf_shown_name(user, queue)),
        .managed = subscription->conf.feeds.size == 0,
        .depth = hf_user_reaches(user, hf_text(queue))
                     ? (int64_t)hf_queue_get_stats(subscription->queue).depth
                     : -1,
        .consumers = (int64_t)subscription->consumers,
    };
    hf_ibm_offer(listing, facts.name, &facts);
}

bool hf_ibm_step_subscriptions(hf_ibm_listing *listing)
{
    hf_call *call = listing->call;
    const hf_subscription *found = NULL;
    if (!strchr(listing->pattern, '*')) {
        g_autoptr(GStringChunk) strings = g_string_chunk_new(HF_MAX_NAME_LENGTH);
        hf_err missing;
        found =
            hf_subscription_find(hf_call_tenant(call),
                                 hf_ibm_subscription_name(call, hf_text(listing->pattern), strings),
                                 hf_call_actor(call), &missing);
        if (found)
            offer(listing, found);
        return false;
    }
    hf_subscription_name after = {hf_text(listing->after_client_id), hf_text(listing->after)};
    if (!(found = hf_subscription_next(hf_call_tenant(call), after)))
        return false;
    hf_copy_text(listing->after, sizeof listing->after, found->conf.called.name);
    hf_copy_text(listing->after_client_id, sizeof listing->after_client_id,
                 found->conf.called.client_id);
    if (hf_user_reaches(hf_call_user(call), found->conf.pattern))
        offer(listing, found);
    return true;
}

/* Defining. */

bool hf_ibm_begin_subscription(const hf_call *call, hf_bytes name, hf_ibm_intent intent,
                               GStringChunk *strings, hf_ibm_subscription_facts *subscription,
                               hf_err *err)
{
    *subscription =
        (hf_ibm_subscription_facts){.conf.called = hf_ibm_subscription_name(call, name, strings)};
    const hf_subscription *old = hf_subscription_find(
        hf_call_tenant(call), subscription->conf.called, hf_call_actor(call), err);
    if (!old)
        return intent != HF_IBM_ALTER && err->code == HF_E_NO_SUBSCRIPTION;
    if (intent == HF_IBM_CREATE)
        return hf_fail(err, HF_E_CONFLICT, "subscription '%.*s' exists already", HF_SHOW(name));
    subscription->conf.no_local = old->conf.no_local;
    if (intent == HF_IBM_ALTER) {
        subscription->conf.pattern = keep(strings, old->conf.pattern);
        subscription->conf.selector = keep(strings, old->conf.selector);
        subscription->conf.feeds = keep(strings, old->conf.feeds);
        subscription->managed = old->conf.feeds.size == 0;
    }
    return true;
}

bool hf_ibm_save_subscription(const hf_call *call, hf_ibm_subscription_facts *subscription,
                              hf_err *err)
{
    hf_subscription_conf *conf = &subscription->conf;
    if (subscription->managed && subscription->destination.data)
        return hf_fail(err, HF_E_INVALID, "DEST goes only with DESTCLAS(PROVIDED)");
    if (subscription->managed || subscription->destination.data)
        conf->feeds = subscription->destination;
    if (conf->pattern.size == 0 || (!subscription->managed && conf->feeds.size == 0))
        return hf_fail(err, HF_E_INVALID,
                       "a subscription needs TOPICSTR, and either DEST or DESTCLAS(MANAGED)");
    bool created = false;
    if (hf_subscribe(hf_call_tenant(call), conf, hf_call_actor(call), &created, err))
        return true;
    if (err->code == HF_E_CONFLICT) /* IBM would say that it exists already. */
        err->code = HF_E_IN_USE;
    return false;
}
