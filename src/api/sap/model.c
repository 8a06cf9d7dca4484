#include "api/sap/model.h"

#include "api/sap/entities.h"
#include "api/sap/logs.h"

const hf_sap_entity *const hf_sap_entities[] = {
    &hf_sap_queues,
    &hf_sap_messages,
    &hf_sap_stores,
    &hf_sap_entries,
    &hf_sap_brokers,
    &hf_sap_queue_states,
    &hf_sap_queue_usages,
    &hf_sap_jms_queues,
    &hf_sap_artifacts,
    &hf_sap_jms_messages,
    &hf_sap_logs,
    &hf_sap_log_errors,
    &hf_sap_log_headers,
    &hf_sap_log_attachments,
    &hf_sap_log_runs,
    &hf_sap_log_adapter_attributes,
    &hf_sap_log_stored_messages,
    NULL,
};

static const hf_sap_property queue_parameters[] = {{.name = "Name"}, {.name = "State"}, {0}};

const hf_sap_function hf_sap_functions[] = {
    {"MoveMessagingMessages", NULL, {hf_sap_move, HF_ROLE_RETRY}},
    {"RetryMessagingMessages", NULL, {hf_sap_retry, HF_ROLE_RETRY}},
    {"activateQueue", queue_parameters, {hf_sap_activate, HF_ROLE_ACTIVATE}},
    {"deactivateQueue", queue_parameters, {hf_sap_deactivate, HF_ROLE_ACTIVATE}},
    {0},
};
