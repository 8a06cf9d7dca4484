/* deadline.h: time-outs for many connections, at a constant cost each. All the deadlines in a list
 * are equally long, so the one renewed last is due last, and the list needs no sorting. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    GQueue queue;
    int64_t length_ms;
} hf_deadline_list;

/* Embed it, zeroed. */
typedef struct {
    hf_deadline_list *list; /* NULL unless it is running. */
    GList link;
    int64_t due_ms;
} hf_deadline;

static inline void hf_deadline_cancel(hf_deadline *deadline)
{
    if (deadline->list)
        g_queue_unlink(&deadline->list->queue, &deadline->link);
    deadline->list = NULL;
}

static inline void hf_deadline_renew(hf_deadline *deadline, hf_deadline_list *list, int64_t now_ms)
{
    hf_deadline_cancel(deadline);
    *deadline = (hf_deadline){list, {.data = deadline}, now_ms + list->length_ms};
    g_queue_push_tail_link(&list->queue, &deadline->link);
}

/* Cancels and returns one that is due, or NULL. */
static inline hf_deadline *hf_deadline_take_due(hf_deadline_list *list, int64_t now_ms)
{
    hf_deadline *first = g_queue_peek_head(&list->queue);
    if (!first || first->due_ms > now_ms)
        return NULL;
    hf_deadline_cancel(first);
    return first;
}
