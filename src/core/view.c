#include "core/view.h"

#include "core/state.h"

enum { IDLE_VIEWS_KEPT = 64 };

/* In a crowd of selectors each one is a cache miss, and nearly every test is in vain. */
enum { CROWDED_BUCKET = 64, CROWDED_COST = 30 * HF_COST_TEST };

/* The parked views whose selectors require values for the same names. */
struct hf_shape {
    char *names;
    hf_selector *example;
    GHashTable *buckets; /* hf_required_hash to a GQueue of views. */
};

static const char *text_of(const hf_selector *selector)
{
    return selector ? hf_selector_text(selector) : "";
}

static void free_view(void *data)
{
    hf_view *view = data;
    hf_scan_clear(&view->scan);
    hf_selector_unref(view->selector);
    g_free(view);
}

static void free_shape(void *data)
{
    hf_shape *shape = data;
    g_hash_table_unref(shape->buckets);
    hf_selector_unref(shape->example);
    g_free(shape->names);
    g_free(shape);
}

void hf_views_init(hf_views *views)
{
    *views =
        (hf_views){.by_selector = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_view),
                   .shapes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_shape)};
}

void hf_views_clear(hf_views *views)
{
    g_hash_table_unref(views->by_selector);
    g_hash_table_unref(views->shapes);
    hf_scan_clear(&views->watch);
    hf_returns_clear(&views->returns);
}

static void move_to(hf_view *view, GQueue *list)
{
    if (view->list)
        g_queue_unlink(view->list, &view->link);
    view->list = list;
    if (list)
        g_queue_push_tail_link(list, &view->link);
}

static hf_shape *shape_of(hf_views *views, hf_selector *selector)
{
    size_t count = 0;
    const hf_requirement *required = selector ? hf_selector_requirements(selector, &count) : NULL;
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        hf_put_bytes(names, required[i].name);

    hf_shape *shape = g_hash_table_lookup(views->shapes, names->str);
    if (shape)
        return shape;
    shape = g_new(hf_shape, 1);
    *shape = (hf_shape){g_strdup(names->str), selector ? hf_selector_ref(selector) : NULL,
                        g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    g_hash_table_insert(views->shapes, shape->names, shape);
    return shape;
}

void hf_view_park(hf_view *view)
{
    hf_views *views = view->views;
    if (views->parked++ == 0)
        hf_scan_copy(&views->watch, &view->scan);
    views->parked_with_selector += view->selector != NULL;

    view->shape = shape_of(views, view->selector);
    void *hash = GUINT_TO_POINTER(hf_required_hash(view->selector));
    GQueue *bucket = g_hash_table_lookup(view->shape->buckets, hash);
    if (!bucket)
        g_hash_table_insert(view->shape->buckets, hash, bucket = g_new0(GQueue, 1));
    move_to(view, bucket);
}

/* Whatever the watch has passed, this view did not want. */
static void unpark(hf_view *view)
{
    hf_views *views = view->views;
    hf_shape *shape = g_steal_pointer(&view->shape);
    const GQueue *bucket = view->list;
    move_to(view, NULL);
    if (bucket->length == 0)
        g_hash_table_remove(shape->buckets, GUINT_TO_POINTER(hf_required_hash(view->selector)));
    if (g_hash_table_size(shape->buckets) == 0)
        g_hash_table_remove(views->shapes, shape->names);
    views->parked--;
    views->parked_with_selector -= view->selector != NULL;
    hf_scan_copy(&view->scan, &views->watch);
}

void hf_views_add(hf_views *views, hf_receiver *receiver)
{
    hf_selector *selector = receiver->selector;
    hf_view *view = g_hash_table_lookup(views->by_selector, text_of(selector));
    if (!view) {
        view = g_new(hf_view, 1);
        *view = (hf_view){.views = views,
                          .selector = selector ? hf_selector_ref(selector) : NULL,
                          .prefilter = hf_prefilter_of(selector),
                          .scan.returns_seen = views->returns.count,
                          .link.data = view};
        g_hash_table_insert(views->by_selector, (char *)text_of(selector), view);
    }
    if (view->receivers.length == 0)
        move_to(view, &views->searching);
    receiver->view = view;
    receiver->ticket = views->tickets++;
    receiver->link.data = receiver;
    g_queue_push_tail_link(&view->receivers, &receiver->link);
    views->receiver_count++;
}

void hf_views_remove(hf_receiver *receiver)
{
    hf_view *view = g_steal_pointer(&receiver->view);
    hf_views *views = view->views;
    g_queue_unlink(&view->receivers, &receiver->link);
    views->receiver_count--;
    if (view->receivers.length > 0)
        return;
    if (view->shape)
        unpark(view);
    move_to(view, &views->idle);
    if (views->idle.length > IDLE_VIEWS_KEPT) {
        hf_view *oldest = views->idle.head->data;
        move_to(oldest, NULL);
        g_hash_table_remove(views->by_selector, text_of(oldest->selector));
    }
}

GPtrArray *hf_views_receivers(const hf_views *views)
{
    GPtrArray *receivers = g_ptr_array_new();
    GHashTableIter at;
    g_hash_table_iter_init(&at, views->by_selector);
    for (void *view; g_hash_table_iter_next(&at, NULL, &view);) {
        for (GList *link = ((hf_view *)view)->receivers.head; link; link = link->next)
            g_ptr_array_add(receivers, link->data);
    }
    return receivers;
}

hf_receiver *hf_views_find_parked(const hf_views *views, const hf_queued *queued, int64_t *budget)
{
    if (!queued) {
        const hf_view *plain = g_hash_table_lookup(views->by_selector, text_of(NULL));
        return plain && plain->shape ? plain->receivers.head->data : NULL;
    }
    hf_receiver *best = NULL;
    GHashTableIter at;
    g_hash_table_iter_init(&at, views->shapes);
    for (void *value; g_hash_table_iter_next(&at, NULL, &value); *budget -= HF_COST_TEST) {
        const hf_shape *shape = value;
        const GQueue *bucket = g_hash_table_lookup(
            shape->buckets, GUINT_TO_POINTER(hf_offered_hash(shape->example, queued)));
        for (GList *link = bucket ? bucket->head : NULL; link; link = link->next) {
            const hf_view *view = link->data;
            hf_receiver *first = view->receivers.head->data;
            *budget -= bucket->length > CROWDED_BUCKET ? CROWDED_COST : HF_COST_GLANCE;
            if ((!best || first->ticket < best->ticket) &&
                hf_matches(view->selector, queued, budget))
                best = first;
        }
    }
    return best;
}
