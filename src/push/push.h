/* push.h: listeners, which push from a queue, a store or a topic to a URL or to another
 * destination, and the alert webhook. Loop thread only. Changes follow the rules in core/tenant.h.
 */
#pragma once

#include "access/access.h"
#include "push/agent.h"
#include "push/definition.h"

#include <uv.h>

enum { HF_MAX_LISTENERS = 1000 }; /* In a tenant. */

typedef struct hf_push hf_push;

/* Everything pointed to is borrowed, and outlives the result. */
typedef struct {
    uv_loop_t *loop;
    hf_broker *broker;
    hf_access *access;                    /* NULL where there are no users. */
    hf_roles keeper_roles;                /* A listener runs while its keeper has one of these. */
    const GArray *deny_list;              /* See deny.h. */
    const hf_push_format *const *formats; /* The dialects'. Ends with NULL, or is NULL. */
    size_t max_connections;               /* Outgoing; 0 for no limit. */
    const char *alert_url, *alert_secret; /* Either may be NULL. */
} hf_push_conf;

/* Becomes the broker's observer, and starts the stored listeners in the next turn. */
hf_push *hf_push_new(const hf_push_conf *conf, hf_err *err);
/* Takes no more messages. Keep the loop turning until hf_push_is_stopped: when the pushes in flight
 * have been settled, or a few seconds have passed. */
void hf_push_stop(hf_push *push);
bool hf_push_is_stopped(const hf_push *push);
/* Before the broker closes. Puts back whatever is still in flight. */
void hf_push_free(hf_push *push);

/* For hf_inquiry_start. */
hf_network *hf_push_network(const hf_push *push);

/* Creates or replaces the listener from fields, which it checks: an unknown field, a missing source
 * or a destination beyond the actor's reach is refused. */
bool hf_listener_put(hf_push *push, hf_tenant *tenant, hf_bytes name, json_object *fields,
                     const hf_actor *actor, bool *created, hf_err *err);
/* What hf_listener_put would make of fields, or why it would refuse them. Changes nothing. The
 * caller owns the result. */
hf_listener_definition *hf_listener_rehearse(hf_push *push, hf_tenant *tenant, hf_bytes name,
                                             json_object *fields, const hf_actor *actor,
                                             hf_err *err);

/* Several listeners, each at most once, as part of hf_change_together. */
typedef struct hf_listener_plan hf_listener_plan;

/* Before the rehearsal. The caller owns the result. */
hf_listener_plan *hf_listener_plan_new(hf_push *push, hf_tenant *tenant, const hf_actor *actor);
void hf_listener_plan_free(hf_listener_plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_listener_plan, hf_listener_plan_free)
/* In the rehearsal: checks the listener, and adds it unless it is that way already. The result is
 * borrowed. */
const hf_listener_definition *hf_listener_plan_add(hf_listener_plan *plan, hf_bytes name,
                                                   json_object *fields, hf_err *err);
/* Last in the rehearsal: checks that they make no cycle. If they do, *culprit borrows the name of
 * the one that closes it. */
bool hf_listener_plan_check(const hf_listener_plan *plan, const char **culprit, hf_err *err);
/* In earnest. Empties plan. */
bool hf_listener_plan_put(hf_listener_plan *plan, hf_err *err);

/* Changes only the fields that are named, so that secrets need not be given again. */
bool hf_listener_change(hf_push *push, hf_tenant *tenant, hf_bytes name, json_object *fields,
                        const hf_actor *actor, hf_err *err);
/* The subscription of a listener on a topic goes with it, and so do its messages. */
bool hf_listener_delete(hf_push *push, hf_tenant *tenant, hf_bytes name, const hf_actor *actor,
                        hf_err *err);
/* Deletes a queue or a declared topic with its messages, and the listeners within the actor's reach
 * that take from it or from a subscription to it. If the journal refuses, some may be gone. */
bool hf_listeners_delete_source(hf_push *push, hf_tenant *tenant, hf_queue *queue,
                                const hf_actor *actor, hf_err *err);

/* Whoever may reach it. */
bool hf_listener_exists(hf_push *push, hf_tenant *tenant, hf_bytes name);
/* Borrowed until a listener changes. Fails as the next does. */
const hf_listener_definition *hf_listener_get(hf_push *push, hf_tenant *tenant, hf_bytes name,
                                              const hf_actor *actor, hf_err *err);
/* Its name, its settings without any secret, and its `status`. Fails with HF_E_NO_LISTENER, as it
 * does for one beyond the actor's reach. The caller owns the result. */
json_object *hf_listener_describe(hf_push *push, hf_tenant *tenant, hf_bytes name,
                                  const hf_actor *actor, hf_err *err);
typedef struct {
    const char *listener; /* Borrowed until control returns to the loop. */
    bool takes;           /* From the queue; otherwise it forwards to it. */
} hf_queue_use;

/* The hf_queue_use of each listener within the actor's reach that names the queue. The caller owns
 * the result. */
GArray *hf_listeners_using(hf_push *push, hf_tenant *tenant, const char *queue,
                           const hf_actor *actor);
/* The first listener's name that sorts after `after`, or NULL. "" starts from the first. */
const char *hf_listener_next(hf_tenant *tenant, const char *after);
