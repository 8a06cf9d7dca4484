/* errors.c: each failure as IBM MQ reports it. Where IBM's id for a case is not published, the row
 * has the nearest one that is. */
#include "api/ibm/dialect.h"

#include <inttypes.h>

enum { COMPLETION_OK = 0, COMPLETION_FAILED = 2 };

typedef struct {
    const char *id;
    int status;
    int reason; /* An MQRC_* number, or 0 where IBM refuses without asking the queue manager. */
    const char *explanation;
    const char *action;
} error_row;

/* clang-format off */
#define NOT_AUTHORIZED {"MQWB0103E", 403, 2035,                                        \
    "The user may not do this on this queue or topic.",                                \
    "Ask an administrator for the role, or for the name to be put within reach."}
#define UNKNOWN_OBJECT {"MQWB0037E", 404, 2085,                                        \
    "The object that the message names does not exist.",                               \
    "Check the name and its letter case."}
#define RESOURCE_PROBLEM {"MQWB0303E", 500, 2102,                                      \
    "The broker is short of space or memory, or could not use its storage.",           \
    "See the server's log, and try again once the cause is removed."}
#define NOT_AVAILABLE {"MQWB0300E", 503, 2059,                                         \
    "The queue manager is not serving at the moment.",                                 \
    "Try again shortly. If this lasts, see the server's log."}

static const error_row rows[HF_CODE_COUNT] = {
    [HF_E_INVALID] = {"MQWB0302E", 400, 0,
        "A header, a parameter or the body has a value that cannot be used.",
        "Correct the value that the message names."},
    [HF_E_NO_CREDENTIALS] = {"MQWB0104E", 401, 0,
        "The request does not say who is calling.",
        "Use HTTP Basic authentication, or log in and send the cookie."},
    [HF_E_BAD_TOKEN] = {"MQWB0104E", 401, 0,
        "The login has expired, was ended, or was not made here.",
        "Log in again."},
    [HF_E_BAD_CREDENTIALS] = {"MQWB0105E", 401, 0,
        "No user has this name and password.",
        "Check the name and the password."},
    [HF_E_THROTTLED] = {"MQWB0105E", 429, 0,
        "Too many logins have failed.",
        "Check the name and the password, and wait before trying again."},
    [HF_E_MISSING_ROLE] = NOT_AUTHORIZED,
    [HF_E_FORBIDDEN] = NOT_AUTHORIZED,
    [HF_E_NO_TENANT] = {"MQWB0009E", 404, 2058,
        "The user has no queue manager of this name.",
        "Use the name of the user's tenant, in the same letter case."},
    [HF_E_NO_QUEUE] = {"MQWB0037E", 404, 2085,
        "The queue does not exist, and a put never creates one.",
        "Check the name and its letter case, or create the queue."},
    [HF_E_NO_TOPIC] = UNKNOWN_OBJECT,
    [HF_E_NO_SUBSCRIPTION] = UNKNOWN_OBJECT,
    [HF_E_NO_CONNECTION] = UNKNOWN_OBJECT,
    [HF_E_BAD_SELECTOR] = {"MQWB0302E", 400, 2459,
        "The selector is not valid.",
        "Correct it at the position that the message names."},
    [HF_E_CONFLICT] = {"MQWB0302E", 400, 2055,
        "The queue is not empty.",
        "Take its messages, or add the parameter purge to delete them with it."},
    [HF_E_IN_USE] = {"MQWB0302E", 400, 2042,
        "A subscription or a consumer is using the object.",
        "Delete the subscription or close the consumer first."},
    [HF_E_QUOTA] = {"MQWB0303E", 500, 2102,
        "The queue manager has as many objects of this type as it may.",
        "Delete some, or raise the limit."},
    [HF_E_SEND_DISABLED] = {"MQWB0303E", 405, 2051,
        "Puts to the queue are inhibited.",
        "Set sendEnabled in the queue's policy."},
    [HF_E_DELIVER_DISABLED] = {"MQWB0303E", 405, 2016,
        "Gets from the queue are inhibited.",
        "Set deliverEnabled in the queue's policy."},
    [HF_E_MEDIA_TYPE] = {"MQWB0306E", 415, 0,
        "This call does not take a body of that media type.",
        "Set Content-Type to a type that the message names."},
    [HF_E_CHARSET] = {"MQWB0305E", 415, 0,
        "Text must be encoded in UTF-8.",
        "Convert the body to UTF-8."},
    [HF_E_QUEUE_FULL] = {"MQWB0303E", 500, 2053,
        "The queue holds as many messages as it may.",
        "Take some messages off it, or raise maxDepth in its policy."},
    [HF_E_TOO_LARGE] = {"MQWB0303E", 500, 2030,
        "The message is larger than the queue allows.",
        "Send a smaller message, or raise maxMessageBytes in the queue's policy."},
    [HF_E_DAMAGED] = {"MQWB0303E", 500, 2102,
        "Stored data could not be read back as it was written.",
        "See the server's log."},
    [HF_E_IO] = RESOURCE_PROBLEM,
    [HF_E_DISK_FULL] = RESOURCE_PROBLEM,
    [HF_E_MEMORY_FULL] = RESOURCE_PROBLEM,
    [HF_E_WRONG_KIND] = {"MQWB0309E", 501, 0,
        "This API carries only text. The message is still on the queue.",
        "Receive it through the native API, or pick another message by its id."},
    [HF_E_UNAVAILABLE] = NOT_AVAILABLE,
    [HF_E_OUTCOME_UNKNOWN] = {"MQWB0303E", 503, 2549,
        "The call was interrupted, and may or may not have taken effect.",
        "Repeat it if a duplicate does no harm; otherwise look for its effect first."},
    [HF_E_AGAIN] = NOT_AVAILABLE,
};

static const error_row no_csrf_token = {"MQWB0100E", 400, 0,
    "The header shows that the request was not forged by a page of another site.",
    "Add the header, with any value."};

static const error_row not_a_web_user = {"MQWB0108E", 403, 0,
    "The user has none of the roles that stand for MQWebUser.",
    "Ask an administrator for the role send, receive, read or payload."};

static const error_row read_only = {"MQWB0113E", 403, 0,
    "The user may not change this object.",
    "Ask an administrator for the role that the message names."};

static const error_row exists = {"MQWB0302E", 400, HF_IBM_REASON_EXISTS,
    "A queue of this name exists.",
    "Choose another name, or leave out the parameter noReplace."};
/* clang-format on */

int hf_ibm_reason(hf_code code, bool creating)
{
    return code == HF_E_CONFLICT && creating ? exists.reason : rows[code].reason;
}

/* For what concerns HTTP alone, such as an unknown path. */
static error_row general_row(hf_code code)
{
    return (error_row){"MQWB0000E", hf_code_status(code), 0, "The request cannot be served.",
                       "Correct the request as the message says."};
}

/* IBM tells apart a few cases that share a code here. */
static error_row find_row(hf_call *call, hf_code code)
{
    const hf_route *route = hf_call_route(call);
    const hf_user *user = hf_call_user(call);
    hf_err ignored;
    if (code == HF_E_INVALID && user && route && !hf_ibm_check_csrf(call, &ignored))
        return no_csrf_token;
    if (code == HF_E_MISSING_ROLE && route && strstr(route->path, "/admin/"))
        return route->method == HF_GET ? rows[code] : read_only;
    if (code == HF_E_CONFLICT && route && route->handler == hf_ibm_create_queue)
        return exists;
    if (code == HF_E_MISSING_ROLE && user && !hf_user_has_role(user, HF_IBM_MESSAGING_ROLES))
        return not_a_web_user;
    if (code == HF_E_TOO_LARGE && !(route && route->max_body == HF_MAX_BODY_BYTES))
        return general_row(code);
    return rows[code].id ? rows[code] : general_row(code);
}

bool hf_ibm_check_intact(const hf_queued *queued, hf_err *err)
{
    return !queued->damaged ||
           hf_fail(err, HF_E_DAMAGED, "message %" PRIu64 " of queue '%s' is damaged on disk",
                   queued->id, queued->queue);
}

void hf_ibm_refuse(hf_call *call, const hf_err *failure)
{
    error_row row = find_row(call, failure->code);
    g_autofree char *message = g_strconcat(row.id, ": ", failure->message, NULL);
    json_object *error = json_object_new_object();
    hf_json_add(error, "type", json_object_new_string("rest"));
    hf_json_add(error, "msgId", json_object_new_string(row.id));
    hf_json_add(error, "message", json_object_new_string(message));
    hf_json_add(error, "explanation", json_object_new_string(row.explanation));
    hf_json_add(error, "action", json_object_new_string(row.action));
    hf_json_add(error, "completionCode",
                json_object_new_int(row.reason ? COMPLETION_FAILED : COMPLETION_OK));
    hf_json_add(error, "reasonCode", json_object_new_int(row.reason));
    hf_ibm_reply_item(call, row.status, "error", error);
}
