/* objects.h: the named things in a messaging context. Each sort has names of its own. An object
 * ends with its parent: a session with its connection, and the others with their session. */
#pragma once

#include "api/oracle/context.h"
#include "core/consumer.h"

typedef enum {
    HF_SORT_CONNECTION,
    HF_SORT_SESSION,
    HF_SORT_PRODUCER,
    HF_SORT_CONSUMER,
    HF_SORT_BROWSER
} hf_oracle_sort;

typedef struct hf_oracle_object hf_oracle_object;
struct hf_oracle_object {
    hf_oracle_sort sort;
    hf_bytes name;
    hf_oracle_context *context;
    hf_oracle_object *parent;
    GQueue children;
    GList link; /* Among its parent's children, or the context's connections. */

    hf_destination destination; /* Its name is absent for a producer that has none. */
    hf_bytes selector, subscription;
    /* A consumer's or browser's that wait; a session's whose replies are on their way. */
    GQueue receives;

    union {
        struct {
            hf_connection *core;
            hf_user_actor actor;
            char *peer;
        } connection;
        struct {
            hf_session *core;
            hf_ack_mode mode;
        } session;
        struct hf_oracle_defaults {
            int64_t ttl_ms; /* 0 for "maximum". */
            bool non_persistent, message_id_enabled;
        } producer;
        struct {
            hf_consumer *core;
            bool no_local;
        } consumer; /* Or a browser. */
    };
};

/* Under the name in the request's path. The caller gives it its core, or else closes it. */
hf_oracle_object *hf_oracle_add(hf_oracle_request *request, hf_oracle_sort sort,
                                hf_oracle_object *parent);
/* Gives a copy to an object that has none. Fails if that is more than contexts may hold. */
bool hf_oracle_keep_selector(hf_oracle_request *request, hf_oracle_object *object,
                             hf_bytes selector);
/* Frees it and its descendants. Their waiting receives end with no message. */
void hf_oracle_close(hf_oracle_object *object, hf_departure departure);
/* For the destination's name and the subscription, which the object frees. */
hf_bytes hf_oracle_copy(hf_bytes text);

/* These fail too if its connection has broken. */

/* The one that the request's path names. */
hf_oracle_object *hf_oracle_named(hf_oracle_request *request, hf_oracle_sort sort);
/* The one that the parameter "connection" or "session" names. */
hf_oracle_object *hf_oracle_given(hf_oracle_request *request, hf_oracle_sort sort,
                                  hf_oracle_key missing);
bool hf_oracle_check_unbroken(hf_oracle_request *request, const hf_oracle_object *object);

/* Receives. */

/* The callbacks of a core consumer whose context is the object. */
void hf_oracle_on_delivered(void *context, const hf_queued *queued, hf_receipt receipt);
void hf_oracle_on_finished(void *context, size_t delivered, const hf_err *failure);
/* Ends those that wait on object or on its descendants, with no message. */
void hf_oracle_interrupt(hf_oracle_object *object);
/* Those of a session that is about to close no longer report to it. */
void hf_oracle_disown_receives(hf_oracle_object *session);
