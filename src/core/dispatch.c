/* Receives. One task for each queue hands ready messages to receivers, first to those who were
 * waiting and then to those still searching. It runs before the turn's commit, so the lease for a
 * waiting receiver rides in the same batch as the send. */
#include "core/content.h"
#include "core/failure.h"
#include "core/lines.h"
#include "core/state.h"
#include "core/view.h"

#include <inttypes.h>

/* Testing messages against the parked selectors is rationed, so that thousands of selectors that no
 * index can narrow slow their own receivers and not the senders. An idle loop turns quickly, and so
 * gives them all of its time. */
enum { TESTING_PER_TURN = HF_SLICE / 50, TESTING_PER_MESSAGE = 20 * HF_COST_TEST };

struct hf_dispatcher {
    hf_queue *queue;
    hf_views views;
    hf_task task;
    int64_t testing_credit;
    GQueue claiming; /* The receivers that have claims. */
    GQueue ripe;     /* Tasks of parked receivers that have a message, or no more time. */
};

typedef enum { GO_ON, CAUGHT_UP, WAIT } step;

typedef struct {
    hf_dispatcher *dispatcher;
    hf_tenant *tenant;
    int64_t now_ms;
    int64_t budget;
} slice;

static hf_dispatcher *dispatcher_of(const hf_receiver *receiver)
{
    return HF_OWNER(receiver->view->views, hf_dispatcher, views);
}

static void report(hf_task *task)
{
    hf_receiver *receiver = HF_OWNER(task, hf_receiver, task);
    g_autofree hf_err *failure = g_steal_pointer(&receiver->failure);
    receiver->finished(receiver, failure);
}

static void detach(hf_receiver *receiver)
{
    if (receiver->claims)
        g_queue_unlink(&dispatcher_of(receiver)->claiming, &receiver->claiming);
    hf_views_remove(receiver);
}

static void finish(hf_receiver *receiver, const hf_err *failure)
{
    hf_runtime *runtime = dispatcher_of(receiver)->queue->tenant->runtime;
    detach(receiver);
    receiver->failure = failure ? g_memdup2(failure, sizeof *failure) : NULL;
    receiver->task.run = report;
    hf_task_soon(runtime, &receiver->task);
}

/* A receiver that has messages gets them, and meets the obstacle next time. */
static step turn_away(hf_receiver *receiver, const hf_err *obstacle)
{
    if (obstacle->code == HF_E_AGAIN)
        return WAIT;
    finish(receiver, receiver->messages > 0 ? NULL : obstacle);
    return GO_ON;
}

static void stop_waiting(hf_receiver *receiver)
{
    receiver->patient = false;
    if (receiver->view->shape)
        hf_task_park(&receiver->task, &dispatcher_of(receiver)->ripe);
    else
        hf_task_cancel(&receiver->task);
}

static step dead_letter_damaged(slice *work, const hf_entry *entry, const hf_err *cause)
{
    hf_err err;
    size_t bytes =
        hf_failure_bytes(work->tenant, entry, sizeof cause->message) + HF_QUEUE_RECORD_BYTES;
    if (!hf_tenant_reserve(work->tenant, HF_CLAIM_DRAIN, bytes, &err))
        return WAIT;
    hf_fail_damaged(work->tenant, entry, cause);
    return GO_ON;
}

static bool suits(const hf_receiver *receiver, const hf_queued *queued, hf_err *err)
{
    if (queued->damaged && (receiver->text_only || receiver->intact_only))
        return hf_wrap(err, "message %" PRIu64 " of queue '%s'", queued->id, queued->queue);
    size_t bytes = queued->body_size + queued->message.properties.size;
    if (receiver->max_message_bytes && bytes > receiver->max_message_bytes)
        return hf_fail(err, HF_E_TOO_LARGE,
                       "message %" PRIu64 " of queue '%s' has %zu bytes, and the consumer takes "
                       "at most %zu; it stays on the queue",
                       queued->id, queued->queue, bytes, receiver->max_message_bytes);
    if (!receiver->text_only || queued->message.kind == HF_BODY_TEXT)
        return true;
    return hf_fail(err, HF_E_WRONG_KIND,
                   "message %" PRIu64 " of queue '%s' is of kind '%s', and only text can be "
                   "received this way; it stays on the queue",
                   queued->id, queued->queue, hf_body_kind_name(queued->message.kind));
}

/* Unless it has to wait, either the entry leaves the ready set or the receiver leaves its view. */
static step offer(slice *work, hf_receiver *receiver, const hf_entry *entry)
{
    hf_tenant *tenant = work->tenant;
    hf_record record = hf_entry_record(tenant, entry);
    bool alone = record.message.suspect;
    if ((alone && receiver->messages > 0) ||
        (receiver->admits && !receiver->admits(receiver, work->dispatcher->queue, alone))) {
        finish(receiver, NULL);
        return GO_ON;
    }
    hf_err err;
    hf_queued queued;
    if (!hf_tenant_reserve(tenant, HF_CLAIM_DRAIN, hf_message_record_bytes(&record.message), &err))
        return turn_away(receiver, &err);
    unsigned details = HF_WITH_BODY | (receiver->with_attempts ? HF_WITH_ATTEMPTS : 0);
    if (hf_content_load(tenant, entry, details, &queued, &work->budget, &err) == HF_NOT_YET)
        return WAIT;
    if (queued.damaged && hf_can_dead_letter(tenant, entry))
        return dead_letter_damaged(work, entry, &err);
    if (!suits(receiver, &queued, &err)) {
        work->dispatcher->queue->refused_id = entry->id;
        hf_review_soon(work->dispatcher->queue);
        return turn_away(receiver, &err);
    }

    record.message.envelope_bytes = tenant->workspace.envelope_bytes;
    record.message.lease = hf_journal_next_id_at(tenant->journal, work->now_ms);
    record.message.due_ms = hf_lease_end_ms(work->dispatcher->queue, receiver->lease_ms);
    queued.state = HF_LEASED;
    queued.due_ms = record.message.due_ms;
    receiver->deliver(receiver, &queued, (hf_receipt){entry->id, record.message.lease});
    hf_tenant_write(tenant, &record);
    work->dispatcher->queue->traffic.delivered++;
    work->budget -= HF_COST_VISIT + HF_COST_CHANGE;

    receiver->bytes += entry->content_size;
    if (++receiver->messages == receiver->max_messages || alone ||
        receiver->bytes >= HF_RECEIVE_FULL_BYTES)
        finish(receiver, NULL);
    else
        stop_waiting(receiver);
    return GO_ON;
}

/* Finds who is to have entry: the first receiver of view or, if view is NULL, a parked one. Returns
 * false if that dealt with the entry or has to wait, and says which in *result. */
static bool find_taker(slice *work, const hf_view *view, const hf_entry *entry, hf_receiver **taker,
                       step *result)
{
    const hf_views *views = &work->dispatcher->views;
    *taker = NULL;
    if (hf_entry_has_expired(entry, work->now_ms) ||
        (view && !hf_prefilter_admits(&view->prefilter, work->tenant, entry)))
        return true;

    hf_queued queued;
    const hf_queued *known = NULL;
    if (view ? view->selector != NULL : views->parked_with_selector > 0) {
        hf_err cause;
        hf_content_state content =
            hf_content_load(work->tenant, entry, view ? view->prefilter.details : HF_WITH_ATTEMPTS,
                            &queued, &work->budget, &cause);
        if (content == HF_NOT_YET || (queued.damaged && hf_can_dead_letter(work->tenant, entry))) {
            *result = content == HF_NOT_YET ? WAIT : dead_letter_damaged(work, entry, &cause);
            return false;
        }
        known = &queued;
    }
    if (!view)
        *taker = hf_views_find_parked(views, known, &work->dispatcher->testing_credit);
    else if (hf_matches(view->selector, known, &work->budget))
        *taker = view->receivers.head->data;
    return true;
}

static bool can_go_on(const slice *work, const hf_view *view)
{
    return work->budget > 0 && (view || work->dispatcher->testing_credit > 0);
}

static void earn_testing(hf_dispatcher *dispatcher, int64_t credit)
{
    dispatcher->testing_credit = MIN(dispatcher->testing_credit + credit, HF_SLICE);
}

/* Scans until it has dealt with one message, which may end view. */
static step serve_one(slice *work, hf_view *view)
{
    hf_views *views = &work->dispatcher->views;
    hf_scanning at =
        hf_scan_resume(view ? &view->scan : &views->watch, &views->returns, &work->tenant->index,
                       &work->dispatcher->queue->in_state[HF_READY]);
    for (; at.entry; hf_scan_pass(&at), work->budget -= HF_COST_GLANCE) {
        hf_receiver *taker = NULL;
        step result = GO_ON;
        if (!can_go_on(work, view) || !find_taker(work, view, at.entry, &taker, &result))
            return result;
        if (taker)
            return offer(work, taker, at.entry);
    }
    return CAUGHT_UP;
}

/* A selector that names an id needs no scan. */
static step serve_by_id(slice *work, hf_view *view)
{
    const hf_entry *entry = hf_entry_with_id(&work->tenant->index, view->prefilter.id);
    if (!entry || entry->queue_slot != work->dispatcher->queue->slot || entry->state != HF_READY)
        return CAUGHT_UP;
    hf_receiver *taker = NULL;
    step result = GO_ON;
    if (!find_taker(work, view, entry, &taker, &result))
        return result;
    return taker ? offer(work, taker, entry) : CAUGHT_UP;
}

/* Nothing more is ready for view: it parks, with those of its receivers that will wait. */
static void end_search(hf_view *view)
{
    for (GList *link = view->receivers.head, *next; link; link = next) {
        hf_receiver *receiver = link->data;
        next = link->next;
        if (!receiver->patient)
            finish(receiver, NULL);
    }
    if (view->receivers.length > 0)
        hf_view_park(view);
}

static step serve_parked(slice *work)
{
    hf_dispatcher *dispatcher = work->dispatcher;
    step result = GO_ON;
    earn_testing(dispatcher, TESTING_PER_TURN);
    while (result == GO_ON && can_go_on(work, NULL) && dispatcher->views.parked > 0)
        result = serve_one(work, NULL);
    if (dispatcher->views.parked == 0)
        result = CAUGHT_UP;

    /* "Nothing" is an answer only once every ready message has been considered. */
    for (GList *link = dispatcher->ripe.head, *next; link; link = next) {
        hf_receiver *receiver = HF_OWNER(link->data, hf_receiver, task);
        next = link->next;
        if (result == CAUGHT_UP || receiver->messages > 0)
            finish(receiver, NULL);
    }
    return result;
}

/* Views take turns, so that a long search delays no other. */
static step serve_searching(slice *work)
{
    GQueue *searching = &work->dispatcher->views.searching;
    for (guint waiting = 0; searching->length > waiting;) {
        if (work->budget <= 0)
            return GO_ON;
        hf_view *view = searching->head->data;
        g_queue_push_tail_link(searching, g_queue_pop_head_link(searching));
        step result = view->prefilter.has_id ? serve_by_id(work, view) : serve_one(work, view);
        waiting = result == WAIT ? waiting + 1 : 0;
        if (result == CAUGHT_UP)
            end_search(view);
    }
    return searching->length > 0 ? WAIT : CAUGHT_UP;
}

/* Offers the receiver the next message of each line that its transaction has taken from. */
static step serve_claims(slice *work, hf_receiver *receiver)
{
    for (GList *link = receiver->claims->open.head, *next; link && receiver->view; link = next) {
        const hf_entry *entry = hf_lines_next_claimed(link, work->dispatcher->queue);
        hf_receiver *taker = NULL;
        step result = GO_ON;
        next = link->next;
        if (entry && find_taker(work, receiver->view, entry, &taker, &result) && taker)
            result = offer(work, receiver, entry);
        if (result == WAIT)
            return WAIT;
    }
    return CAUGHT_UP;
}

static step serve_claiming(slice *work)
{
    GList *link = work->dispatcher->queue->lines ? work->dispatcher->claiming.head : NULL;
    for (GList *next; link; link = next) {
        next = link->next;
        if (serve_claims(work, link->data) == WAIT)
            return WAIT;
    }
    return CAUGHT_UP;
}

static void dispatch(hf_task *task)
{
    hf_dispatcher *dispatcher = HF_OWNER(task, hf_dispatcher, task);
    hf_tenant *tenant = dispatcher->queue->tenant;
    if (dispatcher->queue->regrouping)
        return;
    slice work = {dispatcher, tenant, hf_now_ms(tenant->runtime), HF_SLICE};
    if (serve_claiming(&work) == WAIT) {
        hf_tenant_retry_later(tenant, task);
        return;
    }
    step parked = serve_parked(&work);
    work.budget = HF_SLICE;
    step searching = serve_searching(&work);
    if (parked == GO_ON || searching == GO_ON)
        hf_task_yield(tenant->runtime, task);
    else if (parked == WAIT || searching == WAIT)
        hf_tenant_retry_later(tenant, task);
}

void hf_dispatch_wake(hf_queue *queue)
{
    if (hf_dispatch_receiver_count(queue) > 0)
        hf_task_soon(queue->tenant->runtime, &queue->dispatcher->task);
}

void hf_dispatch_notice(hf_queue *queue, hf_rank rank)
{
    hf_dispatcher *dispatcher = queue->dispatcher;
    if (!dispatcher)
        return;
    hf_returns_note(&dispatcher->views.returns, rank);
    earn_testing(dispatcher, TESTING_PER_MESSAGE);
    hf_dispatch_wake(queue);
}

static void on_time_up(hf_task *task)
{
    hf_receiver *receiver = HF_OWNER(task, hf_receiver, task);
    hf_dispatcher *dispatcher = dispatcher_of(receiver);
    stop_waiting(receiver);
    hf_task_soon(dispatcher->queue->tenant->runtime, &dispatcher->task);
}

bool hf_receive_check_public(const hf_queue *queue, hf_err *err)
{
    return !queue->temporary ||
           hf_fail(err, HF_E_IN_USE,
                   "queue '%s' is temporary: only the connection that made it can receive",
                   queue->name);
}

bool hf_receive(hf_queue *queue, hf_receiver *receiver, hf_err *err)
{
    if (receiver->max_messages < 1 || receiver->max_messages > HF_MAX_RECEIVE_MESSAGES)
        return hf_fail(err, HF_E_INVALID, "a receive can take from 1 to %d messages",
                       HF_MAX_RECEIVE_MESSAGES);
    if ((receiver->lease_ms != HF_LEASE_HELD && !hf_check_lease_ms(receiver->lease_ms, err)) ||
        !hf_queue_check_delivery(queue, err) ||
        (!receiver->claims && !hf_receive_check_public(queue, err)))
        return false;
    if (!queue->dispatcher) {
        queue->dispatcher = g_new(hf_dispatcher, 1);
        *queue->dispatcher = (hf_dispatcher){.queue = queue, .task.run = dispatch};
        hf_views_init(&queue->dispatcher->views);
    }

    hf_views_add(&queue->dispatcher->views, receiver);
    receiver->claiming.data = receiver;
    if (receiver->claims)
        g_queue_push_tail_link(&queue->dispatcher->claiming, &receiver->claiming);
    receiver->messages = receiver->bytes = 0;
    receiver->patient = true;
    receiver->task.run = on_time_up;
    if (receiver->wait_ms > 0)
        hf_task_after(queue->tenant->runtime, &receiver->task,
                      MIN(receiver->wait_ms, HF_MAX_DURATION_MS));
    else
        stop_waiting(receiver);
    hf_task_soon(queue->tenant->runtime, &queue->dispatcher->task);
    return true;
}

void hf_receive_cancel(hf_receiver *receiver)
{
    if (receiver->view)
        detach(receiver);
    hf_task_cancel(&receiver->task);
    g_clear_pointer(&receiver->failure, g_free);
}

void hf_dispatch_interrupt(hf_queue *queue, const hf_err *reason)
{
    hf_dispatcher *dispatcher = g_steal_pointer(&queue->dispatcher);
    if (!dispatcher)
        return;
    g_autoptr(GPtrArray) receivers = hf_views_receivers(&dispatcher->views);
    for (guint i = 0; i < receivers->len; i++)
        finish(receivers->pdata[i], reason);
    hf_task_cancel(&dispatcher->task);
    hf_views_clear(&dispatcher->views);
    g_free(dispatcher);
}

size_t hf_dispatch_receiver_count(const hf_queue *queue)
{
    return queue->dispatcher ? queue->dispatcher->views.receiver_count : 0;
}
