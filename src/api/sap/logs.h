/* logs.h: MessageProcessingLogs, and the entities that it links to. */
#pragma once

#include "api/sap/model.h"

extern const hf_sap_entity hf_sap_logs, hf_sap_log_errors;
/* Tools follow a log's links to these, which are always empty. */
extern const hf_sap_entity hf_sap_log_headers, hf_sap_log_attachments, hf_sap_log_runs,
    hf_sap_log_adapter_attributes, hf_sap_log_stored_messages;
