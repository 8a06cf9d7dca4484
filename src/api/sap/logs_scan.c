#include "api/sap/logs_scan.h"

#include "api/reach.h"
#include "api/sap/fields.h"
#include "api/sap/filter.h"
#include "api/sap/request.h"
#include "base/text.h"

enum { MAX_FIELD_BYTES = 500 }; /* SAP's longest. It bounds the rows that a page holds. */

static const hf_sap_property artifact[] = {
    {.name = "Id"},        {.name = "Name"},        {.name = "Type"},
    {.name = "PackageId"}, {.name = "PackageName"}, {0},
};

const hf_sap_property hf_sap_log_properties[] = {
    {.name = "MessageGuid"},
    {.name = "CorrelationId"},
    {.name = "ApplicationMessageId"},
    {.name = "ApplicationMessageType"},
    {.name = "LogStart", .type = HF_EDM_DATETIME},
    {.name = "LogEnd", .type = HF_EDM_DATETIME},
    {.name = "Sender"},
    {.name = "Receiver"},
    {.name = "IntegrationFlowName"},
    {.name = "Status"},
    {.name = "AlternateWebLink"},
    {"IntegrationArtifact", HF_EDM_COMPLEX, "IntegrationArtifact", artifact},
    {.name = "LogLevel"},
    {.name = "CustomStatus"},
    {.name = "TransactionId"},
    {0},
};

static const char *const final_statuses[] = {
    [HF_COMPLETED] = "COMPLETED",
    [HF_DELETED] = "CANCELLED",
    [HF_EXPIRED] = "FAILED",
};

static const char *status_of(const hf_queued *queued)
{
    if (queued->ending != HF_NOT_ENDED)
        return final_statuses[queued->ending];
    if (queued->origin)
        return "ABANDONED";
    return queued->attempt_count > 0 ? "RETRY" : "PROCESSING";
}

static bool is_final(hf_bytes status)
{
    for (size_t i = HF_COMPLETED; i < G_N_ELEMENTS(final_statuses); i++) {
        if (hf_bytes_equal(status, hf_text(final_statuses[i])))
            return true;
    }
    return false;
}

static hf_value field(hf_bytes text)
{
    return hf_sap_text(text.size > MAX_FIELD_BYTES ? hf_shorten(text, MAX_FIELD_BYTES) : text);
}

static hf_sap_log describe(const hf_queued *queued, const hf_user *user,
                           char guid[HF_SAP_LOG_ID_SIZE])
{
    hf_attempt latest = hf_attempts_latest(queued->attempts);
    hf_sap_fields fields = hf_sap_fields_of(&queued->message);
    hf_value status = hf_sap_text(hf_text(status_of(queued)));
    const char *origin = hf_shown_name(user, queued->origin);
    hf_value flow = hf_sap_text(hf_text(origin ? origin : queued->queue));
    int64_t end_ms = MAX(queued->arrived_ms, queued->ending == HF_NOT_ENDED ? latest.at_ms : 0);
    int64_t sent_ms = queued->message.timestamp_ms; /* By the sender's clock; 0 if damaged. */
    return (hf_sap_log){
        .row =
            {
                [HF_SAP_LOG_GUID] = hf_sap_text(hf_sap_format_log_id(queued->id, guid)),
                [HF_SAP_LOG_CORRELATION_ID] = field(fields.correlation_id),
                [HF_SAP_LOG_APPLICATION_ID] = field(fields.application_id),
                [HF_SAP_LOG_MESSAGE_TYPE] = field(fields.message_type),
                [HF_SAP_LOG_START] = hf_sap_time(sent_ms > 0 ? MIN(sent_ms, end_ms) : end_ms),
                [HF_SAP_LOG_END] = hf_sap_time(end_ms),
                [HF_SAP_LOG_SENDER] = field(fields.sender),
                [HF_SAP_LOG_RECEIVER] = field(fields.receiver),
                [HF_SAP_LOG_FLOW] = flow,
                [HF_SAP_LOG_STATUS] = status,
                [HF_SAP_LOG_ARTIFACT_ID] = flow,
                [HF_SAP_LOG_ARTIFACT_NAME] = flow,
                [HF_SAP_LOG_ARTIFACT_TYPE] = hf_sap_text(HF_LITERAL("INTEGRATION_FLOW")),
                [HF_SAP_LOG_LEVEL] = hf_sap_text(HF_LITERAL("INFO")),
                [HF_SAP_LOG_CUSTOM_STATUS] =
                    fields.custom_status.data ? field(fields.custom_status) : status,
            },
        .error = latest.error.size > 0 ? latest.error : (hf_bytes){0},
    };
}

/* A message that ended during the scan may have been seen alive, and must not count twice. */
static bool has_log(const hf_sap_log_scan *scan, const hf_queued *queued)
{
    if (!scan->in_history)
        return queued->queue_kind == HF_QUEUE || queued->origin;
    return (scan->guid.data ? !scan->found : queued->position < scan->began) &&
           hf_user_reaches(hf_call_user(scan->call), hf_text(queued->origin));
}

static bool visit(hf_browser *browser, const hf_queued *queued)
{
    hf_sap_log_scan *scan = HF_OWNER(browser, hf_sap_log_scan, browser);
    if (scan->in_history && queued->arrived_ms < scan->earliest_ms)
        return false; /* The rest ended earlier still. */
    if (!has_log(scan, queued))
        return true;
    char guid[HF_SAP_LOG_ID_SIZE];
    hf_sap_log log = describe(queued, hf_call_user(scan->call), guid);
    if (!scan->filter || hf_sap_filter_matches(scan->filter, log.row)) {
        scan->found = true;
        scan->visit(scan, &log);
    }
    return true;
}

/* The log of a message that has never failed ends at its arrival. */
static bool wants_arrival(const hf_browser *browser, int64_t arrived_ms)
{
    const hf_sap_log_scan *scan = HF_OWNER(browser, hf_sap_log_scan, browser);
    return arrived_ms >= scan->earliest_ms &&
           (scan->latest_ms == 0 || arrived_ms <= scan->latest_ms);
}

static void on_browsed(hf_browser *browser, const hf_err *failure);

static hf_browser *fresh_browser(hf_sap_log_scan *scan)
{
    scan->browser =
        (hf_browser){.filter = {.ids = scan->guid.data ? &scan->id : NULL, .id_count = 1},
                     .details = HF_WITH_ATTEMPTS,
                     .sequence = HF_NEWEST_FIRST,
                     .actor = hf_call_actor(scan->call),
                     .visit = visit,
                     .wants_arrival = wants_arrival,
                     .finished = on_browsed};
    return &scan->browser;
}

static void on_browsed(hf_browser *browser, const hf_err *failure)
{
    hf_sap_log_scan *scan = HF_OWNER(browser, hf_sap_log_scan, browser);
    hf_tenant *tenant = hf_call_tenant(scan->call);
    hf_err err;
    if (failure || !hf_tenant_check(tenant, &err)) {
        hf_refuse(scan->call, failure ? failure : &err);
        return;
    }
    hf_queue *history =
        scan->in_history ? NULL : hf_tenant_find(tenant, HF_LOG, HF_LITERAL(HF_HISTORY_LOG), &err);
    scan->in_history = true;
    if (history)
        hf_browse(history, fresh_browser(scan));
    else
        scan->finished(scan);
}

void hf_sap_log_scan_start(hf_sap_log_scan *scan)
{
    hf_tenant *tenant = hf_call_tenant(scan->call);
    if (!scan->guid.data)
        scan->guid = hf_sap_filter_required(scan->filter, HF_SAP_LOG_GUID);
    if (scan->guid.data && !hf_sap_parse_log_id(scan->guid, &scan->id))
        scan->id = 0; /* No message has it. */
    scan->began = hf_tenant_position(tenant);
    scan->in_history = scan->found = false;

    hf_browser *browser = fresh_browser(scan);
    if (is_final(hf_sap_filter_required(scan->filter, HF_SAP_LOG_STATUS)))
        browser->filter = (hf_filter){.ids = &scan->id, .id_count = 0}; /* Nothing alive. */
    hf_search(tenant, browser);
}

void hf_sap_log_scan_cancel(hf_sap_log_scan *scan)
{
    hf_browse_cancel(&scan->browser);
}
