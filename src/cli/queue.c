#include "cli/client.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/policy.h"
#include "cli/table.h"

static void declare_show(hf_options *options)
{
    hf_options_declare(options, &(hf_option){"json", NULL, "Print JSON, for scripts"});
    hf_target_declare(options);
}

static void declare_list(hf_options *options)
{
    hf_options_declare(options, &(hf_option){"prefix", "TEXT", "Only names that begin with this"});
    declare_show(options);
}

static void declare_policy(hf_options *options)
{
    hf_policy_options_declare(options);
    declare_show(options);
}

static void declare_delete(hf_options *options)
{
    hf_options_declare(options, &(hf_option){"force", NULL, "Delete its messages too"});
    declare_show(options);
}

static void add_parameter(GString *query, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(query, "&%s=", name);
    g_string_append_uri_escaped(query, value, NULL, false);
}

static bool fetch_every_page(hf_client *client, const char *prefix, json_object *queues,
                             hf_err *err)
{
    g_autofree char *cursor = NULL;
    do {
        g_autoptr(GString) query = g_string_new("?limit=1000");
        add_parameter(query, "prefix", prefix);
        add_parameter(query, "cursor", cursor);
        g_autoptr(json_object) reply =
            hf_client_call(client, &(hf_request){.method = "GET", .suffix = query->str}, err);
        json_object *page = reply ? hf_reply_member(reply, "queues", json_type_array, err) : NULL;
        if (!page)
            return false;
        for (size_t i = 0; i < json_object_array_length(page); i++)
            json_object_array_add(queues, json_object_get(json_object_array_get_idx(page, i)));
        g_free(cursor);
        cursor = g_strdup(json_object_get_string(json_object_object_get(reply, "cursor")));
    } while (cursor);
    return true;
}

static bool list_queues(const hf_options *options, hf_err *err)
{
    static const hf_column columns[] = {
        {"NAME", "name"},           {"DEPTH", "depth"},   {"READY", "ready"},
        {"DELAYED", "delayed"},     {"LEASED", "leased"}, {"BYTES", "bytes"},
        {"RECEIVERS", "receivers"},
    };
    g_autoptr(json_object) queues = json_object_new_array();
    g_autoptr(hf_client) client = hf_client_new(options, err);
    if (!client || !fetch_every_page(client, hf_options_get(options, "prefix"), queues, err))
        return false;
    return hf_options_has(options, "json")
               ? hf_print(hf_json_text(queues), err)
               : hf_print_table(queues, columns, G_N_ELEMENTS(columns), err);
}

/* Makes request of the queue that the command line names, and prints the reply if it asks for JSON.
 * Otherwise prints outcome, or the reply for people if that is NULL. */
static bool call_queue(const hf_options *options, hf_request request, const char *outcome,
                       hf_err *err)
{
    request.queue = hf_options_operand(options, 0);
    g_autoptr(hf_client) client = hf_client_new(options, err);
    g_autoptr(json_object) reply = client ? hf_client_call(client, &request, err) : NULL;
    if (!reply)
        return false;
    if (hf_options_has(options, "json"))
        return hf_print(hf_json_text(reply), err);
    if (!outcome)
        return hf_print_members(reply, err);
    g_autofree char *line = g_strdup_printf("queue %s %s", request.queue,
                                            hf_client_status(client) == 201 ? "created" : outcome);
    return hf_print(hf_text(line), err);
}

static bool create_queue(const hf_options *options, hf_err *err)
{
    g_autoptr(json_object) policy = hf_policy_from_options(options, err);
    if (!policy)
        return false;
    if (json_object_object_length(policy) == 0 && !hf_options_has(options, "policy"))
        return call_queue(options, (hf_request){.method = "PUT"}, "exists already", err);
    return call_queue(options, (hf_request){.method = "PUT", .json = policy},
                      "exists already; its policy was replaced", err);
}

static bool show_queue(const hf_options *options, hf_err *err)
{
    return call_queue(options, (hf_request){.method = "GET"}, NULL, err);
}

static bool set_queue(const hf_options *options, hf_err *err)
{
    g_autoptr(json_object) changes = hf_policy_from_options(options, err);
    if (!changes)
        return false;
    if (json_object_object_length(changes) == 0)
        return hf_fail(err, HF_E_INVALID, "nothing to change; see `holdfast queue set --help`");
    return call_queue(options, (hf_request){.method = "PATCH", .json = changes}, "changed", err);
}

static bool delete_queue(const hf_options *options, hf_err *err)
{
    const char *query = hf_options_has(options, "force") ? "?force=true" : NULL;
    if (call_queue(options, (hf_request){.method = "DELETE", .suffix = query}, "deleted", err))
        return true;
    if (err->code == HF_E_CONFLICT)
        hf_err_set(err, err->code, "queue '%s' holds messages; --force deletes them with it",
                   hf_options_operand(options, 0));
    return false;
}

#define ONE_QUEUE .operands = "QUEUE", .least_operands = 1, .most_operands = 1

const hf_command hf_queue_list_command = {
    .name = "queue list",
    .summary = "List the queues with their counts",
    .epilogue = "Examples:\n"
                "  holdfast queue list\n"
                "  holdfast queue list --prefix orders. --json\n",
    .declare = declare_list,
    .run = list_queues,
};

const hf_command hf_queue_create_command = {
    .name = "queue create",
    ONE_QUEUE,
    .summary = "Create a queue",
    .epilogue = "Fields that are not given take their defaults. If the queue exists, it keeps its\n"
                "messages, and also its policy unless one is given.\n"
                "\n"
                "Examples:\n"
                "  holdfast queue create orders\n"
                "  holdfast queue create orders --lease 2m --max-retries 5\n"
                "  holdfast queue create orders --policy @policy.json\n",
    .declare = declare_policy,
    .run = create_queue,
};

const hf_command hf_queue_show_command = {
    .name = "queue show",
    ONE_QUEUE,
    .summary = "Show a queue's policy and counts",
    .epilogue = "Example:\n"
                "  holdfast queue show orders\n",
    .declare = declare_show,
    .run = show_queue,
};

const hf_command hf_queue_set_command = {
    .name = "queue set",
    ONE_QUEUE,
    .summary = "Change some fields of a queue's policy",
    .epilogue = "Examples:\n"
                "  holdfast queue set orders --deliver off\n"
                "  holdfast queue set orders --policy '{\"retry\": {\"multiplier\": 3}}'\n",
    .declare = declare_policy,
    .run = set_queue,
};

const hf_command hf_queue_delete_command = {
    .name = "queue delete",
    ONE_QUEUE,
    .summary = "Delete a queue",
    .epilogue = "A queue that holds messages is only deleted with --force.\n"
                "\n"
                "Example:\n"
                "  holdfast queue delete orders\n",
    .declare = declare_delete,
    .run = delete_queue,
};
