/* listener.h: one listener at work. Loop thread only.
 *
 * It leases as many messages as its flow allows, pushes each once its lease is on disk, and settles
 * it as the flow rules. It lives while its tenant serves, and never changes: a new definition makes
 * a new listener, and the old one is halted and freed when its last push has ended. */
#pragma once

#include "core/tenant.h"
#include "push/agent.h"
#include "push/definition.h"

typedef struct hf_listener hf_listener;

/* What the listeners of a server share. */
typedef struct {
    hf_runtime *runtime;
    hf_network *network;
    size_t messages, bytes; /* In flight. */
    hf_task *on_idle;       /* Scheduled when a halted listener has nothing left in flight. */
} hf_listener_commons;

/* Takes definition, and borrows commons. */
hf_listener *hf_listener_new(hf_listener_commons *commons, hf_tenant *tenant, const char *name,
                             hf_listener_definition *definition);
/* Breaks off its pushes, and puts their messages back. */
void hf_listener_free(hf_listener *listener);

/* It takes no more messages, and leaves its alert as it is. */
void hf_listener_halt(hf_listener *listener);
bool hf_listener_is_idle(const hf_listener *listener);
void hf_listener_resolve_alert(hf_listener *listener);

const hf_listener_definition *hf_listener_definition_of(const hf_listener *listener);
/* The caller owns the result. */
json_object *hf_listener_status(const hf_listener *listener);
