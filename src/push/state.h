/* state.h: a listener's insides, for listener.c, keeper.c, presence.c, delivery.c and status.c. */
#pragma once

#include "core/connection.h"
#include "core/receive.h"
#include "push/flow.h"
#include "push/listener.h"
#include "push/sender.h"

/* Of a schedule. */
typedef struct {
    bool active;
    int64_t next_us;
    uint64_t horizon;         /* The position of the first message that came too late for it. */
    GPtrArray *passed_over;   /* In a replay, the names of the origins that have refused. */
    int64_t refused_since_us; /* 0 once a run has met no such origin. */
} hf_run;

struct hf_listener {
    hf_listener_commons *commons;
    hf_runtime *runtime;
    hf_tenant *tenant;
    hf_listener_definition *definition;
    hf_sender **senders; /* One for each of its targets; NULL for those with no URL. */
    hf_flow flow;
    hf_run run;
    hf_task step, alarm;
    bool halted;

    hf_user *keeper; /* As last found fit; or NULL. */
    hf_actor actor;
    hf_connection *connection; /* If it is exclusive. */

    hf_policy policy;      /* The source's, as last seen. */
    hf_selector *selector; /* The user's, and the terms of a replay and of the run; or NULL. */
    hf_receiver receiver;
    hf_intake plan; /* That the receiver follows. */
    bool receiving;
    bool receiving_alone; /* Nothing was in flight when the receive began. */
    int64_t rest_until_us;

    GQueue taken;     /* Deliveries of the receive under way. */
    GQueue unsettled; /* All others. */
    size_t bytes;

    hf_err obstacle; /* Why it can take nothing, such as a missing or paused source; else HF_OK. */
    int64_t obstacle_since_us;
    bool alerting;
    uint64_t delivered, failed;
    int64_t last_delivered_us, last_failed_us;
    GString *last_error;
};

static inline void hf_listener_wake(hf_listener *listener)
{
    hf_task_yield(listener->runtime, &listener->step);
}

/* listener.c */

/* Leaves the dead letters of that queue out of the rest of the run. False if too many are. */
bool hf_listener_pass_over(hf_listener *listener, const char *origin);

/* presence.c */

/* Opens the connection of an exclusive listener, unless it has one that works. */
bool hf_listener_connect(hf_listener *listener, hf_err *err);
void hf_listener_disconnect(hf_listener *listener);

/* delivery.c */

/* The receiver's callback. */
void hf_delivery_take(hf_receiver *receiver, const hf_queued *queued, hf_receipt receipt);
/* Sends the taken messages on their way. */
void hf_deliveries_launch(hf_listener *listener);
/* Ends those that wait to be tried again. */
void hf_deliveries_cut_short(hf_listener *listener);
/* Settles those that the flow has ruled on. */
void hf_deliveries_settle(hf_listener *listener, int64_t now_us);
/* Puts all back. Only once the sender is gone. */
void hf_deliveries_abandon(hf_listener *listener);

/* status.c */

void hf_listener_note_error(hf_listener *listener, hf_bytes error, int64_t now_us);
/* Raises or resolves its alert. */
void hf_listener_review(hf_listener *listener, int64_t now_us);
