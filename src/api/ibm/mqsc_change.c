/* mqsc_change.c: the commands that act on one object. */
#include "api/ibm/mqsc.h"
#include "base/text.h"
#include "core/bulk.h"

#include <inttypes.h>

static hf_bytes value_of(const hf_mqsc_command *command, const char *keyword)
{
    const hf_mqsc_parameter *parameter = hf_mqsc_find(command, keyword);
    return hf_text(parameter ? parameter->value : NULL);
}

static bool is_on(const hf_mqsc_command *command, const char *keyword)
{
    return hf_bytes_equal(value_of(command, keyword), HF_LITERAL("YES"));
}

static bool read_name(const hf_mqsc_command *command, hf_bytes *name, hf_err *err)
{
    *name = hf_text(command->object.value);
    return name->size > 0 ||
           hf_mqsc_fail(command->object.place, err, "%s needs a name", command->object.keyword);
}

/* What a command's parameters may be, and where they go. */
typedef struct {
    const char *const *options; /* Those that the command reads itself. */
    const hf_ibm_table *table;  /* NULL if it sets no attributes. */
    void *facts;
    GString *ignored;
} parameters;

static bool read_parameter(const hf_mqsc_action *action, const hf_mqsc_parameter *parameter,
                           const parameters *into, hf_err *err)
{
    const hf_ibm_attribute *row =
        into->table ? hf_ibm_by_keyword(into->table, HF_IBM_DEFINITION, parameter->keyword) : NULL;
    if (!row && !g_strv_contains(into->options, parameter->keyword))
        return hf_fail(err, HF_E_INVALID, "%s %s has no parameter %.100s", action->verb,
                       action->object, parameter->keyword);
    if (!parameter->value)
        return hf_fail(err, HF_E_INVALID, "%s needs a value", parameter->keyword);
    return !row ||
           hf_ibm_set(row, into->facts, hf_text(parameter->value), false, into->ignored, err);
}

static bool read_parameters(hf_mqsc_request request, const hf_mqsc_command *command,
                            parameters into, hf_err *err)
{
    if (command->where.keyword)
        return hf_mqsc_fail(command->where.place, err, "only DISPLAY takes WHERE");
    for (size_t i = 0; i < command->count; i++)
        if (!read_parameter(request.action, &command->parameters[i], &into, err))
            return hf_mqsc_blame(command->parameters[i].place, err);
    return true;
}

static bool allow_only(hf_mqsc_request request, const hf_mqsc_command *command,
                       const char *const *options, hf_err *err)
{
    return read_parameters(request, command, (parameters){.options = options}, err);
}

static bool done(hf_mqsc_request request, const GString *ignored)
{
    hf_mqsc_reply_done(request, ignored);
    return true;
}

bool hf_mqsc_ping(hf_mqsc_request request, const hf_mqsc_command *command, hf_err *err)
{
    return allow_only(request, command, HF_NAMES(NULL), err) && done(request, NULL);
}

/* Queues. */

static bool save_queue(hf_mqsc_request request, const hf_mqsc_command *command,
                       const char *const *options, hf_ibm_queue_facts *queue, hf_err *err)
{
    g_autoptr(GString) ignored = g_string_new(NULL);
    parameters into = {options, &hf_ibm_queue_table, queue, ignored};
    return read_parameters(request, command, into, err) &&
           hf_ibm_save_queue(request.call, queue, err) && done(request, ignored);
}

bool hf_mqsc_define_queue(hf_mqsc_request request, const hf_mqsc_command *command, hf_err *err)
{
    hf_bytes name;
    hf_ibm_queue_facts queue;
    return read_name(command, &name, err) &&
           hf_ibm_begin_define(request.call, name, value_of(command, "LIKE"),
                               is_on(command, "REPLACE"), &queue, err) &&
           save_queue(request, command, HF_NAMES("LIKE", "REPLACE"), &queue, err);
}

bool hf_mqsc_alter_queue(hf_mqsc_request request, const hf_mqsc_command *command, hf_err *err)
{
    hf_bytes name;
    hf_ibm_queue_facts queue;
    return read_name(command, &name, err) && hf_ibm_begin_alter(request.call, name, &queue, err) &&
           save_queue(request, command, HF_NAMES("FORCE"), &queue, err);
}

static hf_queue *named_queue(hf_mqsc_request request, const hf_mqsc_command *command,
                             const char *const *options, hf_err *err)
{
    hf_bytes name;
    return read_name(command, &name, err) && allow_only(request, command, options, err)
               ? hf_ibm_find_queue(request.call, name, err)
               : NULL;
}

bool hf_mqsc_delete_queue(hf_mqsc_request request, const hf_mqsc_command *command, hf_err *err)
{
    /* There are no authority records for AUTHREC to keep or delete. */
    hf_queue *queue = named_queue(request, command, HF_NAMES("PURGE", "AUTHREC"), err);
    return queue &&
           hf_queue_delete(queue, is_on(command, "PURGE"), hf_call_actor(request.call), err) &&
           done(request, NULL);
}

typedef struct {
    hf_bulk bulk;
    hf_mqsc_request request;
} clearing;

static void on_cleared(hf_bulk *bulk, const hf_err *failure)
{
    hf_mqsc_request request = HF_OWNER(bulk, clearing, bulk)->request;
    hf_err in_use;
    if (!failure && bulk->skipped > 0) {
        hf_err_set(&in_use, HF_E_IN_USE,
                   "deleted %" PRIu64 " message%s, and left %" PRIu64 " that consumers hold",
                   bulk->count, hf_plural(bulk->count), bulk->skipped);
        failure = &in_use;
    }
    if (failure)
        hf_mqsc_reply_failure(request, failure);
    else
        hf_mqsc_reply_done(request, NULL);
}

static void end_clearing(void *state, hf_reply_fate fate G_GNUC_UNUSED)
{
    clearing *clear = state;
    hf_bulk_cancel(&clear->bulk);
    g_free(clear);
}

bool hf_mqsc_clear_queue(hf_mqsc_request request, const hf_mqsc_command *command, hf_err *err)
{
    hf_queue *queue = named_queue(request, command, HF_NAMES(NULL), err);
    if (!queue)
        return false;
    static const hf_call_hooks hooks = {.ended = end_clearing};
    clearing *clear = g_new(clearing, 1);
    *clear = (clearing){
        {.action = HF_PURGE, .actor = hf_call_actor(request.call), .finished = on_cleared},
        request};
    hf_call_attach(request.call, &hooks, clear);
    return hf_bulk_start(queue, &clear->bulk, err);
}

/* Subscriptions. */

static bool save_subscription(hf_mqsc_request request, const hf_mqsc_command *command,
                              hf_ibm_intent intent, const char *const *options, hf_err *err)
{
    hf_bytes name;
    hf_ibm_subscription_facts subscription;
    g_autoptr(GString) ignored = g_string_new(NULL);
    parameters into = {options, &hf_ibm_subscription_table, &subscription, ignored};
    return read_name(command, &name, err) &&
           hf_ibm_begin_subscription(request.call, name, intent, command->strings, &subscription,
                                     err) &&
           read_parameters(request, command, into, err) &&
           hf_ibm_save_subscription(request.call, &subscription, err) && done(request, ignored);
}

bool hf_mqsc_define_subscription(hf_mqsc_request request, const hf_mqsc_command *command,
                                 hf_err *err)
{
    hf_ibm_intent intent = is_on(command, "REPLACE") ? HF_IBM_REPLACE : HF_IBM_CREATE;
    return save_subscription(request, command, intent, HF_NAMES("REPLACE"), err);
}

bool hf_mqsc_alter_subscription(hf_mqsc_request request, const hf_mqsc_command *command,
                                hf_err *err)
{
    return save_subscription(request, command, HF_IBM_ALTER, HF_NAMES(NULL), err);
}

bool hf_mqsc_delete_subscription(hf_mqsc_request request, const hf_mqsc_command *command,
                                 hf_err *err)
{
    hf_bytes name;
    return read_name(command, &name, err) && allow_only(request, command, HF_NAMES("PURGE"), err) &&
           hf_unsubscribe(hf_call_tenant(request.call),
                          hf_ibm_subscription_name(request.call, name, command->strings),
                          is_on(command, "PURGE"), hf_call_actor(request.call), err) &&
           done(request, NULL);
}
