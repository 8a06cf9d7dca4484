/* dialect.h: a request to Oracle Messaging Cloud's REST API, as its handlers see it.
 *
 * Before a handler runs, the frame has collected the parameters, found or made the messaging
 * context, checked its anti-CSRF token, added its headers to the reply and chosen the format. A
 * handler adds headers of its own only once it cannot fail. The rules in http/call.h apply. */
#pragma once

#include "api/oracle/errors.h"
#include "core/queue.h"
#include "http/call.h"

/* clang-format off */
/*    parameter           in the query         after "X-OC-" */
#define HF_ORACLE_PARAMETERS(X)                                      \
    X(ACK_MODE,           "ackMode",           "ACK-MODE")           \
    X(ACTION,             "action",            "ACTION")             \
    X(BACKLOG,            "backlog",           "")                   \
    X(CLIENT_ID,          "clientId",          "CLIENT-ID")          \
    X(CONNECTION,         "connection",        "CONNECTION")         \
    X(CORRELATION_ID,     "correlationId",     "CORRELATION-ID")     \
    X(DELIVERY_MODE,      "deliveryMode",      "DELIVERY-MODE")      \
    X(DESTINATION,        "destination",       "DESTINATION")        \
    X(ESELECTOR,          "eselector",         "ESELECTOR")          \
    X(GROUP_ID,           "groupId",           "GROUP-ID")           \
    X(GROUP_SEQ,          "groupSeq",          "GROUP-SEQ")          \
    X(JMS_TYPE,           "jmsType",           "JMS-TYPE")           \
    X(LOCAL_MODE,         "localMode",         "LOCAL-MODE")         \
    X(MESSAGE_ID_ENABLED, "messageIdEnabled",  "MESSAGE-ID-ENABLED") \
    X(MESSAGE_TYPE,       "messageType",       "MESSAGE-TYPE")       \
    X(MII,                "mii",               "MII")                \
    X(NAME,               "name",              "")                   \
    X(PRIORITY,           "priority",          "PRIORITY")           \
    X(RECEIVE_ID,         "receiveId",         "RECEIVE-ID")         \
    X(REPLY_TO,           "replyTo",           "REPLY-TO")           \
    X(SELECTOR,           "selector",          "SELECTOR")           \
    X(SESSION,            "session",           "SESSION")            \
    X(SUBSCRIPTION_NAME,  "subscriptionName",  "SUBSCRIPTION-NAME")  \
    X(TIMEOUT,            "timeout",           "TIMEOUT")            \
    X(TOKEN,              "",                  "ID-TOKEN")           \
    X(TOKEN_STATUS,       "",                  "ID-TOKEN-STATUS")    \
    X(TOPIC_NAME,         "topicName",         "TOPIC-NAME")         \
    X(TRANSACTED,         "transacted",        "TRANSACTED")         \
    X(TTL,                "ttl",               "TTL")                \
    X(VERIFICATION_TOKEN, "verificationToken", "VERIFICATION-TOKEN")

#define HF_AS_PARAMETER(parameter, ...) HF_OP_##parameter,
typedef enum { HF_ORACLE_PARAMETERS(HF_AS_PARAMETER) HF_OP_COUNT } hf_oracle_parameter;
#undef HF_AS_PARAMETER
/* clang-format on */

typedef enum { HF_ORACLE_JSON, HF_ORACLE_XML } hf_oracle_format;

/* A handler that replies later keeps a copy, in which all but context holds until the call ends. */
typedef struct {
    hf_call *call;
    struct hf_oracle_context *context;
    hf_bytes given[HF_OP_COUNT]; /* From the query, else from the header, else absent. */
    bool has_other_headers;      /* Of Oracle's, such as properties. */
    hf_oracle_format format;     /* Of the reply's document. */
    hf_oracle_key key;           /* Of err. */
    hf_err err;
} hf_oracle_request;

/* Returns true once it has replied or arranged to; false with err set, and perhaps key. */
typedef bool hf_oracle_handler(hf_oracle_request *request);

/* What a route answers with, and so what Accept has to allow. */
typedef enum {
    HF_NO_DOCUMENT,
    HF_PREFERS_JSON,
    HF_PREFERS_XML,
    HF_ONLY_XML,
} hf_oracle_answer;

/* The data of a route, whose handler is hf_oracle_serve. */
typedef struct {
    hf_oracle_handler *handler;
    hf_oracle_answer answer;
    hf_kind kind; /* Of the destinations that it is about. */
} hf_oracle_operation;

hf_handler hf_oracle_serve;

/* Oracle's roles. Its Administrator is HF_ROLE_ADMIN. */
enum {
    HF_ORACLE_WORKER = HF_ROLE_SEND | HF_ROLE_RECEIVE | HF_ROLE_PAYLOAD,
    HF_ORACLE_ANYONE = HF_ORACLE_WORKER | HF_ROLE_READ,
};

/* Errors. All but the last two are false, for `return`. */

/* Gives the failure in err that key. */
#define hf_oracle_blame(request, with_key) ((request)->key = (with_key), hf_false())
/* Likewise, if it has that code. */
#define hf_oracle_blame_if(request, with_code, with_key) \
    ((request)->err.code == (with_code) ? hf_oracle_blame(request, with_key) : hf_false())
#define hf_oracle_fail(request, with_key, ...) \
    (hf_err_set(&(request)->err, HF_E_INVALID, __VA_ARGS__), hf_oracle_blame(request, with_key))

/* Replies with err and key. */
void hf_oracle_reply_error(hf_oracle_request *request);
/* For hf_api. */
void hf_oracle_refuse(hf_call *call, const hf_err *failure);

/* Parameters. A getter leaves *value as it is if the parameter is absent. */

void hf_oracle_collect_parameters(hf_oracle_request *request);
/* Fails if it is absent or empty. */
bool hf_oracle_require(hf_oracle_request *request, hf_oracle_parameter parameter);
bool hf_oracle_get_flag(hf_oracle_request *request, hf_oracle_parameter parameter, bool *value);
bool hf_oracle_get_integer(hf_oracle_request *request, hf_oracle_parameter parameter, int64_t min,
                           int64_t max, int64_t *value);
/* From min on. Above max it fails with too_large. */
bool hf_oracle_get_duration(hf_oracle_request *request, hf_oracle_parameter parameter, int64_t min,
                            int64_t max, hf_oracle_key too_large, int64_t *value);
/* The index among choices, which ends with NULL, in any letter case. */
bool hf_oracle_get_choice(hf_oracle_request *request, hf_oracle_parameter parameter,
                          const char *const *choices, int *value);
/* Such as /queues/orders. It need not exist. */
bool hf_oracle_get_destination(hf_oracle_request *request, hf_oracle_parameter parameter,
                               hf_destination *value);
/* Chooses format by the header Accept. */
bool hf_oracle_negotiate(hf_oracle_request *request, hf_oracle_answer answer);

/* Destinations. */

/* A queue or a declared topic. Fails with HF_E_FORBIDDEN if the caller does not reach it, and with
 * missing as its key if there is none. */
hf_queue *hf_oracle_find(hf_oracle_request *request, hf_destination destination,
                         hf_oracle_key missing);
/* "queues", "topics", "temporaryQueues" or "temporaryTopics". */
const char *hf_oracle_collection(hf_kind kind, bool temporary);

typedef struct {
    char text[sizeof "/temporaryQueues/" + HF_MAX_HEADER_BYTES];
} hf_oracle_destination_text;

/* As a parameter gives it. The result is kept in space. */
hf_bytes hf_oracle_show_destination(hf_destination destination, hf_oracle_destination_text *space);

/* Replies with no body. Returns true. */
bool hf_oracle_reply_empty(hf_oracle_request *request, int status);
