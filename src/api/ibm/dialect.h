/* dialect.h: what the files of the IBM MQ dialect share. */
#pragma once

#include "api/spool.h"
#include "core/message.h"

#define HF_IBM_PREFIX "/ibmmq/rest"
#define HF_IBM_INSTALLATION "Holdfast"
#define HF_IBM_COOKIE "LtpaToken2"
#define HF_IBM_JSON "application/json; charset=utf-8"

#define HF_IBM_MESSAGE_ID "ibm-mq-md-messageId"
#define HF_IBM_CORRELATION_ID "ibm-mq-md-correlationId"
#define HF_IBM_EXPIRY "ibm-mq-md-expiry"
#define HF_IBM_PERSISTENCE "ibm-mq-md-persistence"
#define HF_IBM_PRIORITY "ibm-mq-md-priority"
#define HF_IBM_REPLY_TO "ibm-mq-md-replyTo"

/* Any one of these makes an MQWebUser. */
enum { HF_IBM_MESSAGING_ROLES = HF_ROLE_SEND | HF_ROLE_RECEIVE | HF_ROLE_READ | HF_ROLE_PAYLOAD };

/* Version 3 added prefixed ids, application correlation ids, priorities and properties. */
typedef enum { HF_IBM_V1 = 1, HF_IBM_V2, HF_IBM_V3 } hf_ibm_version;

static inline hf_ibm_version hf_ibm_call_version(const hf_call *call)
{
    return *(const hf_ibm_version *)hf_call_route(call)->data;
}

/* request.c */

/* The check against cross-site request forgery: a browser cannot add the header unasked. */
bool hf_ibm_check_csrf(hf_call *call, hf_err *err);
/* hf_call_queue, except that a name that no queue can have is a bad request. */
hf_queue *hf_ibm_queue(const hf_call *call, hf_err *err);
/* The query parameter called name in any letter case, so that a slip cannot drop a filter. Leaves
 * *value absent if there is none, and fails if there are two that differ. */
bool hf_ibm_query(const hf_call *call, const char *name, hf_bytes *value, hf_err *err);
/* Leaves *value as it is if the parameter is absent. */
bool hf_ibm_query_integer(const hf_call *call, const char *name, int64_t min, int64_t *value,
                          hf_err *err);
/* The caller owns the result. */
json_object *hf_ibm_json_body(const hf_call *call, hf_err *err);

/* reply.c */

/* hf_reply with the language that all answers name. */
void hf_ibm_reply(hf_call *call, int status, const char *content_type, hf_bytes body);
/* The same for a messaging call, whose answer also names the queue manager. */
void hf_ibm_reply_resolved(hf_call *call, int status, const char *content_type, hf_bytes body);
/* 200, with the JSON in spool. */
void hf_ibm_reply_spooled(hf_spool *spool);
/* Takes item, and answers {name: [item]}. */
void hf_ibm_reply_item(hf_call *call, int status, const char *name, json_object *item);

/* errors.c */

/* IBM has no way to mark a message as damaged, so meeting one fails the call. */
bool hf_ibm_check_intact(const hf_queued *queued, hf_err *err);
void hf_ibm_refuse(hf_call *call, const hf_err *failure);

enum { HF_IBM_REASON_EXISTS = 4001 };

/* IBM's reason code, or 0. A conflict is one thing when creating, and another when deleting. */
int hf_ibm_reason(hf_code code, bool creating);

/* put.c, get.c, list.c and login.c */

hf_handler hf_ibm_put, hf_ibm_publish;
hf_handler hf_ibm_browse, hf_ibm_take;
hf_handler hf_ibm_list;
hf_handler hf_ibm_log_in, hf_ibm_describe_user, hf_ibm_log_out;

/* admin.c and mqsc.c */

hf_handler hf_ibm_get_installation, hf_ibm_get_managers;
hf_handler hf_ibm_get_queues, hf_ibm_create_queue, hf_ibm_alter_queue, hf_ibm_delete_queue;
hf_handler hf_ibm_run_mqsc;
