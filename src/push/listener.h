/* listener.h: one listener at work. Loop thread only.
 *
 * It leases as many messages as its flow allows, pushes each once its lease is on disk, and settles
 * it as the flow rules. It lives while its tenant serves, and never changes: a new definition makes
 * a new listener, and the old one is halted and freed when its last push has ended. */
#pragma once

#include "access/access.h"
#include "push/agent.h"
#include "push/definition.h"

typedef struct hf_listener hf_listener;

/* What the listeners of a server share. */
typedef struct {
    hf_runtime *runtime;
    hf_network *network;
    hf_access *access;
    hf_roles keeper_roles;
    size_t messages, bytes; /* In flight. */
    size_t max_messages;    /* Past this, a listener takes more only when it has none in flight. */
    hf_task *on_idle;       /* Scheduled when a halted listener has nothing left in flight. */
} hf_listener_commons;

/* Takes definition, and borrows commons. */
hf_listener *hf_listener_new(hf_listener_commons *commons, hf_tenant *tenant,
                             hf_listener_definition *definition);
/* Breaks off its pushes, and puts their messages back. */
void hf_listener_free(hf_listener *listener);

/* It takes no more messages, tries none again, gives up its client id, and leaves its alert. */
void hf_listener_halt(hf_listener *listener);
bool hf_listener_is_idle(const hf_listener *listener);
void hf_listener_resolve_alert(hf_listener *listener);

/* Fails, and it takes no messages, unless whoever last put or changed it could still do so. */
bool hf_listener_check_keeper(hf_listener *listener, hf_err *err);
/* After a change to some user. It acts in its next step. */
void hf_listener_review_keeper(hf_listener *listener);

/* Fails with HF_E_QUOTA or HF_E_IN_USE if a listener of that definition could not have its
 * connection once old, which may be NULL, has been halted. */
bool hf_listener_check_connection(hf_tenant *tenant, const hf_listener_definition *definition,
                                  const hf_listener *old, hf_err *err);

const hf_listener_definition *hf_listener_definition_of(const hf_listener *listener);
/* The caller owns the result. */
json_object *hf_listener_status(const hf_listener *listener);
