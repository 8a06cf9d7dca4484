/* logs_scan.h: the processing logs within a caller's reach. A log is not stored: it is a view of a
 * message that is in a queue, is a dead letter, or has gone on to the history. */
#pragma once

#include "api/sap/model.h"
#include "core/browse.h"

/* The columns of a log's row, in the order of hf_sap_log_properties. */
enum {
    HF_SAP_LOG_GUID,
    HF_SAP_LOG_CORRELATION_ID,
    HF_SAP_LOG_APPLICATION_ID,
    HF_SAP_LOG_MESSAGE_TYPE,
    HF_SAP_LOG_START,
    HF_SAP_LOG_END,
    HF_SAP_LOG_SENDER,
    HF_SAP_LOG_RECEIVER,
    HF_SAP_LOG_FLOW,
    HF_SAP_LOG_STATUS,
    HF_SAP_LOG_WEB_LINK,
    HF_SAP_LOG_ARTIFACT_ID,
    HF_SAP_LOG_ARTIFACT_NAME,
    HF_SAP_LOG_ARTIFACT_TYPE,
    HF_SAP_LOG_PACKAGE_ID,
    HF_SAP_LOG_PACKAGE_NAME,
    HF_SAP_LOG_LEVEL,
    HF_SAP_LOG_CUSTOM_STATUS,
    HF_SAP_LOG_TRANSACTION_ID,
    HF_SAP_LOG_COLUMNS
};

extern const hf_sap_property hf_sap_log_properties[];

/* Valid only during the callback that it is passed to. */
typedef struct {
    hf_value row[HF_SAP_LOG_COLUMNS];
    hf_bytes error; /* Of the latest attempt; absent if none has failed. */
} hf_sap_log;

/* Embed it, zeroed, and fill in the first group. */
typedef struct hf_sap_log_scan hf_sap_log_scan;
struct hf_sap_log_scan {
    hf_call *call;
    hf_bytes guid;       /* If present: only that log. */
    hf_selector *filter; /* From filter.h, or NULL. Borrowed. */
    /* Unless 0: a log whose LogEnd lies outside these may be left out, unread. visit may narrow
     * them. */
    int64_t earliest_ms, latest_ms;
    /* Called for each match, in no promised order. It must not call the core. */
    void (*visit)(hf_sap_log_scan *scan, const hf_sap_log *log);
    /* Called at the end, never from within hf_sap_log_scan_start, which it may call. A failure
     * refuses the call instead. */
    void (*finished)(hf_sap_log_scan *scan);

    hf_browser browser;
    uint64_t id;
    uint64_t began; /* The tenant's position. */
    bool in_history, found;
};

/* Only when the tenant is serving. */
void hf_sap_log_scan_start(hf_sap_log_scan *scan);
/* No callback follows. Accepts a scan that has ended or never began. */
void hf_sap_log_scan_cancel(hf_sap_log_scan *scan);
