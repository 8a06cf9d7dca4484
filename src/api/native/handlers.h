/* handlers.h: what the route table in native.c points to. openapi.json gives each one's contract.
 */
#pragma once

#include "http/call.h"

/* queues.c */
hf_handler hf_native_list_queues, hf_native_list_stores, hf_native_get_queue, hf_native_put_queue,
    hf_native_patch_queue, hf_native_delete_queue, hf_native_list_topics, hf_native_get_topic;
/* subscriptions.c */
hf_handler hf_native_list_subscriptions, hf_native_get_subscription, hf_native_put_subscription,
    hf_native_delete_subscription;
/* connections.c */
hf_handler hf_native_list_connections, hf_native_end_connection;
/* send.c and batch.c */
hf_handler hf_native_send, hf_native_put_entry, hf_native_add_entry, hf_native_send_batch;
/* apply.c */
hf_handler hf_native_apply;
/* import.c */
hf_handler hf_native_import;
/* receive.c and settle.c */
hf_handler hf_native_receive, hf_native_ack, hf_native_nack, hf_native_extend;
/* browse.c and lookup.c */
hf_handler hf_native_browse, hf_native_list_entries, hf_native_search, hf_native_list_history,
    hf_native_get_message, hf_native_get_body;
/* bulk.c and edit.c */
hf_handler hf_native_retry, hf_native_move, hf_native_replay, hf_native_purge,
    hf_native_delete_entry, hf_native_edit;
/* audit.c, alerts.c and metrics.c */
hf_handler hf_native_list_audit, hf_native_list_alerts, hf_native_get_metrics;
/* overview.c and errors.c */
hf_handler hf_native_get_overview, hf_native_list_errors;
/* listeners.c */
hf_handler hf_native_list_listeners, hf_native_get_listener, hf_native_put_listener,
    hf_native_patch_listener, hf_native_delete_listener;
/* users.c */
hf_handler hf_native_get_me, hf_native_list_users, hf_native_get_user, hf_native_put_user,
    hf_native_delete_user;
/* tokens.c */
hf_handler hf_native_create_token, hf_native_revoke_token;
/* tenants.c */
hf_handler hf_native_list_tenants, hf_native_put_tenant, hf_native_delete_tenant,
    hf_native_get_health;
/* cluster.c */
hf_handler hf_native_get_cluster;
/* backup.c */
hf_handler hf_native_get_backup, hf_native_get_tenant_backup;
/* openapi.c */
hf_handler hf_native_get_openapi;
