/* mqsc_display.c: DISPLAY, of any type of object. */
#include "api/ibm/mqsc.h"
#include "base/text.h"

static const hf_ibm_attribute *find_row(const hf_mqsc_action *action,
                                        const hf_mqsc_parameter *parameter, hf_err *err)
{
    const hf_ibm_attribute *row =
        hf_ibm_by_keyword(action->table, action->view, parameter->keyword);
    if (!row) {
        hf_err_set(err, HF_E_INVALID, "%s has no attribute %.100s", action->object,
                   parameter->keyword);
        hf_mqsc_blame(parameter->place, err);
    }
    return row;
}

/* A parameter with a value, such as TYPE(QLOCAL), narrows the list. It can be honoured only where
 * it admits every object. */
static bool check_admits_all(const hf_ibm_attribute *row, const hf_mqsc_parameter *parameter,
                             hf_err *err)
{
    if (g_ascii_strcasecmp(parameter->value, "ALL") == 0 ||
        (row->fixed && g_ascii_strcasecmp(parameter->value, row->fixed) == 0))
        return true;
    if (row->fixed)
        return hf_mqsc_fail(parameter->place, err, "only %s(%s) can be displayed", row->keyword,
                            row->fixed);
    return hf_mqsc_fail(parameter->place, err, "here %s takes no value; filter with WHERE",
                        row->keyword);
}

/* With no attribute asked for, one object is shown whole, and a list by its names. */
static bool read_view(const hf_mqsc_action *action, const hf_mqsc_command *command, bool generic,
                      hf_ibm_view *view, hf_err *err)
{
    static const char *const wholes[] = {"ALL", "SUMMARY", "MONITOR", NULL};
    bool whole = false, picked = false;
    for (size_t i = 0; i < command->count; i++) {
        const hf_mqsc_parameter *parameter = &command->parameters[i];
        if (parameter->bare && g_strv_contains(wholes, parameter->keyword)) {
            whole = true;
            continue;
        }
        const hf_ibm_attribute *row = find_row(action, parameter, err);
        if (!row || (!parameter->bare && !check_admits_all(row, parameter, err)))
            return false;
        hf_ibm_view_show(view, row);
        picked |= parameter->bare;
    }
    whole |= !picked && !generic;
    hf_ibm_view_show_all(view, action->view | (whole ? 0 : HF_IBM_IDENTITY));
    if (!command->where.keyword)
        return true;
    const hf_ibm_attribute *tested = find_row(action, &command->where, err);
    return tested && (hf_ibm_view_filter(view, tested, hf_text(command->comparison),
                                         hf_text(command->where.value), false, err) ||
                      hf_mqsc_blame(command->where.place, err));
}

static hf_mqsc_request request_of(const hf_ibm_listing *listing)
{
    return (hf_mqsc_request){listing->call, listing->json, listing->data};
}

static void write_entry(hf_ibm_listing *listing, const void *facts)
{
    hf_mqsc_append_object(request_of(listing), &listing->view, facts, listing->text);
}

static bool finish(hf_ibm_listing *listing)
{
    if (listing->count > 0) {
        hf_mqsc_append_closing(false, listing->text);
        return true;
    }
    hf_err err;
    hf_err_set(&err, HF_E_NO_QUEUE, "no %s matches '%.100s'%s", listing->view.table->noun,
               listing->pattern, listing->view.tested ? " and the filter" : "");
    hf_mqsc_reply_failure(request_of(listing), &err);
    return false;
}

bool hf_mqsc_display(hf_mqsc_request request, const hf_mqsc_command *command, hf_err *err)
{
    const hf_mqsc_action *action = request.action;
    hf_ibm_listing plan = {.call = request.call,
                           .step = action->step,
                           .pattern = command->object.value ? command->object.value : "*",
                           .view.table = action->table,
                           .opening = HF_MQSC_OPENING,
                           .write = write_entry,
                           .finish = finish,
                           .data = action,
                           .json = request.json};
    bool generic = action->table != &hf_ibm_manager_table && strchr(plan.pattern, '*');
    if (!read_view(action, command, generic, &plan.view, err))
        return false;
    if (action->table == &hf_ibm_queue_table && !generic &&
        !hf_ibm_find_queue(request.call, hf_text(plan.pattern), err))
        return false;
    hf_ibm_list_objects(&plan);
    return true;
}
