/* push.h: listeners, which push from a queue or a store to a URL or to another destination, and the
 * alert webhook. Loop thread only. Changes follow the rules in core/tenant.h. */
#pragma once

#include "core/broker.h"

typedef struct hf_push hf_push;

/* Creates or replaces the listener from fields, which it checks: an unknown field, a missing source
 * or a destination beyond the actor's reach is refused. */
bool hf_listener_put(hf_push *push, hf_tenant *tenant, hf_bytes name, json_object *fields,
                     const hf_actor *actor, bool *created, hf_err *err);
/* Changes only the fields that are named, so that secrets need not be given again. */
bool hf_listener_change(hf_push *push, hf_tenant *tenant, hf_bytes name, json_object *fields,
                        const hf_actor *actor, hf_err *err);
bool hf_listener_delete(hf_push *push, hf_tenant *tenant, hf_bytes name, const hf_actor *actor,
                        hf_err *err);

/* Its name, its settings without any secret, and its `status`. Fails with HF_E_NO_LISTENER, as it
 * does for one beyond the actor's reach. The caller owns the result. */
json_object *hf_listener_describe(hf_push *push, hf_tenant *tenant, hf_bytes name,
                                  const hf_actor *actor, hf_err *err);
/* The first listener's name that sorts after `after`, or NULL. "" starts from the first. */
const char *hf_listener_next(hf_tenant *tenant, const char *after);
