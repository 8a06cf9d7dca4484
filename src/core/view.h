/* view.h: a queue's receivers, grouped by selector.
 *
 * A view first searches the backlog with a scan of its own. When nothing is left to match, it
 * parks. Parked views share one scan, the watch, and are filed by the values that their selectors
 * require: so a new message is read once and tested against the few that could want it, however
 * many wait. A view that loses its last receiver is kept for a while, so that the next need not
 * search again. */
#pragma once

#include "core/match.h"
#include "core/receive.h"
#include "core/scan.h"

typedef struct hf_shape hf_shape;

typedef struct {
    GHashTable *by_selector; /* Text to view; owns them. */
    GQueue searching, idle;
    GHashTable *shapes; /* The parked views. */
    size_t parked, parked_with_selector;
    hf_scan watch;
    hf_returns returns;
    size_t receiver_count;
    uint64_t tickets;
} hf_views;

struct hf_view {
    hf_views *views;
    hf_selector *selector;
    hf_prefilter prefilter;
    hf_scan scan;
    GQueue receivers; /* Longest waiting first. */
    GQueue *list;     /* The one that it is in. */
    GList link;
    hf_shape *shape; /* While parked. */
};

void hf_views_init(hf_views *views);
/* Only when it has no receivers. */
void hf_views_clear(hf_views *views);

/* Sets receiver->view. */
void hf_views_add(hf_views *views, hf_receiver *receiver);
/* May free the receiver's view. */
void hf_views_remove(hf_receiver *receiver);
/* The caller owns the array. */
GPtrArray *hf_views_receivers(const hf_views *views);

/* A searching view has passed every ready message. */
void hf_view_park(hf_view *view);
/* Of the parked views' receivers that queued matches, the longest waiting; NULL if there is none.
 * queued may be NULL, for a message that only a view without a selector can take. */
hf_receiver *hf_views_find_parked(const hf_views *views, const hf_queued *queued, int64_t *budget);
