/* mqsc.c: the commands that are served, and the call that takes one. */
#include "api/ibm/mqsc.h"

#include "base/text.h"

#define SHOWS(its_table, its_view, its_step) \
    .table = &hf_ibm_##its_table, .view = HF_IBM_##its_view, .step = hf_ibm_##its_step

#define DISPLAY_QUEUE                                                  \
    hf_mqsc_display, "AMQ8409I: Display Queue details.", HF_ROLE_READ, \
        SHOWS(queue_table, DEFINITION, step_queues)

/* clang-format off */
const hf_mqsc_action hf_mqsc_actions[] = {
    {"DEFINE",  "QLOCAL", hf_mqsc_define_queue, "AMQ8006I: Queue created.", .needs = HF_ROLE_ADMIN},
    {"ALTER",   "QLOCAL", hf_mqsc_alter_queue,  "AMQ8008I: Queue changed.", .needs = HF_ROLE_ACTIVATE},
    {"CLEAR",   "QLOCAL", hf_mqsc_clear_queue,  "AMQ8022I: Queue cleared.", .needs = HF_ROLE_DELETE},
    {"DELETE",  "QLOCAL", hf_mqsc_delete_queue, "AMQ8007I: Queue deleted.", .needs = HF_ROLE_ADMIN},
    {"DELETE",  "QUEUE",  hf_mqsc_delete_queue, "AMQ8007I: Queue deleted.", .needs = HF_ROLE_ADMIN},
    {"DISPLAY", "QLOCAL", DISPLAY_QUEUE},
    {"DISPLAY", "QUEUE",  DISPLAY_QUEUE},
    {"DISPLAY", "QSTATUS", hf_mqsc_display, "AMQ8450I: Display queue status details.",
     HF_ROLE_READ, SHOWS(queue_table, STATUS, step_queues)},

    {"DEFINE",  "SUB", hf_mqsc_define_subscription, "AMQ8094I: Subscription created.",
     .needs = HF_ROLE_ADMIN},
    {"ALTER",   "SUB", hf_mqsc_alter_subscription,  "AMQ8098I: Subscription changed.",
     .needs = HF_ROLE_ADMIN},
    {"DELETE",  "SUB", hf_mqsc_delete_subscription, "AMQ8095I: Subscription deleted.",
     .needs = HF_ROLE_ADMIN},
    {"DISPLAY", "SUB", hf_mqsc_display, "AMQ8096I: Subscription inquired.",
     HF_ROLE_READ, SHOWS(subscription_table, DEFINITION, step_subscriptions)},
    {"DISPLAY", "SBSTATUS", hf_mqsc_display, "AMQ8099I: Subscription status inquired.",
     HF_ROLE_READ, SHOWS(subscription_table, STATUS, step_subscriptions)},

    {"DISPLAY", "QMGR", hf_mqsc_display, "AMQ8408I: Display Queue Manager details.",
     SHOWS(manager_table, DEFINITION, step_managers)},
    {"DISPLAY", "QMSTATUS", hf_mqsc_display, "AMQ8705I: Display Queue Manager Status Details.",
     SHOWS(manager_table, STATUS, step_managers)},
    {"PING",    "QMGR", hf_mqsc_ping, .success = "AMQ8415I: The queue manager answers."},
    {0},
};
/* clang-format on */

static const char *spelled_out(const char *keyword)
{
    static const char *const synonyms[][2] = {
        {"DEF", "DEFINE"}, {"DIS", "DISPLAY"}, {"ALT", "ALTER"},
        {"QL", "QLOCAL"},  {"Q", "QUEUE"},     {"QS", "QSTATUS"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++)
        if (g_str_equal(keyword, synonyms[i][0]))
            return synonyms[i][1];
    return keyword;
}

static const hf_mqsc_action *find_action(const hf_mqsc_command *command, hf_err *err)
{
    const char *verb = spelled_out(command->verb.keyword);
    const char *object = spelled_out(command->object.keyword);
    g_autoptr(GString) objects = g_string_new(NULL);
    for (const hf_mqsc_action *action = hf_mqsc_actions; action->verb; action++) {
        if (!g_str_equal(action->verb, verb))
            continue;
        if (g_str_equal(action->object, object))
            return action;
        hf_ibm_list_name(objects, action->object);
    }
    if (objects->len == 0)
        hf_err_set(err, HF_E_INVALID,
                   "the commands are ALTER, CLEAR, DEFINE, DELETE, DISPLAY and PING, not '%.100s'",
                   verb);
    else
        hf_err_set(err, HF_E_INVALID, "%s takes %s, not '%.100s'%s", verb, objects->str, object,
                   g_str_equal(object, "TOPIC") ? "; a topic string needs no definition" : "");
    hf_mqsc_blame(objects->len == 0 ? command->verb.place : command->object.place, err);
    return NULL;
}

/* Sets request->json, and leaves the command of the text form in text. */
static bool read_envelope(json_object *body, hf_mqsc_request *request, hf_bytes *text, hf_err *err)
{
    static const char *const members[] = {
        "type", "command", "qualifier", "name", "parameters", "responseParameters", NULL};
    hf_bytes type = {0};
    json_object *parameters = NULL;
    if (!hf_json_allow_only(body, members, err) || !hf_json_get_string(body, "type", &type, err) ||
        !hf_json_get_object(body, "parameters", &parameters, err))
        return false;
    request->json = hf_equal_ignoring_case(type, HF_LITERAL("runCommandJSON"));
    if (request->json)
        return true;
    if (!hf_equal_ignoring_case(type, HF_LITERAL("runCommand")))
        return hf_fail(err, HF_E_INVALID, "'type' must be runCommand or runCommandJSON");
    if (parameters && !hf_json_get_string(parameters, "command", text, err))
        return false;
    return text->data || hf_fail(err, HF_E_INVALID, "runCommand needs 'parameters.command'");
}

bool hf_ibm_run_mqsc(hf_call *call, hf_err *err)
{
    hf_mqsc_request request = {.call = call};
    hf_bytes text = {0};
    g_autoptr(json_object) body = hf_ibm_json_body(call, err);
    if (!body || !read_envelope(body, &request, &text, err))
        return false;

    g_autoptr(hf_mqsc_command) command =
        request.json ? hf_mqsc_from_json(body, err) : hf_mqsc_parse(text, err);
    if (command && (request.action = find_action(command, err)) &&
        hf_user_may(hf_call_user(call), request.action->needs, (hf_bytes){0}, err) &&
        request.action->run(request, command, err))
        return true;
    if (err->code == HF_E_AGAIN)
        return false;
    hf_mqsc_reply_failure(request, err);
    return true;
}
