#include "api/sap/logs.h"

#include "api/sap/logs_page.h"
#include "api/sap/request.h"

/* One log, by its key or as the start of a link. */

typedef struct lookup lookup;
struct lookup {
    hf_sap_log_scan scan;
    hf_sap_request *request;
    void (*write)(hf_sap_request *request, const hf_value *log_row); /* May be NULL. */
    void (*answer)(const lookup *self);
    GString *error;
};

static void on_log(hf_sap_log_scan *scan, const hf_sap_log *log)
{
    lookup *self = HF_OWNER(scan, lookup, scan);
    hf_append(self->error, log->error);
    if (self->write)
        self->write(self->request, log->row);
}

static void on_looked_up(hf_sap_log_scan *scan)
{
    const lookup *self = HF_OWNER(scan, lookup, scan);
    if (scan->found) {
        self->answer(self);
        return;
    }
    hf_err err;
    hf_err_set(&err, HF_E_NO_MESSAGE,
               "there is no log '%.*s'; a message that never failed leaves none behind, unless the "
               "history of its queue is 'all'",
               HF_SHOW(scan->guid));
    hf_refuse(scan->call, &err);
}

static void release(void *state)
{
    lookup *self = state;
    hf_sap_log_scan_cancel(&self->scan);
    g_string_free(self->error, true);
    g_free(self);
}

static bool look_up(hf_sap_request *request, lookup plan)
{
    const hf_sap_step *step = request->parent.entity ? &request->parent : &request->target;
    plan.scan =
        (hf_sap_log_scan){request->call, step->keys[0], .visit = on_log, .finished = on_looked_up};
    plan.request = request;
    plan.error = g_string_new(NULL);
    lookup *self = g_memdup2(&plan, sizeof plan);
    hf_sap_attach(request, self, release);
    hf_sap_log_scan_start(&self->scan);
    return true;
}

static void answer_rows(const lookup *self)
{
    hf_sap_finish(self->request);
}

static bool read_logs(hf_sap_request *request, hf_err *err)
{
    if (request->single)
        return look_up(request, (lookup){.write = hf_sap_write_row, .answer = answer_rows});
    return hf_sap_read_log_page(request, (hf_sap_log_form){.write = hf_sap_write_row}, err);
}

/* Errors. */

static void write_error_row(hf_sap_request *request, const hf_value *log_row)
{
    hf_sap_write_row(request, (hf_value[]){log_row[HF_SAP_LOG_GUID],
                                           hf_sap_text(HF_LITERAL("text/plain")),
                                           {.type = HF_NULL}});
}

static void answer_error_text(const lookup *self)
{
    hf_call *call = self->request->call;
    if (self->error->len > 0)
        hf_reply(call, 200, "text/plain; charset=utf-8", hf_bytes_of(self->error));
    else
        hf_reply(call, 204, NULL, (hf_bytes){0});
}

static void answer_error_row(const lookup *self)
{
    (self->error->len > 0 ? answer_rows : answer_error_text)(self);
}

static bool read_errors(hf_sap_request *request, hf_err *err)
{
    if (request->single)
        return look_up(request, (lookup){.write = write_error_row, .answer = answer_error_row});
    return hf_sap_read_log_page(request, (hf_sap_log_form){true, write_error_row}, err);
}

static bool download_error(hf_sap_request *request, hf_err *err G_GNUC_UNUSED)
{
    return look_up(request, (lookup){.answer = answer_error_text});
}

/* What only an integration flow would have. */

static bool read_nothing(hf_sap_request *request, hf_err *err G_GNUC_UNUSED)
{
    if (request->parent.entity)
        return look_up(request, (lookup){.answer = answer_rows});
    hf_sap_finish(request);
    return true;
}

static void expand_nothing(hf_sap_request *request G_GNUC_UNUSED,
                           const hf_value *keys G_GNUC_UNUSED)
{
}

enum {
    PAGING = HF_SAP_TOP | HF_SAP_SKIP | HF_SAP_SKIPTOKEN | HF_SAP_INLINECOUNT,
    QUERYING = HF_SAP_FILTER | HF_SAP_ORDERBY,
};

#define ALWAYS_EMPTY(set_name, type_name, ...)                                              \
    {                                                                                       \
        .set = (set_name), .type = (type_name),                                             \
        .properties = (const hf_sap_property[]){__VA_ARGS__, {0}}, .key_count = 1,          \
        .options = PAGING | QUERYING | HF_SAP_SELECT, .read = {read_nothing, HF_ROLE_READ}, \
    }

const hf_sap_entity hf_sap_log_headers = ALWAYS_EMPTY(
    "MessageProcessingLogCustomHeaderProperties", "MessageProcessingLogCustomHeaderProperty",
    {.name = "Id"}, {.name = "Name"}, {.name = "Value"});
const hf_sap_entity hf_sap_log_attachments =
    ALWAYS_EMPTY("MessageProcessingLogAttachments", "MessageProcessingLogAttachment",
                 {.name = "Id"}, {.name = "Name"}, {.name = "ContentType"});
const hf_sap_entity hf_sap_log_runs =
    ALWAYS_EMPTY("MessageProcessingLogRuns", "MessageProcessingLogRun", {.name = "Id"});
const hf_sap_entity hf_sap_log_adapter_attributes =
    ALWAYS_EMPTY("MessageProcessingLogAdapterAttributes", "MessageProcessingLogAdapterAttribute",
                 {.name = "Id"}, {.name = "Name"}, {.name = "Value"});
const hf_sap_entity hf_sap_log_stored_messages = ALWAYS_EMPTY(
    "MessageStoreEntries", "MessageStoreEntry", {.name = "Id"}, {.name = "MessageGuid"});

const hf_sap_entity hf_sap_log_errors = {
    .set = "MessageProcessingLogErrorInformations",
    .type = "MessageProcessingLogErrorInformation",
    .properties =
        (const hf_sap_property[]){
            {.name = "MessageGuid"}, {.name = "Type"}, {.name = "LastErrorModelStepId"}, {0}},
    .key_count = 1,
    .options = PAGING | HF_SAP_SELECT,
    .read = {read_errors, HF_ROLE_READ},
    .download = {download_error, HF_ROLE_READ},
};

static const hf_sap_link log_links[] = {
    {"CustomHeaderProperties", &hf_sap_log_headers, true, expand_nothing},
    {"MessageStoreEntries", &hf_sap_log_stored_messages, true, expand_nothing},
    {"ErrorInformation", &hf_sap_log_errors, false, NULL},
    {"AdapterAttributes", &hf_sap_log_adapter_attributes, true, expand_nothing},
    {"Attachments", &hf_sap_log_attachments, true, expand_nothing},
    {"Runs", &hf_sap_log_runs, true, expand_nothing},
    {0},
};

const hf_sap_entity hf_sap_logs = {
    .set = "MessageProcessingLogs",
    .type = "MessageProcessingLog",
    .properties = hf_sap_log_properties,
    .key_count = 1,
    .links = log_links,
    .options = PAGING | QUERYING | HF_SAP_SELECT | HF_SAP_EXPAND,
    .read = {read_logs, HF_ROLE_READ},
};
