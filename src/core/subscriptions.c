#include "core/subscriptions.h"

#include "base/text.h"
#include "core/match.h"
#include "core/patterns.h"
#include "core/state.h"

struct hf_subscriptions {
    GHashTable *all; /* Owns them. */
    GTree *named[2]; /* By whether they are durable. */
    hf_patterns *patterns;
    size_t own_queues; /* Of durable ones. */
    GPtrArray *matched;
};

static int compare_names(const void *a, const void *b)
{
    const hf_subscription_name *first = a;
    const hf_subscription_name *second = b;
    int order = hf_bytes_compare(first->client_id, second->client_id);
    return order != 0 ? order : hf_bytes_compare(first->name, second->name);
}

enum { TEXT_COUNT = 5 };

static void list_texts(hf_subscription_conf *conf, hf_bytes *texts[TEXT_COUNT])
{
    hf_bytes *all[TEXT_COUNT] = {&conf->called.client_id, &conf->called.name, &conf->pattern,
                                 &conf->selector, &conf->feeds};
    memcpy(texts, all, sizeof all);
}

static void free_subscriber(void *data)
{
    hf_subscriber *self = data;
    hf_bytes *texts[TEXT_COUNT];
    list_texts(&self->shown.conf, texts);
    for (size_t i = 0; i < TEXT_COUNT; i++)
        g_free((char *)texts[i]->data);
    hf_selector_unref(self->selector);
    g_free(self);
}

hf_subscriptions *hf_subscriptions_new(void)
{
    hf_subscriptions *table = g_new(hf_subscriptions, 1);
    *table = (hf_subscriptions){.all = g_hash_table_new_full(NULL, NULL, free_subscriber, NULL),
                                .named = {g_tree_new(compare_names), g_tree_new(compare_names)},
                                .patterns = hf_patterns_new(),
                                .matched = g_ptr_array_new()};
    return table;
}

void hf_subscriptions_free(hf_subscriptions *table)
{
    g_tree_unref(table->named[false]);
    g_tree_unref(table->named[true]);
    hf_patterns_free(table->patterns);
    g_hash_table_unref(table->all);
    g_ptr_array_unref(table->matched);
    g_free(table);
}

bool hf_subscription_check(const hf_subscription_conf *conf, hf_selector **selector, hf_err *err)
{
    *selector = NULL;
    return hf_check_free_name(conf->pattern, "the topic", err) &&
           (conf->selector.size == 0 || (*selector = hf_selector_parse(conf->selector, err)));
}

bool hf_subscription_check_name(hf_subscription_name called, hf_err *err)
{
    return hf_check_free_name(called.name, "a subscription's name", err) &&
           (called.client_id.size == 0 || hf_check_free_name(called.client_id, "a client id", err));
}

static bool has_own_durable_queue(const hf_subscriber *subscriber)
{
    return subscriber->shown.durable && subscriber->shown.conf.feeds.size == 0;
}

static void file(hf_subscriber *self)
{
    hf_subscription *shown = &self->shown;
    hf_subscriptions *table = shown->queue->tenant->subscriptions;
    if (shown->conf.called.name.size > 0)
        g_tree_insert(table->named[shown->durable], &shown->conf.called, self);
    hf_patterns_add(table->patterns, shown->conf.pattern, &self->filed);
    g_queue_push_tail_link(&shown->queue->subscribers, &self->filling);
    table->own_queues += has_own_durable_queue(self);
}

hf_subscriber *hf_subscriptions_add(hf_queue *queue, const hf_subscription_conf *conf,
                                    hf_selector *selector, bool durable)
{
    hf_subscriptions *table = queue->tenant->subscriptions;
    hf_subscriber *self = g_new(hf_subscriber, 1);
    *self = (hf_subscriber){.shown = {*conf, queue, .durable = durable},
                            .selector = selector ? hf_selector_ref(selector) : NULL,
                            .filed.data = self,
                            .filling.data = self};
    hf_bytes *texts[TEXT_COUNT];
    list_texts(&self->shown.conf, texts);
    for (size_t i = 0; i < TEXT_COUNT; i++)
        texts[i]->data = g_memdup2(texts[i]->data, texts[i]->size);

    g_hash_table_add(table->all, self);
    file(self);
    if (hf_is_rehearsing(queue->tenant))
        hf_rehearsal_note(queue->tenant, (GDestroyNotify)hf_subscriptions_remove, self);
    return self;
}

void hf_subscriptions_remove(hf_subscriber *subscriber)
{
    const hf_subscription *shown = &subscriber->shown;
    hf_tenant *tenant = shown->queue->tenant;
    hf_subscriptions *table = tenant->subscriptions;
    table->own_queues -= has_own_durable_queue(subscriber);
    g_queue_unlink(&shown->queue->subscribers, &subscriber->filling);
    hf_patterns_remove(table->patterns, shown->conf.pattern, &subscriber->filed);
    g_tree_remove(table->named[shown->durable], &shown->conf.called);
    if (hf_is_rehearsing(tenant))
        hf_rehearsal_note(tenant, (GDestroyNotify)file, subscriber);
    else
        g_hash_table_remove(table->all, subscriber);
}

hf_subscriber *hf_subscriptions_find(const hf_tenant *tenant, hf_subscription_name called,
                                     bool durable)
{
    return g_tree_lookup(tenant->subscriptions->named[durable], &called);
}

const hf_subscription *hf_subscription_next(hf_tenant *tenant, hf_subscription_name after)
{
    GTreeNode *node =
        tenant->serving ? g_tree_upper_bound(tenant->subscriptions->named[true], &after) : NULL;
    return node ? g_tree_node_value(node) : NULL;
}

GPtrArray *hf_subscriptions_of(const hf_tenant *tenant, hf_bytes pattern)
{
    GPtrArray *found = g_ptr_array_new();
    hf_patterns_find(tenant->subscriptions->patterns, pattern, found);
    return found;
}

/* No wildcard matches a temporary topic: it is private. */
static void match(const hf_tenant *tenant, hf_bytes topic, GPtrArray *found)
{
    (hf_is_temporary(topic) ? hf_patterns_find : hf_patterns_match)(tenant->subscriptions->patterns,
                                                                    topic, found);
}

G_STATIC_ASSERT(offsetof(hf_subscriber, shown) == 0);

GPtrArray *hf_subscriptions_matching(hf_tenant *tenant, hf_bytes topic)
{
    GPtrArray *found = g_ptr_array_new();
    if (tenant->serving && topic.size <= HF_MAX_NAME_LENGTH)
        match(tenant, topic, found);
    return found;
}

GPtrArray *hf_subscriptions_filling(const hf_queue *queue)
{
    GPtrArray *found = g_ptr_array_new();
    for (GList *link = queue->subscribers.head; link; link = link->next)
        g_ptr_array_add(found, link->data);
    return found;
}

bool hf_queue_is_subscribed(const hf_queue *queue)
{
    return queue->subscribers.head != NULL;
}

/* No other can fill such a queue. */
bool hf_queue_belongs_to_subscription(const hf_queue *queue)
{
    const hf_subscription *first = queue->subscribers.head ? queue->subscribers.head->data : NULL;
    return first && first->conf.feeds.size == 0;
}

bool hf_topic_check_known(hf_tenant *tenant, hf_bytes topic, hf_err *err)
{
    if (!hf_tenant_check(tenant, err) || !hf_check_destination_name(HF_TOPIC, topic, err))
        return false;
    if (hf_tenant_look_up(tenant, HF_TOPIC, topic))
        return true;
    GPtrArray *matched = tenant->subscriptions->matched;
    g_ptr_array_set_size(matched, 0);
    match(tenant, topic, matched);
    return matched->len > 0 ||
           hf_fail(err, HF_E_NO_TOPIC,
                   "there is no topic '%.*s' in tenant '%s', and no subscription matches it; check "
                   "its spelling and letter case, or create it",
                   HF_SHOW(topic), tenant->name);
}

static bool is_local(const hf_subscriber *subscriber, hf_publisher publisher)
{
    hf_bytes client_id = subscriber->shown.conf.called.client_id;
    return client_id.size > 0
               ? hf_bytes_equal(client_id, publisher.client_id)
               : publisher.connection_id && publisher.connection_id == subscriber->connection_id;
}

void hf_subscriptions_route(hf_tenant *tenant, const hf_queued *published, hf_publisher publisher,
                            GPtrArray *queues, int64_t *budget)
{
    GPtrArray *matched = tenant->subscriptions->matched;
    g_ptr_array_set_size(matched, 0);
    match(tenant, published->message.topic, matched);
    *budget -= (int64_t)matched->len * HF_COST_GLANCE;
    for (guint i = 0; i < matched->len; i++) {
        const hf_subscriber *subscriber = matched->pdata[i];
        if (!(subscriber->shown.conf.no_local && is_local(subscriber, publisher)) &&
            hf_matches(subscriber->selector, published, budget))
            g_ptr_array_add(queues, subscriber->shown.queue);
    }
}

size_t hf_subscriptions_durable_count(const hf_subscriptions *table)
{
    return (size_t)g_tree_nnodes(table->named[true]);
}

size_t hf_subscriptions_own_queue_count(const hf_subscriptions *table)
{
    return table->own_queues;
}

void hf_subscriptions_discard(hf_subscriber *subscriber)
{
    hf_queue *queue = subscriber->shown.queue;
    hf_subscriptions_remove(subscriber);
    hf_temporary_discard(queue);
}
