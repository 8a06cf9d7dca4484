/* handlers.h: what the routes in oracle.c lead to. Where one serves both queues and topics, the
 * route's operation has the kind. */
#pragma once

#include "api/oracle/dialect.h"

hf_oracle_handler hf_oracle_get_mii, hf_oracle_set_mii;

hf_oracle_handler hf_oracle_put_connection, hf_oracle_update_connection;
hf_oracle_handler hf_oracle_put_session, hf_oracle_change_session;
hf_oracle_handler hf_oracle_put_producer, hf_oracle_update_producer, hf_oracle_send;
hf_oracle_handler hf_oracle_put_consumer, hf_oracle_receive, hf_oracle_cancel_receive;
hf_oracle_handler hf_oracle_put_browser, hf_oracle_get_browser, hf_oracle_browse;
hf_oracle_handler hf_oracle_delete_connection, hf_oracle_delete_session, hf_oracle_delete_producer,
    hf_oracle_delete_consumer, hf_oracle_delete_browser;

hf_oracle_handler hf_oracle_put_destination, hf_oracle_describe_destination,
    hf_oracle_list_destinations, hf_oracle_delete_destination;
hf_oracle_handler hf_oracle_add_temporary, hf_oracle_get_temporary, hf_oracle_list_temporaries,
    hf_oracle_delete_temporary;
hf_oracle_handler hf_oracle_list_subscriptions, hf_oracle_get_subscription, hf_oracle_unsubscribe;

hf_oracle_handler hf_oracle_put_listener, hf_oracle_get_listener, hf_oracle_list_listeners,
    hf_oracle_delete_listener;

hf_oracle_handler hf_oracle_list_contexts, hf_oracle_get_context, hf_oracle_get_usage,
    hf_oracle_get_version;

static inline hf_kind hf_oracle_route_kind(const hf_oracle_request *request)
{
    return ((const hf_oracle_operation *)hf_call_route(request->call)->data)->kind;
}

/* The values of ackMode, by hf_ack_mode. Ends with NULL. */
extern const char *const hf_oracle_ack_modes[];
