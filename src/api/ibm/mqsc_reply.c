/* mqsc_reply.c: the answer to a command, in the form of its request. */
#include "api/ibm/mqsc.h"

#include "base/json_writer.h"

enum { COMPLETION_FAILED = 2, REASON_COMMAND_FAILED = 3008 };

typedef struct {
    const char *id;
    int reason;
} outcome;

static outcome outcome_of(const hf_mqsc_action *action, hf_code code)
{
    int reason = hf_ibm_reason(code, action && g_str_equal(action->verb, "DEFINE"));
    switch (code) {
    case HF_E_INVALID:
        return (outcome){"AMQ8405I", REASON_COMMAND_FAILED};
    case HF_E_BAD_SELECTOR:
        return (outcome){"AMQ8405I", reason};
    case HF_E_NO_QUEUE:
    case HF_E_NO_SUBSCRIPTION:
        return (outcome){"AMQ8147E", reason};
    case HF_E_MISSING_ROLE:
    case HF_E_FORBIDDEN:
        return (outcome){"AMQ8135E", reason};
    case HF_E_IN_USE:
        return (outcome){"AMQ8148E", reason};
    case HF_E_CONFLICT:
        return (outcome){reason == HF_IBM_REASON_EXISTS ? "AMQ8150E" : "AMQ8143E", reason};
    default:
        return (outcome){"AMQ8101S", reason ? reason : REASON_COMMAND_FAILED};
    }
}

/* Leaves the entry open, at the value of its last member. */
static void open_entry(GString *out, int reason, const char *member)
{
    g_string_append_printf(out, "{\"completionCode\":%d,\"reasonCode\":%d,\"%s\":",
                           reason ? COMPLETION_FAILED : 0, reason, member);
}

/* second may be NULL. */
static void append_lines(hf_mqsc_request request, int reason, const char *first, const char *second,
                         GString *out)
{
    open_entry(out, reason, request.json ? "message" : "text");
    hf_json_append_string(g_string_append_c(out, '['), hf_text(first));
    if (second)
        hf_json_append_string(g_string_append_c(out, ','), hf_text(second));
    g_string_append(out, "]}");
}

void hf_mqsc_append_object(hf_mqsc_request request, const hf_ibm_view *view, const void *facts,
                           GString *out)
{
    if (request.json) {
        g_autoptr(json_object) parameters = hf_ibm_view_to_mqsc_json(view, facts);
        open_entry(out, 0, "parameters");
        hf_append(out, hf_json_text(parameters));
        g_string_append_c(out, '}');
    } else {
        g_autoptr(GString) line = g_string_new(request.action->success);
        hf_ibm_view_append_mqsc(view, facts, line);
        append_lines(request, 0, line->str, NULL, out);
    }
}

void hf_mqsc_append_closing(bool failed, GString *out)
{
    g_string_append_printf(out, "],\"overallCompletionCode\":%d,\"overallReasonCode\":%d}",
                           failed ? COMPLETION_FAILED : 0, failed ? REASON_COMMAND_FAILED : 0);
}

static void send_entries(hf_call *call, GString *entries, bool failed)
{
    hf_mqsc_append_closing(failed, entries);
    hf_ibm_reply(call, 200, HF_IBM_JSON, hf_bytes_of(entries));
}

void hf_mqsc_reply_done(hf_mqsc_request request, const GString *ignored)
{
    g_autoptr(GString) out = g_string_new(HF_MQSC_OPENING);
    g_autofree char *note =
        ignored && ignored->len > 0 ? g_strdup_printf("Ignored: %s.", ignored->str) : NULL;
    append_lines(request, 0, request.action->success, note, out);
    send_entries(request.call, out, false);
}

void hf_mqsc_reply_failure(hf_mqsc_request request, const hf_err *failure)
{
    if (failure->code == HF_E_UNAVAILABLE) { /* There is no queue manager to answer. */
        hf_refuse(request.call, failure);
        return;
    }
    outcome failed = outcome_of(request.action, failure->code);
    g_autoptr(GString) out = g_string_new(HF_MQSC_OPENING);
    g_autofree char *line = g_strconcat(failed.id, ": ", failure->message, NULL);
    append_lines(request, failed.reason, line, NULL, out);
    send_entries(request.call, out, true);
}
